// Grows goroutines' stacks and collects garbage inside functions that a test marks. It uses cgo so
// that it is linked dynamically.
package main

// #include <stdlib.h>
import "C"

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func descend(depth int) int {
	var pad [64]int
	pad[depth%64] = depth
	if depth == 0 {
		runtime.GC()
		return 0
	}
	return descend(depth-1) + pad[depth%64]
}

//go:noinline
func work() int {
	C.free(C.malloc(100))
	return descend(200)
}

func main() {
	var group sync.WaitGroup
	var sums [3]int
	for i := range sums {
		group.Add(1)
		go func(sum *int) {
			defer group.Done()
			*sum = work() + work()
		}(&sums[i])
	}
	group.Wait()
	fmt.Println(sums)
}
