// Starting goroutines and waiting for them, and the memory of those that wait.

package main

import (
	"os"
	"strconv"
	"strings"
	"sync"
)

const (
	createsPerStep   = 64
	warmUpGoroutines = 64
	kernelStackBytes = 16384
)

// startAndWait runs one goroutine for each element of done.
func startAndWait(group *sync.WaitGroup, done []bool) int {
	group.Add(len(done))
	for i := range done {
		go func() {
			done[i] = true
			group.Done()
		}()
	}
	group.Wait()
	for i := range done {
		require(done[i], "a goroutine had not done its work")
		done[i] = false
	}
	return len(done)
}

func create(b *bench) {
	var group sync.WaitGroup
	done := make([]bool, 1)
	b.steps(func() (count int) {
		for range createsPerStep {
			count += startAndWait(&group, done)
		}
		return count
	})
}

func createBurst(b *bench) {
	var group sync.WaitGroup
	done := make([]bool, b.Threads)
	b.steps(func() int { return startAndWait(&group, done) })
}

// subtrees runs a tree of goroutines for each size that is not zero, and returns how many ran.
func subtrees(sizes ...int) int {
	var children struct {
		sync.WaitGroup
		done [2]int
	}
	for i, size := range sizes {
		if size == 0 {
			continue
		}
		children.Add(1)
		go func() {
			children.done[i] = 1
			if size > 1 {
				children.done[i] += subtrees(size/2, (size-1)/2)
			}
			children.Done()
		}()
	}
	children.Wait()
	return children.done[0] + children.done[1]
}

func createTree(b *bench) {
	b.steps(func() int {
		require(subtrees(b.Threads) == b.Threads, "a goroutine had not done its work")
		return b.Threads
	})
}

func procField(path, label string) float64 {
	_, after, found := strings.Cut(string(must(os.ReadFile(path))), "\n"+label)
	require(found, "a field is missing from /proc")
	return must(strconv.ParseFloat(strings.Fields(after)[0], 64))
}

func footprintBytes() float64 {
	return 1024*(procField("/proc/self/smaps_rollup", "Rss:")+procField("/proc/self/status", "VmPTE:")) +
		kernelStackBytes*procField("/proc/self/status", "Threads:")
}

func parked(b *bench) {
	released := make(chan struct{})
	defer close(released)
	gather := func(count int) float64 {
		var arrived sync.WaitGroup
		arrived.Add(count)
		for range count {
			go func() {
				arrived.Done()
				<-released
			}()
		}
		arrived.Wait()
		return footprintBytes()
	}
	before := gather(warmUpGoroutines)
	b.Value = (gather(b.Threads) - before) / float64(b.Threads)
}
