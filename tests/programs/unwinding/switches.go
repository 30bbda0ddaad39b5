// SPDX-License-Identifier: GPL-2.0-only

// usage: stacks-switches MILLISECONDS CASE...
// Each case keeps Go's runtime on another stack than the goroutine's, in a thread named "=CASE".
package main

// extern void calledBack(void);
// static __attribute__((noinline)) void spin(void) { for (long i = 0; i < 5000000; i++) __asm__ volatile(""); }
// static __attribute__((noinline)) void spoil(void) { __asm__ volatile("push %rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbp, 0; mov $5000000, %ebp; 1: dec %rbp; jnz 1b; pop %rbp; .cfi_adjust_cfa_offset -8; .cfi_restore rbp"); }
// static __attribute__((noinline)) void call_back(void) { calledBack(); __asm__ volatile(""); }
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

type node struct {
	left, right *node
	text        string
}

var sink int
var kept [16]*node

//export calledBack
func calledBack() {
	sink += int(sum[float64](5000000))
}

//go:noinline
func sum[T int | float64](count int) (total T) {
	for i := 0; i < count; i++ {
		total += T(i)
	}
	return
}

//go:noinline
func down(levels int) int {
	var pad [64]byte
	if levels > 0 {
		pad[levels&63] = byte(down(levels - 1))
	}
	return int(pad[sink&63])
}

func tree(depth int) *node {
	if depth == 0 {
		return &node{text: strconv.Itoa(sink + 1000)}
	}
	return &node{left: tree(depth - 1), right: tree(depth - 1)}
}

//go:noinline
func work(name string) {
	var frames [16]uintptr
	switch name {
	case "cgo":
		C.spin()
	case "spoil":
		C.spoil()
	case "callback":
		C.call_back()
	case "system":
		for i := 0; i < 5000; i++ {
			runtime.Callers(0, frames[:])
		}
	case "clock":
		for i := 0; i < 20000; i++ {
			sink += time.Now().Nanosecond()
		}
	case "signal":
		for i := 0; i < 200; i++ {
			syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGWINCH)
		}
	case "grow":
		done := make(chan int)
		go func() { done <- down(2000) }()
		<-done
	case "allocate":
		sink += sum[int](1) + 1
		kept[sink%len(kept)] = tree(14)
	}
}

func used() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	runtime.LockOSThread()
	for _, name := range os.Args[2:] {
		until := used() + time.Duration(milliseconds)*time.Millisecond
		os.WriteFile("/proc/thread-self/comm", []byte("="+name), 0)
		for used() < until {
			work(name)
		}
	}
	os.WriteFile("/proc/thread-self/comm", []byte("between"), 0)
}
