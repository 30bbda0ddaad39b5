// SPDX-License-Identifier: GPL-2.0-only

// Prints an address two inlined calls deep, as name-addresses would if it named it as Go does.
package main

import "runtime"

type cart struct{}

//go:noinline
func mark() {
	runtime.Callers(2, all[:])
}

var all [3]uintptr

func (cart) price() { mark() }

func middle() { cart{}.price() }

//go:noinline
func outer() { middle() }

func main() {
	outer()
	print(all[0] - 1)
	frames := runtime.CallersFrames(all[:])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		print("\t", frame.Function, "\t", frame.File, ":", frame.Line)
	}
	println()
}
