// The measuring harness, after bench/measure.c: a warm-up, then a window of time.

package main

import (
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	warmUpDivisor = 4
	minOperations = 10
)

const (
	warming = iota
	measuring
	stopping
)

var phase struct {
	_ [128]byte
	atomic.Int32
	_ [128]byte
}

func running() bool { return phase.Load() != stopping }

type bench struct {
	Value   float64            `json:"value"`
	Threads int                `json:"threads"`
	Latency map[string]float64 `json:"latency,omitempty"`
	window  time.Duration
	workers []worker
}

type worker struct {
	index int
	// Written plainly and read while it changes. Go's atomic store is a locked instruction, which
	// would charge every operation for something that the C harness's relaxed store does not.
	operations uint64
	latencies  []time.Duration
	_          [88]byte // to 128 bytes, so that workers share no cache line
}

func (w *worker) countLatency(latency time.Duration) {
	if phase.Load() == measuring {
		w.latencies = append(w.latencies, latency)
	}
	w.operations++
}

func (b *bench) operations() (total uint64) {
	for i := range b.workers {
		total += atomic.LoadUint64(&b.workers[i].operations)
	}
	return total
}

func (b *bench) measureWindow(passTime func(time.Duration)) {
	passTime(b.window / warmUpDivisor)
	phase.Store(measuring)
	first, start := b.operations(), time.Now()
	var operations uint64
	for operations < minOperations {
		passTime(b.window)
		operations = b.operations() - first
	}
	b.Value = float64(time.Since(start)) / float64(operations)
	phase.Store(stopping)
}

// A pending time.Sleep would make Go's scheduler read the clock at every switch.
func sleepInKernel(length time.Duration) {
	left := syscall.NsecToTimespec(int64(length))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

// team runs body on b.Threads goroutines and returns the operations of the whole run.
func (b *bench) team(body func(*worker)) uint64 {
	b.workers = make([]worker, b.Threads)
	var ready, done sync.WaitGroup
	ready.Add(b.Threads)
	for i := range b.workers {
		b.workers[i].index = i
		done.Go(func() {
			ready.Done()
			ready.Wait()
			body(&b.workers[i])
		})
	}
	ready.Wait()
	b.measureWindow(sleepInKernel)
	done.Wait()
	b.reportLatencies()
	return b.operations()
}

// steps calls step, which returns its operations, until the time is up.
func (b *bench) steps(step func() int) {
	b.workers = make([]worker, 1)
	b.measureWindow(func(length time.Duration) {
		for start := time.Now(); time.Since(start) < length; {
			b.workers[0].operations += uint64(step())
		}
	})
}

func (b *bench) reportLatencies() {
	var all []time.Duration
	for i := range b.workers {
		all = append(all, b.workers[i].latencies...)
	}
	if len(all) == 0 {
		return
	}
	slices.Sort(all)
	quantile := func(fraction float64) float64 {
		rank := fraction * float64(len(all)-1)
		below := int(rank)
		above := min(below+1, len(all)-1)
		return float64(all[below]) + (rank-float64(below))*float64(all[above]-all[below])
	}
	b.Latency = map[string]float64{"p50": quantile(.5), "p99": quantile(.99), "p99.9": quantile(.999)}
}
