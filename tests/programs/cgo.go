// With cgo, Go makes its own Ms through pthread_create. They block in C, use the network poller
// and are preempted by SIGURG while the collector runs.
package main

/*
#include <pthread.h>
#include <unistd.h>

static void *square(void *n) {
	usleep(2000);
	return (void *)((long)n * (long)n);
}

static long square_in_thread(long n) {
	pthread_t thread;
	void *result;
	if (pthread_create(&thread, NULL, square, (void *)n) || pthread_join(thread, &result))
		return -1;
	return (long)result;
}
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
)

const workers = 64

func work(id int, results chan<- int) {
	reader, writer, err := os.Pipe()
	if err != nil {
		panic(err)
	}
	go func() {
		for i := 0; i < 20; i++ {
			fmt.Fprintln(writer, C.square_in_thread(C.long(id+i)))
		}
		writer.Close()
	}()
	sum := 0
	for value := 0; ; sum += value {
		if _, err := fmt.Fscanln(reader, &value); err != nil {
			break
		}
	}
	for i := 0; i < 20_000_000; i++ {
		sum = sum*31 + i
	}
	runtime.GC()
	results <- sum
}

func main() {
	results := make(chan int)
	for id := 0; id < workers; id++ {
		go work(id, results)
	}
	total := 0
	for id := 0; id < workers; id++ {
		total += <-results
	}
	fmt.Println(total)
}
