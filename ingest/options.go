package ingest

import (
	"cmp"
	"log/slog"
	"time"
)

// DefaultMaxPayload is the largest payload taken, in bytes, unless the configuration says otherwise.
const DefaultMaxPayload = 1 << 20

// Options is what every input needs to know about the gateway.
type Options struct {
	// Gateway is the gateway's name.
	Gateway string
	// Instance is stable across restarts and differs between machines, even those of one name.
	Instance string
	// MaxPayload is the largest payload in bytes; zero means DefaultMaxPayload.
	MaxPayload int
	// Own, if set, recognises what this gateway's outputs publish. It is called on any goroutine.
	Own func(topic, payload []byte) bool
	// Patience is how long a message may wait to be read with others, which costs far less than
	// waking for each. It follows the rules, and is called on any goroutine; nil means no time at all.
	Patience func() time.Duration
	// Log takes changes of state; nil discards them.
	Log *slog.Logger
}

// WithDefaults fills in the fields that were left zero.
func (o Options) WithDefaults() Options {
	o.MaxPayload = cmp.Or(o.MaxPayload, DefaultMaxPayload)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Patience == nil {
		o.Patience = func() time.Duration { return 0 }
	}
	return o
}
