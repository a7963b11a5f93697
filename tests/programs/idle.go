// Has used several threads, and now has nothing to do. Prints "ready".
package main

import (
	"fmt"
	"runtime"
	"time"
)

func main() {
	runtime.GC()
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
