package replay

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"weir/engine"
	"weir/engine/alarm"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest/file"
)

const bufferSize = 64 << 10

// output is the engine's sink: it prints alerts and late readings, and counts for the summary.
// Its writers keep their first error, which the next flush returns.
type output struct {
	engine   *engine.Engine
	all      bool
	alerts   *bufio.Writer
	late     *bufio.Writer // nil without --late
	lateFile *os.File
	line     []byte

	name   string // of the input in hand
	reader *file.Reader

	skipped int64 // lines that were no message
	unread  int64 // messages on a topic that no rule reads
	rules   map[string]*ruleCount
	last    *ruleCount // saves a look-up while one rule's results keep coming
	asides  map[asideID]*asideCount
}

type ruleCount struct {
	id                        string
	results, firing, resolved int64
}

type asideID struct {
	rule   string
	reason report.Reason
}

type asideCount struct {
	count int64
	first string // where it was, and why
}

func newOutput(o *Options) (*output, error) {
	out := &output{
		all: o.All, alerts: bufio.NewWriterSize(o.Stdout, bufferSize),
		rules: map[string]*ruleCount{}, last: &ruleCount{}, asides: map[asideID]*asideCount{},
	}
	if o.Late != "" {
		f, err := os.Create(o.Late)
		if err != nil {
			return nil, err
		}
		out.lateFile, out.late = f, bufio.NewWriterSize(f, bufferSize)
	}
	return out, nil
}

func (o *output) count(id string) *ruleCount {
	if o.last.id != id {
		if o.rules[id] == nil {
			o.rules[id] = &ruleCount{id: id}
		}
		o.last = o.rules[id]
	}
	return o.last
}

func (o *output) Alert(a *alarm.Alert) {
	switch c := o.count(a.Program.ID); a.Status {
	case alarm.Firing:
		c.firing++
	case alarm.Resolved:
		c.resolved++
	}
	o.print(o.alerts, a.AppendJSON(o.line[:0]))
}

func (o *output) Result(r *engine.Result) {
	o.count(r.Program.ID).results++
	if o.all && !r.Firing && r.Program.Kind == rule.Window {
		o.print(o.alerts, o.engine.ResultAlert(r).AppendJSON(o.line[:0]))
	}
}

func (o *output) Aside(a *report.Aside) {
	id := asideID{a.Rule, a.Reason}
	c := o.asides[id]
	if c == nil {
		c = &asideCount{first: o.describe(a)}
		o.asides[id] = c
	}
	if c.count++; a.Reason == report.NoRule {
		o.unread++
	}
	if o.late != nil && a.GoesToLateOutput() {
		o.print(o.late, engine.AppendLate(o.line[:0], gateway, a))
	}
}

// skip takes a line that never reached the decoder.
func (o *output) skip(a *report.Aside) {
	o.skipped++
	o.Aside(a)
}

func (o *output) describe(a *report.Aside) string {
	where := "the end of the input"
	if o.reader != nil {
		where = fmt.Sprintf("%s:%d", o.name, o.reader.Line())
	}
	if a.Topic != "" {
		where += " on " + printable(a.Topic, exampleLength)
	}
	if a.Detail != "" {
		where += ": " + printable(a.Detail, detailLength)
	}
	if len(a.Payload) > 0 {
		where += ": " + printable(string(a.Payload), exampleLength)
	}
	return where
}

func (o *output) print(w *bufio.Writer, line []byte) {
	line = append(line, '\n')
	_, _ = w.Write(line) // see flush
	o.line = line
}

func (o *output) flush() error {
	if o.late == nil {
		return o.alerts.Flush()
	}
	return errors.Join(o.alerts.Flush(), o.late.Flush())
}

func (o *output) close() error {
	err := o.flush()
	if o.lateFile != nil {
		err = errors.Join(err, o.lateFile.Close())
	}
	return err
}
