// Counts words on several goroutines, with enough garbage for the collector to run.
package main

import (
	"fmt"
	"os"
	"strconv"
)

//go:noinline
func distinctWords(limit int) int {
	seen := map[string]bool{}
	for number := 0; number < limit; number++ {
		seen[strconv.Itoa(number*number%5003)] = true
	}
	return len(seen)
}

func main() {
	results := make(chan int)
	for worker := 1; worker <= 4; worker++ {
		go func(limit int) { results <- distinctWords(limit) }(worker * 100000)
	}
	executable, _ := os.Executable()
	fmt.Println(<-results+<-results+<-results+<-results, os.Args[1:], executable)
}
