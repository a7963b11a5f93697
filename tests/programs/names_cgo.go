// Sleeps under Go functions, in a program that C's linker puts together.
package main

// static int answer(void) { return 42; }
import "C"
import "syscall"

//go:noinline
func rest() {
	for {
		syscall.Syscall(syscall.SYS_PPOLL, 0, 0, 0) // @rest
	}
}

func main() {
	println("ready", C.answer())
	rest() // @main
}
