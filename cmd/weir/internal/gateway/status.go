package gateway

import (
	"context"
	"slices"

	"weir/engine"
	"weir/ingest/payload"
	"weir/webui"
)

// Do implements webui.Gateway.
func (g *Gateway) Do(ctx context.Context, f func(*engine.Engine)) error {
	return g.loop.do(ctx, func() { f(g.loop.engine) })
}

// Seen implements webui.Gateway.
func (g *Gateway) Seen(ctx context.Context) (seen payload.Seen, err error) {
	err = g.loop.do(ctx, func() { seen = g.loop.decoder.Seen() })
	return seen, err
}

// Status implements webui.Gateway.
func (g *Gateway) Status(ctx context.Context) (status webui.Status, err error) {
	err = g.loop.do(ctx, func() { status = g.status() })
	return status, err
}

// status belongs to the loop.
func (g *Gateway) status() webui.Status {
	l := g.loop
	s := webui.Status{
		Gateway: g.config.Gateway, Version: g.options.Version, Time: l.now.wall.UTC(), Uptime: l.now.uptime.Seconds(),
		Rules: len(l.rules.Rules), Outputs: g.forwarder.Status(), Disk: g.state.Status(), SetAside: l.asides.Counts(),
		Problems: slices.Concat(g.state.Problems(), l.problems(), g.forwarder.Problems(), g.history.Problems()),
	}
	s.Keys, _ = l.engine.Size()
	_, s.Alarms = l.engine.Alarms(0)
	for _, source := range l.sources {
		s.Inputs, s.Messages = append(s.Inputs, source.Status()), s.Messages+source.messages
	}
	for _, count := range l.emitter.sent {
		s.Alerts += count
	}
	if g.syncer != nil {
		s.Sync, s.Problems = new(g.syncer.Status()), append(s.Problems, g.syncer.Problems()...)
	}
	for i, p := range s.Problems {
		s.Problems[i] = p.InSentences()
	}
	return s
}
