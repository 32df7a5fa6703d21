// One token goes round a ring of goroutines and counts its hops.

package main

import (
	"encoding/binary"
	"io"
	"math"
	"os"
	"sync"
)

const lastToken = math.MaxUint64

type station interface {
	give(token uint64)
	take() uint64
}

func ring(b *bench, newStation func() station) {
	stations := make([]station, b.Threads)
	for i := range stations {
		stations[i] = newStation()
	}
	stations[0].give(0)
	b.team(func(self *worker) {
		mine, next := stations[self.index], stations[(self.index+1)%b.Threads]
		for expected := uint64(self.index); ; expected += uint64(b.Threads) {
			token := mine.take()
			if token == lastToken || self.index == 0 && !running() {
				break
			}
			require(token == expected, "a hand-off was lost or repeated")
			self.operations++
			next.give(token + 1)
		}
		next.give(lastToken)
	})
}

type condStation struct {
	mutex sync.Mutex
	cond  sync.Cond
	token uint64
	full  bool
}

func (s *condStation) give(token uint64) {
	s.mutex.Lock()
	s.token, s.full = token, true
	s.cond.Signal()
	s.mutex.Unlock()
}

func (s *condStation) take() uint64 {
	s.mutex.Lock()
	for !s.full {
		s.cond.Wait()
	}
	s.full = false
	token := s.token
	s.mutex.Unlock()
	return token
}

func condRing(b *bench) {
	ring(b, func() station {
		s := new(condStation)
		s.cond.L = &s.mutex
		return s
	})
}

// A channel with room for one is Go's semaphore.
type channelStation chan uint64

func (s channelStation) give(token uint64) { s <- token }
func (s channelStation) take() uint64      { return <-s }

func channelRing(b *bench) {
	ring(b, func() station { return make(channelStation, 1) })
}

// streamStation sends each token as one message. Its buffers are reused, so it does not allocate.
type streamStation struct {
	reader         io.Reader
	writer         io.Writer
	sent, received []byte
}

func newStreamStation(reader io.Reader, writer io.Writer, size int) station {
	return &streamStation{reader, writer, make([]byte, size), make([]byte, size)}
}

func (s *streamStation) give(token uint64) {
	binary.NativeEndian.PutUint64(s.sent, token)
	must(s.writer.Write(s.sent))
}

func (s *streamStation) take() uint64 {
	must(io.ReadFull(s.reader, s.received))
	return binary.NativeEndian.Uint64(s.received)
}

func pipeRing(b *bench) {
	ring(b, func() station {
		reader, writer, err := os.Pipe()
		check(err)
		return newStreamStation(reader, writer, 8)
	})
}
