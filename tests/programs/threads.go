// Blocks the main goroutine, on the main thread, in a system call. Prints "ready".
package main

import (
	"fmt"
	"runtime"
	"syscall"
)

func init() {
	runtime.LockOSThread()
}

//go:noinline
func inner() {
	var ends [2]int
	syscall.Pipe(ends[:])
	fmt.Println("ready")
	for {
		syscall.Read(ends[0], make([]byte, 1))
	}
}

//go:noinline
func outer() {
	inner()
}

func main() {
	runtime.GC()
	outer()
}
