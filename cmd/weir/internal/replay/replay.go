// Package replay runs rules over saved readings, through the decoder and the engine that the gateway uses.
package replay

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"weir/engine"
	"weir/engine/rule"
	"weir/ingest"
	"weir/ingest/file"
	"weir/ingest/payload"
)

// gateway names the source of a replay's alerts, so that none is taken for a real one.
const gateway = "replay"

// Order says which way to read an input.
type Order uint8

// The orders.
const (
	Detect Order = iota // reverse an input that is newest first
	AsIs
	Reverse
)

// Options are the command's flags and streams.
type Options struct {
	Format  file.Format
	Topic   string
	Late    string // the file for late readings, if any
	All     bool
	Decimal byte
	Order   Order
	Decoder payload.Options
	Limits  engine.Limits

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

type run struct {
	Options
	engine   *engine.Engine
	decoder  *payload.Decoder
	output   *output
	progress *progress
	started  time.Time
	messages int64
	// silence says that a rule needs the time to pass even by messages that no rule reads.
	silence  bool
	captured int64 // the newest time that a capture gave a message
}

// Run replays the inputs in turn; none, or "-", is standard input.
func Run(set *rule.Set, inputs []string, o Options) (err error) {
	if len(inputs) == 0 {
		inputs = []string{"-"}
	}
	r := &run{Options: o, started: time.Now()}
	if r.progress, err = newProgress(inputs, o.Stderr); err != nil {
		return err
	}
	o.Stdout = r.progress.around(o.Stdout)
	if r.output, err = newOutput(&o); err != nil {
		return err
	}
	r.engine = engine.New(engine.Options{Gateway: gateway, Replay: true, Limits: o.Limits}, r.output)
	r.output.engine = r.engine
	r.engine.Apply(set)
	r.silence = slices.ContainsFunc(set.Programs, func(p *rule.Program) bool { return p.Kind == rule.Silence })
	o.Decoder.Replay = true
	r.decoder = payload.NewDecoder(o.Decoder, r.engine)
	r.decoder.SetPrograms(r.engine.Programs())

	err = r.readAll(inputs)
	r.progress.clear()
	if err = errors.Join(err, r.output.close()); err != nil {
		return err
	}
	r.summarize()
	return r.checkReadable()
}

func (r *run) readAll(inputs []string) error {
	for _, name := range inputs {
		if err := r.readInput(name); err != nil {
			return err
		}
	}
	if err := r.decoder.CheckTimes(); err != nil {
		return fmt.Errorf("%w. Set the rule's time to a field that holds dates or epoch times; a spreadsheet's day numbers must be saved as dates", err)
	}
	r.output.reader = nil
	r.engine.Finish()
	return nil
}

func (r *run) readInput(name string) error {
	in := r.Stdin
	if name == "-" {
		name = "standard input"
	} else {
		f, err := os.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		in = f
	}
	reader, err := file.NewReader(&source{in, r}, file.Options{
		Format: r.Format, Topic: r.Topic, Decimal: r.Decimal, MaxPayload: r.Decoder.MaxPayload,
		Programs: r.engine.Programs(), Aside: r.output.skip,
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer reader.Close()
	r.output.name, r.output.reader = name, reader
	if err = r.prepare(reader, name); err == nil {
		err = r.feed(reader)
	}
	if errors.Is(err, payload.ErrAmbiguousDate) {
		err = fmt.Errorf("%w; say which with --dates dmy or --dates mdy", err)
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", name, reader.Line(), err)
	}
	return nil
}

// prepare looks ahead, for the way that time runs in the input and for its first time.
func (r *run) prepare(reader *file.Reader, name string) error {
	ahead, err := reader.Peek()
	if err != nil {
		return err
	}
	if r.Order == Reverse || (r.Order == Detect && reader.IsNewestFirst(r.decoder.Survey(ahead))) {
		if r.Order == Detect {
			r.progress.clear()
			fmt.Fprintf(r.Stderr, "%s is newest first, so it is read from the end; --order as-is prevents that\n", name)
		}
		if err = reader.Reverse(); err != nil {
			return err
		}
		if ahead, err = reader.Peek(); err != nil {
			return err
		}
	}
	r.decoder.Prime(ahead)
	return nil
}

func (r *run) feed(reader *file.Reader) error {
	var m ingest.Message
	now := r.started.UnixNano()
	for r.decoder.Err() == nil {
		if err := reader.Next(&m); err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		r.messages++
		unread := r.output.unread
		r.decoder.Decode(&m, 0, now)
		if r.silence && r.output.unread > unread {
			r.overhear(m)
		}
		r.captured = max(r.captured, m.Time)
	}
	return r.decoder.Err()
}

// overhear lets time pass by a message that no rule reads: to its timestamp or, without a newer one,
// by as much as the capture's clock has moved, which need not agree with the devices'.
func (r *run) overhear(m ingest.Message) {
	captured, now := m.Time, r.engine.Now()
	m.Topic, m.Time = "", 0
	at, timed := r.decoder.TimeOf(&m)
	if (!timed || at <= now) && r.captured > 0 {
		at = now + captured - r.captured
	}
	if now > 0 && at > now {
		r.engine.Tick(at, at)
	}
}

// source is an input. Before each read, which may wait on a pipe, the alerts so far go out.
type source struct {
	in  io.Reader
	run *run
}

func (s *source) Read(p []byte) (int, error) {
	if err := s.run.output.flush(); err != nil {
		return 0, err
	}
	n, err := s.in.Read(p)
	s.run.progress.advance(n)
	return n, err
}
