// The twins of the workloads that use weft.h.

package main

import (
	"context"
	"sync"
	"time"
)

const (
	pipelineBuffer = 128
	selectSources  = 4
)

func makeChans(count, capacity int) []chan uint64 {
	chans := make([]chan uint64, count)
	for i := range chans {
		chans[i] = make(chan uint64, capacity)
	}
	return chans
}

func produce(out chan<- uint64) {
	for item := uint64(0); running(); item++ {
		out <- item
	}
	close(out)
}

func chanHandoff(b *bench) {
	chans := makeChans(2, 0)
	b.team(func(w *worker) {
		in, out := chans[w.index], chans[1-w.index]
		if w.index == 0 {
			out <- 1
		}
		for turn := range in {
			require(turn == 2*w.operations+2-uint64(w.index), "a hand-off was lost")
			w.operations++
			if !running() {
				break
			}
			out <- turn + 1
		}
		close(out)
	})
}

func chanPipeline(b *bench) {
	chans := makeChans(b.Threads-1, pipelineBuffer)
	b.team(func(w *worker) {
		switch w.index {
		case 0:
			produce(chans[0])
		case b.Threads - 1:
			for item := range chans[w.index-1] {
				require(item == w.operations+uint64(w.index)-1, "an item was lost")
				w.operations++
			}
		default:
			for item := range chans[w.index-1] {
				chans[w.index] <- item + 1
			}
			close(chans[w.index])
		}
	})
}

func chanSelect(b *bench) {
	chans := makeChans(selectSources, 0)
	b.team(func(w *worker) {
		if w.index < selectSources {
			produce(chans[w.index])
			return
		}
		in := [selectSources]chan uint64(chans)
		var expected [selectSources]uint64
		for open := selectSources; open > 0; {
			var item uint64
			var ok bool
			var chosen int
			select {
			case item, ok = <-in[0]:
			case item, ok = <-in[1]:
				chosen = 1
			case item, ok = <-in[2]:
				chosen = 2
			case item, ok = <-in[3]:
				chosen = 3
			}
			if !ok {
				in[chosen] = nil
				open--
				continue
			}
			require(item == expected[chosen], "an item was lost")
			expected[chosen]++
			w.operations++
		}
	})
}

type child struct {
	context.Context
	cancel context.CancelFunc
}

func deriveChildren(children []child) context.CancelFunc {
	root, cancel := context.WithCancel(context.Background())
	for i := range children {
		children[i].Context, children[i].cancel = context.WithCancel(root)
	}
	return cancel
}

func releaseChildren(children []child) int {
	for _, c := range children {
		require(c.Err() == context.Canceled, "a child was not cancelled")
		c.cancel()
	}
	return len(children)
}

func cancelContexts(b *bench) {
	children := make([]child, b.Threads)
	b.steps(func() int {
		deriveChildren(children)()
		return releaseChildren(children)
	})
}

func cancelWaiters(b *bench) {
	children := make([]child, b.Threads)
	var waiting, group sync.WaitGroup
	var cancelling time.Duration
	var cancelled int
	b.steps(func() int {
		cancel := deriveChildren(children)
		waiting.Add(len(children))
		group.Add(len(children))
		for _, c := range children {
			go func() {
				done := c.Done()
				waiting.Done()
				<-done
				require(c.Err() == context.Canceled, "a child was not cancelled")
				group.Done()
			}()
		}
		waiting.Wait()
		start := time.Now()
		cancel()
		group.Wait()
		cancelling += time.Since(start)
		cancelled += len(children)
		return releaseChildren(children)
	})
	b.Value = float64(cancelling) / float64(cancelled)
}
