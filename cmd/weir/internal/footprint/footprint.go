// Package footprint keeps a running gateway's resident memory close to what it needs.
// It acts on the whole process, so only a command may use it.
package footprint

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The garbage that may gather between two collections is at least headroom, and enough to fill
	// smallHeap, but within these percentages of the live heap. Go's own default is 100.
	headroom                  = 4 << 20
	smallHeap                 = 20 << 20
	leastPercent, mostPercent = 15, 100
	// startUp is how long the inputs, the outputs and the page take to run their first-time code.
	startUp = 500 * time.Millisecond
	// After so long with no collection the gateway is at rest, and gives back all that it does not use.
	rest = time.Minute
)

// Keep paces the garbage collector until ctx ends, and gives back what only the start or a burst needed.
// If GOGC or GOMEMLIMIT is set, the collector is left to them.
func Keep(ctx context.Context) {
	var collected <-chan struct{}
	var rested <-chan time.Time
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(gcPercent(heap())))
		collected = nextCollection()
	}
	started := time.After(startUp)
	for percent := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-started:
			debug.FreeOSMemory()
			unmapProgram()
		case <-rested:
			debug.FreeOSMemory()
		case <-collected:
			collected, rested = nextCollection(), time.After(rest)
			if next := gcPercent(heap()); next != percent {
				percent = next
				debug.SetGCPercent(percent)
			}
		}
	}
}

// gcPercent lets garbage gather in proportion to what a collection costs, which is the memory that it
// must scan for pointers. Keys and windows hold none, so a heap full of them need not double.
// The result moves in steps of five, as each change stops the world for a moment.
func gcPercent(live, scanned uint64) int {
	percent := 100 * max(headroom, smallHeap-min(live, smallHeap), scanned) / max(live, 1)
	return int(min(max(percent/5*5, leastPercent), mostPercent))
}

// heap returns what the last collection found, in bytes.
func heap() (live, scanned uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}

// nextCollection returns a channel that closes once the garbage collector has run.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	// The bait holds a pointer, or it could share an allocation with something that lives on.
	runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, done)
	return done
}
