// Package kafka is the input that reads Kafka topics. It joins no consumer group: its offsets are committed
// with the engine's state. It asks for each partition's records itself, through franz-go's connections and
// decoder, so that a backlog over many partitions can be merged in time order within a small, fixed memory.
package kafka

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weir/ingest"
)

const kind = "kafka"

// Input is an ingest.Input.
type Input struct {
	config     Config
	address    string
	log        *slog.Logger
	maxPayload int
	patience   func() time.Duration
	wake       func()                    // set by Run
	trickledAt atomic.Pointer[time.Time] // when part of a slow answer last arrived

	mu         sync.Mutex
	partitions []*partition // only grows
	topics     map[string]*topic
	leaders    int   // how many brokers are being read
	answers    int64 // counts the fetches taken in
	trouble    error // why the cluster cannot be asked for its topics
	logged     ingest.Status
	decoder    *decoder

	// These belong to the loop.
	merge   merge
	message ingest.Message
	pinned  time.Time // when a starting position was chosen that is not yet saved
}

// New checks the configuration and the files that it names. It does not connect.
func New(c Config, o ingest.Options) (*Input, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if _, err := c.Options(); err != nil {
		return nil, err
	}
	c.Topics = slices.Compact(slices.Sorted(slices.Values(c.Topics)))
	o = o.WithDefaults()
	in := &Input{config: c, address: c.Address(), log: o.Log, maxPayload: o.MaxPayload, patience: o.Patience, topics: map[string]*topic{}}
	for _, name := range c.Topics {
		in.topics[name] = &topic{name: name, partitions: map[int32]*partition{}}
	}
	return in, nil
}

// Name implements ingest.Input.
func (in *Input) Name() string { return in.config.InputName() }

// Deadline implements ingest.Input. Kafka waits for no acknowledgement, but a starting position must be stored
// at once: were it chosen again after a crash, what was produced in between would be skipped.
func (in *Input) Deadline() (time.Time, bool) { return in.pinned, !in.pinned.IsZero() }

// Committed implements ingest.Input.
func (in *Input) Committed(bool) {}
