package payload

import (
	"fmt"

	"weir/engine"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
)

const (
	// surveyedKeys bounds a survey's memory when there are many rules.
	surveyedKeys = 1 << 16
	// Steps between different keys prove little, unless there are this many.
	manySteps = 100
)

// Steps counts how often time went on, and how often back, from a key's reading to its next.
type Steps struct{ Forward, Backward int }

func (s *Steps) add(from, to int64) {
	if to > from {
		s.Forward++
	} else if to < from {
		s.Backward++
	}
}

// survey is the sink of a trial run over the start of a file.
type survey struct {
	programs []*rule.Program
	message  int
	last     map[surveyKey]surveyMark
	key      []byte
	previous int64
	own, all Steps // within keys, and over all readings
}

type surveyKey struct {
	program int
	key     string
}

type surveyMark struct {
	time    int64
	message int
}

// Survey finds which way time runs in the first messages of a file. It passes nothing to the sink,
// but learns the order of the file's dates if one of them gives it away.
func (d *Decoder) Survey(messages []ingest.Message) Steps {
	s, _ := d.tryOut(messages)
	if s.own == (Steps{}) && s.all.Forward+s.all.Backward >= manySteps {
		return s.all
	}
	return s.own
}

// Prime lets the readings that come before a file's first time take that time.
func (d *Decoder) Prime(messages []ingest.Message) {
	_, twin := d.tryOut(messages)
	for id, found := range twin.timelines {
		if d.timelines[id] == nil {
			d.timelines[id] = found
			found.previous = found.first
			if d.fileTime == 0 || (found.first != 0 && found.first < d.fileTime) {
				d.fileTime = found.first
			}
		}
	}
}

func (d *Decoder) tryOut(messages []ingest.Message) (*survey, *Decoder) {
	s := &survey{programs: d.programs, last: map[surveyKey]surveyMark{}}
	twin := d.twin(s)
	for s.message = range messages {
		twin.Decode(&messages[s.message], 0, 0)
	}
	if learned := twin.options.Dates; learned != d.options.Dates {
		d.options.Dates = learned
		return d.tryOut(messages) // the dates before the telling one can now be read
	}
	return s, twin
}

func (s *survey) Add(program int, r *engine.Reading) {
	if r.Stamped {
		return
	}
	if s.previous != 0 {
		s.all.add(s.previous, r.Time)
	}
	s.previous = r.Time
	var missing int
	if s.key, missing = s.programs[program].AppendKey(s.key[:0], r.Values); missing >= 0 {
		return
	}
	id := surveyKey{program, string(s.key)}
	last, known := s.last[id]
	if known && last.message == s.message {
		return // within a message, readings have been put in order
	}
	if known {
		s.own.add(last.time, r.Time)
	}
	if known || len(s.last) < surveyedKeys {
		s.last[id] = surveyMark{r.Time, s.message}
	}
}

func (*survey) Aside(*report.Aside) {}

// Err returns the fault that should stop a replay: a date that can be read in two ways.
func (d *Decoder) Err() error { return d.err }

// CheckTimes returns an error if a window or silence rule has had readings, and not one with a time.
func (d *Decoder) CheckTimes() error {
	for _, w := range d.observer.active() {
		p := w.program
		if !w.untimed || !needsTime(p) || d.timelineOf(p).first != 0 {
			continue
		}
		field := rule.DefaultTime
		if p.Time >= 0 {
			field = p.Fields[p.Time].String()
		}
		if w.badTimes > 0 {
			return fmt.Errorf("rule %s found no usable time in the field %s: %q %w; %s", p.ID, field, w.badTime, w.badTimeErr, w.fieldsInWords())
		}
		return fmt.Errorf("rule %s found no time in the field %s; %s", p.ID, field, w.fieldsInWords())
	}
	return nil
}
