// The Go twins of the workloads behind `weft bench`. Each does the same work with the same number
// of goroutines, in the way that a Go programmer would write it. cli/bench_protocol.h describes
// the arguments and the output.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"math"
	"os"
	"time"
)

type workload struct {
	Name    string `json:"name"`
	run     func(*bench)
	threads int
	scaled  bool
}

var workloads = []workload{
	{"condvar", condRing, 2, false},
	{"condvar-ring", condRing, 1000, true},
	{"semaphore", channelRing, 2, false},
	{"semaphore-ring", channelRing, 1000, true},
	{"pipe", pipeRing, 2, false},
	{"yield", yield, 8, true},
	{"barrier", barrierRounds, 64, true},
	{"queue", queue, 64, true},
	{"create", create, 1, false},
	{"create-burst", createBurst, 1000, true},
	{"create-tree", createTree, 1000, true},
	{"tcp-echo", tcpEcho, 2000, true},
	{"sleep", sleep, 1000, true},
	{"sleep-busy", sleepBusy, 9, true},
	{"mutex", mutex, 1, false},
	{"mutex-contended", mutex, 64, true},
	{"rwlock", rwlock, 64, true},
	{"parked", parked, 1000, true},
	{"chan-handoff", chanHandoff, 2, false},
	{"chan-pipeline", chanPipeline, 4, false},
	{"chan-select", chanSelect, selectSources + 1, false},
	{"spawn", createBurst, 1000, true},
	{"cancel", cancelContexts, 10000, true},
	{"cancel-waiters", cancelWaiters, 10000, true},
}

func require(holds bool, failure string) {
	if !holds {
		log.Fatal(failure)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	list := flag.Bool("list", false, "name the workloads")
	seconds := flag.Float64("seconds", 1, "measure for this long")
	scale := flag.Float64("scale", 1, "multiply the goroutine count by this")
	flag.Int("cpus", 0, "accepted for the protocol's sake; no twin is sized by it")
	flag.Parse()
	log.SetFlags(0)
	output := json.NewEncoder(os.Stdout)
	if *list {
		check(output.Encode(workloads))
		return
	}
	for _, w := range workloads {
		if w.Name != flag.Arg(0) {
			continue
		}
		log.SetPrefix(w.Name + ": ")
		b := &bench{Threads: w.threads, window: time.Duration(*seconds * float64(time.Second))}
		if w.scaled {
			b.Threads = max(2, int(math.Round(float64(w.threads)**scale)))
		}
		w.run(b)
		check(output.Encode(b))
		return
	}
	log.Fatalf("no workload is named %q", flag.Arg(0))
}
