package forward

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"weir/store/state"
)

// pulse sends heartbeats to one output. It keeps only the newest, in memory: an old one is worth nothing.
type pulse struct {
	*link
	newest atomic.Pointer[state.Entry]
	news   chan struct{}
}

// Heartbeat hands body to each output that has a status topic, in place of any heartbeat not yet sent.
func (f *Forwarder) Heartbeat(body []byte) {
	beat := &state.Entry{Key: []byte(f.gateway), Body: slices.Clone(body)}
	for _, o := range f.outputs {
		if o.pulse == nil {
			continue
		}
		o.pulse.newest.Store(beat)
		select {
		case o.pulse.news <- struct{}{}:
		default:
		}
	}
}

// WantsHeartbeat reports whether any output has a status topic.
func (f *Forwarder) WantsHeartbeat() bool {
	return slices.ContainsFunc(f.outputs, func(o *output) bool { return o.pulse != nil })
}

func (p *pulse) run(ctx context.Context) {
	defer p.sender.close()
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.news:
		case <-retry:
		}
		_, err := p.sender.send(ctx, []state.Entry{*p.newest.Load()}, p.note)
		if ctx.Err() != nil {
			return
		}
		if p.note(err); err != nil {
			retry = time.After(p.pause.Next())
		} else {
			retry = nil
			p.pause.Reset()
		}
	}
}
