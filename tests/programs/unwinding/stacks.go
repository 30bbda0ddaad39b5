// SPDX-License-Identifier: GPL-2.0-only

// Spins under a known stack, then makes the runtime switch stacks and take signals.
package main

import (
	"os"
	"runtime"
	"time"
)

var sink int
var garbage []byte

func rename(name string) {
	os.WriteFile("/proc/thread-self/comm", []byte(name), 0)
}

//go:noinline
func hot() {
	for i := 0; i < 5000000; i++ {
		sink += i
	}
}

//go:noinline
func outer() {
	rename("=" + os.Args[1])
	hot()
	rename("go-runtime")
}

// Its stack is deeper than what is copied of a stack without a known top.
//
//go:noinline
func down(levels int, next func()) {
	var pad [256]byte
	if levels > 1 {
		down(levels-1, next)
	} else {
		next()
	}
	sink += int(pad[sink&255])
}

func churn() {
	for start := time.Now(); time.Since(start) < 100*time.Millisecond; {
		done := make(chan bool)
		go down(50, func() { garbage = make([]byte, 1<<18); done <- true })
		<-done
	}
}

func main() {
	rename("go-runtime")
	runtime.LockOSThread()
	// On a busy host, a guest can go without timer interrupts for the whole of one run.
	for run := 0; run < 5; run++ {
		down(200, outer)
	}
	runtime.UnlockOSThread()
	churn()
}
