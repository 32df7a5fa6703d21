// Yields, barriers, queues and locks.

package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	queueCapacity      = 64
	operationsPerWrite = 100
)

func yield(b *bench) {
	b.team(func(self *worker) {
		for running() {
			runtime.Gosched()
			self.operations++
		}
	})
}

// The last to arrive also decides whether there is another round.
func barrierRounds(b *bench) {
	var mutex sync.Mutex
	cond := sync.NewCond(&mutex)
	arrived, round, again := 0, uint64(0), true
	b.team(func(self *worker) {
		for more := true; more; self.operations++ {
			mutex.Lock()
			require(round == self.operations, "a goroutine left the barrier early")
			if arrived++; arrived == b.Threads {
				arrived, round, again = 0, round+1, running()
				cond.Broadcast()
			}
			for round == self.operations {
				cond.Wait()
			}
			more = again
			mutex.Unlock()
		}
	})
}

func queue(b *bench) {
	const lastItem = 0
	items := make(chan int64, queueCapacity)
	var balance atomic.Int64
	b.Threads -= b.Threads % 2
	b.team(func(self *worker) {
		var sum int64
		if self.index%2 == 0 {
			for item := int64(lastItem + 1); running(); item++ {
				items <- item
				sum += item
			}
			items <- lastItem
		} else {
			for item := <-items; item != lastItem; item = <-items {
				sum -= item
				self.operations++
			}
		}
		balance.Add(sum)
	})
	require(balance.Load() == 0, "an item was lost or repeated")
}

func mutex(b *bench) {
	var shared struct {
		sync.Mutex
		count uint64
	}
	operations := b.team(func(self *worker) {
		for running() {
			shared.Lock()
			shared.count++
			shared.Unlock()
			self.operations++
		}
	})
	require(shared.count == operations, "two goroutines held the lock at once")
}

func rwlock(b *bench) {
	var shared struct {
		sync.RWMutex
		count, copy uint64
	}
	operations := b.team(func(self *worker) {
		for running() {
			for range operationsPerWrite - 1 {
				shared.RLock()
				require(shared.count == shared.copy, "a reader saw half a write")
				shared.RUnlock()
			}
			shared.Lock()
			shared.count += operationsPerWrite
			shared.copy += operationsPerWrite
			shared.Unlock()
			self.operations += operationsPerWrite
		}
	})
	require(shared.count == operations, "two goroutines held the lock at once")
}
