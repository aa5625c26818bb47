package main

import "fmt"

func main() {
	results := make(chan int)
	for worker := 0; worker < 8; worker++ {
		go func(seed int) {
			table := map[string][]int{}
			for n := 0; n < 100000; n++ {
				key := fmt.Sprint((n + seed) % 1009)
				table[key] = append(table[key][:0:0], n, n, n, n)
			}
			results <- len(table)
		}(worker)
	}
	total := 0
	for worker := 0; worker < 8; worker++ {
		total += <-results
	}
	fmt.Println(total)
}
