package forward

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"weir/store/state"
)

// stopGrace is how long the outputs may go on delivering after they are told to stop.
const stopGrace = 2 * time.Second

// Options is what the outputs need of the gateway.
type Options struct {
	Gateway string
	// Stdout gets the alerts if no output is configured; nil means the process's own.
	Stdout io.Writer
	Log    *slog.Logger
}

// Forwarder runs the outputs. Its methods may be called on any goroutine.
type Forwarder struct {
	gateway string
	outputs []*output
	wanted  []state.Kind
	topics  []string // patterns for path.Match
}

type output struct {
	name, kind string
	lanes      []*lane // that of the alerts first
	pulse      *pulse
}

// New gives each output its place in the outbox. Call it once, before the loop starts. It connects to nothing.
func New(configs []Config, s *state.Store, o Options) (*Forwarder, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	destinations, err := destinations(configs, o)
	if err != nil {
		return nil, err
	}
	f := &Forwarder{gateway: o.Gateway}
	var lanes []*lane
	var followers []state.Follower
	for _, d := range destinations {
		out := &output{name: d.name(), kind: d.kind}
		if count(destinations, destination.name, out.name) > 1 {
			out.name = d.id()
		}
		newLink := func(what, topic, role string) *link {
			if topic != "" {
				what += " to the topic " + topic
				f.topics = append(f.topics, glob(topic, o.Gateway))
			}
			return &link{sender: d.newSender(topic, role), name: out.name, what: what, log: o.Log}
		}
		for _, l := range []struct {
			kind        state.Kind
			topic, role string
		}{{state.Alert, d.Topic, ""}, {state.Late, d.LateTopic, "late"}, {state.Result, d.ResultsTopic, "results"}} {
			if l.kind == state.Alert || l.topic != "" {
				out.lanes = append(out.lanes, &lane{link: newLink(l.kind.String(), l.topic, l.role), filter: d.filter(l.kind)})
				followers = append(followers, state.Follower{Output: d.id(), Kind: l.kind})
				f.wanted = append(f.wanted, l.kind)
			}
		}
		if d.StatusTopic != "" {
			out.pulse = &pulse{link: newLink("heartbeats", d.StatusTopic, "status"), news: make(chan struct{}, 1)}
		}
		f.outputs, lanes = append(f.outputs, out), append(lanes, out.lanes...)
	}
	for i, reader := range s.Follow(followers) {
		lanes[i].reader = reader
	}
	return f, nil
}

func destinations(configs []Config, o Options) ([]destination, error) {
	if len(configs) == 0 {
		out := cmp.Or[io.Writer](o.Stdout, os.Stdout)
		return []destination{{kind: "stdout", newSender: func(string, string) sender { return &lineSender{out: out} }}}, nil
	}
	var all []destination
	for i, c := range configs {
		d, err := c.destination(o)
		if err != nil {
			return nil, fmt.Errorf("output %d: %w", i+1, err)
		}
		if count(all, destination.id, d.id()) > 0 {
			return nil, fmt.Errorf("output %d is the same as an earlier one, %s; remove it, or give each its own name", i+1, d.name())
		}
		all = append(all, d)
	}
	return all, nil
}

// CheckDistinct reports two outputs that would share a place in the outbox.
func CheckDistinct(configs []Config) error {
	_, err := destinations(configs, Options{})
	return err
}

func count(destinations []destination, text func(destination) string, want string) (n int) {
	for _, d := range destinations {
		if text(d) == want {
			n++
		}
	}
	return n
}

// Run delivers until ctx ends, and for up to two seconds more if there is something to deliver.
func (f *Forwarder) Run(ctx context.Context) {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	var running sync.WaitGroup
	for _, o := range f.outputs {
		for _, l := range o.lanes {
			running.Go(func() { l.run(ctx, work) })
		}
		if o.pulse != nil {
			running.Go(func() { o.pulse.run(ctx) })
		}
	}
	<-ctx.Done()
	defer time.AfterFunc(stopGrace, cancel).Stop()
	running.Wait()
}

// Wants reports whether any output takes records of this kind.
func (f *Forwarder) Wants(kind state.Kind) bool { return slices.Contains(f.wanted, kind) }

// Owns reports whether an output of this gateway may publish to topic.
func (f *Forwarder) Owns(topic string) bool {
	for _, pattern := range f.topics {
		if match, _ := path.Match(pattern, topic); match { // glob makes no malformed pattern
			return true
		}
	}
	return false
}
