// Waiting for the network and for the clock.

package main

import (
	"log"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	exitSkipped      = 77
	spareDescriptors = 32
	messageBytes     = 64
	sleepLength      = time.Millisecond
	busySteps        = 1000000
	sleepBusyWindows = 3
)

func socketStation(connection *net.TCPConn) station {
	check(connection.SetLinger(0))
	return newStreamStation(connection, connection, messageBytes)
}

func tcpEcho(b *bench) {
	b.Threads -= b.Threads % 2
	var limit syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	if limit.Max < uint64(b.Threads+spareDescriptors) {
		log.Print("skipped: the descriptor limit (ulimit -Hn) is too low")
		os.Exit(exitSkipped)
	}
	listener := must(net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	var ends []station
	for range b.Threads / 2 {
		client := must(net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr)))
		ends = append(ends, socketStation(client), socketStation(must(listener.AcceptTCP())))
	}
	b.team(func(self *worker) {
		end := ends[self.index]
		if self.index%2 == 1 {
			for token := end.take(); token != lastToken; token = end.take() {
				end.give(token)
			}
			return
		}
		for token := uint64(0); running(); token++ {
			start := time.Now()
			end.give(token)
			require(end.take() == token, "the echo differs from the message")
			self.countLatency(time.Since(start))
		}
		end.give(lastToken)
	})
}

func keepSleeping(self *worker) {
	for running() {
		start := time.Now()
		time.Sleep(sleepLength)
		lateness := time.Since(start) - sleepLength
		require(lateness >= 0, "a sleep ended early")
		self.countLatency(lateness)
	}
}

func sleep(b *bench) {
	b.team(keepSleeping)
	b.Value = b.Latency["p99"]
}

func sleepBusy(b *bench) {
	b.window *= sleepBusyWindows
	b.team(func(self *worker) {
		if self.index == 0 {
			keepSleeping(self)
		}
		for running() {
			sum := 0
			for i := range busySteps {
				sum += i
			}
			require(sum == busySteps*(busySteps-1)/2, "a computation gave a wrong sum")
		}
	})
	b.Value = b.Latency["p99"]
}
