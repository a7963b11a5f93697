// Idles, spins or panics, as its argument says. Prints "ready" first.
package main

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

type record struct{ key, count int }

var total int

//go:noinline
func crunch() {
	for {
		total++
	}
}

// The faulting store is the function's first instruction.
//
//go:noinline
func reset(r *record) {
	r.count = 0 // nil store
}

func main() {
	runtime.GC()
	fmt.Println("ready")
	switch os.Args[1] {
	case "spin":
		go crunch()
	case "nil":
		reset(nil)
	case "index":
		fmt.Println(os.Args[2])
	}
	time.Sleep(time.Hour)
}
