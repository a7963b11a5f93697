// Sleeps in a system call under Go functions, one of them named like a C compiler's suffix.
package main

import (
	"fmt"
	"syscall"
)

//go:noinline
func cold() {
	for {
		syscall.Syscall(syscall.SYS_PPOLL, 0, 0, 0) // @cold
	}
}

func main() {
	fmt.Println("ready")
	cold() // @main
}
