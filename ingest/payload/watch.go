package payload

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"weir/engine/expr"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/engine/strict"
)

const (
	// problemLasts is how long a fault in messages stays a problem after it was last seen.
	problemLasts = int64(10 * time.Minute)
	namedFields  = 20
)

// observer keeps what Seen and Problems report.
type observer struct {
	off        bool // nobody will ask, so nothing is sampled
	nextSample int64
	topics     map[string]*SeenTopic
	watches    []*watch // by program
}

// watch is how the readings so far have fitted one rule.
type watch struct {
	program        *rule.Program
	carried        []bool // by slot
	hadReading     bool
	lackedElements bool
	untimed        bool
	sample         *SeenTopic

	badTimes   int64
	badTime    []byte
	badTimeErr error
	badTimeAt  int64
}

// setPrograms keeps the watches of the rules that still read the same fields.
func (o *observer) setPrograms(programs []*rule.Program) {
	if o.topics == nil {
		o.topics, o.nextSample = map[string]*SeenTopic{}, math.MinInt64
	}
	old := map[[2]string]*watch{}
	for _, w := range o.watches {
		old[[2]string{w.program.ID, w.program.Shape}] = w
	}
	o.watches = make([]*watch, len(programs))
	for i, p := range programs {
		w := &watch{carried: make([]bool, len(p.Fields))}
		if kept := old[[2]string{p.ID, p.Shape}]; kept != nil && slices.EqualFunc(kept.program.Fields, p.Fields, slices.Equal) {
			w = kept
		}
		w.program = p
		o.watches[i] = w
	}
}

// noteFields records which of a view's awaited fields the reading in hand has.
// Unlike sampling it misses nothing, and it stops once every field has come.
func (o *observer) noteFields(v *view) {
	filled := func(slot int) bool { return v.values[slot].Kind != expr.None }
	if v.started && !slices.ContainsFunc(v.awaited, filled) {
		return
	}
	v.started = true
	for _, program := range v.programs {
		w := o.watches[program]
		w.hadReading = true
		for _, slot := range v.awaited {
			w.carried[slot] = w.carried[slot] || filled(slot)
		}
	}
	v.awaited = slices.DeleteFunc(v.awaited, filled)
}

func (w *watch) noteBadTime(v *expr.Value, err error, now int64) {
	w.badTimes++
	w.badTime = append(w.badTime[:0], v.Text[:min(len(v.Text), exampleLength)]...)
	w.badTimeErr, w.badTimeAt = err, now
}

// active returns the watches of the rules that have had a message.
func (o *observer) active() []*watch {
	return slices.DeleteFunc(slices.Clone(o.watches), func(w *watch) bool { return w.sample == nil && !w.hadReading })
}

// missing lists the named fields that no reading has had. Going without the default time field is no fault.
func (w *watch) missing() []string {
	p := w.program
	if !w.hadReading {
		if w.lackedElements && len(p.Each) > 0 {
			return []string{p.Each.String()}
		}
		return nil
	}
	var names []string
	for slot, path := range p.Fields {
		if name := path.String(); !w.carried[slot] && (slot != p.Time || name != rule.DefaultTime) {
			names = append(names, name)
		}
	}
	return names
}

func (w *watch) fieldsSeen() []string {
	var names []string
	if w.sample != nil {
		for _, f := range w.sample.Fields {
			names = append(names, f.Path)
		}
	}
	return names
}

// fieldsInWords names the fields that the rule's messages have.
func (w *watch) fieldsInWords() string {
	names := w.fieldsSeen()
	if len(names) > namedFields {
		names = append(names[:namedFields], "…")
	}
	if len(names) == 0 {
		return "no fields were seen"
	}
	return "the fields seen are " + strings.Join(names, ", ")
}

// Problems reports fields that rules name in vain, times that cannot be used and unknown Sparkplug aliases.
func (d *Decoder) Problems() []report.Problem {
	var problems []report.Problem
	for _, w := range d.observer.active() {
		for _, name := range w.missing() {
			problems = append(problems, w.missingField(name))
		}
		if w.badTimes > 0 && d.isRecent(w.badTimeAt) {
			problems = append(problems, w.unusableTime(d.options.Replay))
		}
		if w.untimed && d.timelineOf(w.program).first == 0 && measuresTime(w.program) {
			problems = append(problems, report.Problem{
				Code: "no_time", Subject: w.program.ID,
				Message: fmt.Sprintf("rule %s found no time, so all its readings count as simultaneous; %s", w.program.ID, w.fieldsInWords()),
				Remedy:  "name the field in the rule's time",
			})
		}
	}
	return append(problems, d.sparkplugProblems()...)
}

// measuresTime reports whether a rule that can run without times would judge differently with them.
func measuresTime(p *rule.Program) bool {
	return p.Kind == rule.Pattern || p.Settings.For > 0 || p.Settings.ClearFor > 0
}

func (d *Decoder) isRecent(at int64) bool { return max(d.now-at, at-d.now) < problemLasts }

func (w *watch) missingField(name string) report.Problem {
	remedy := "check the field's name and the rule's from"
	if near := strict.Nearest(name, w.fieldsSeen()); near == name {
		remedy = "the field is there but empty: check the sensor"
	} else if near != "" {
		remedy = fmt.Sprintf("did you mean %s?", near)
	}
	return report.Problem{
		Code: "field_never_seen", Subject: w.program.ID, Remedy: remedy,
		Message: fmt.Sprintf("rule %s names the field %s, which no reading has carried; %s", w.program.ID, name, w.fieldsInWords()),
	}
}

func (w *watch) unusableTime(replay bool) report.Problem {
	instead, remedy := "their arrival time", "send epoch or RFC 3339 times, or set the rule's time to another field or to $arrival"
	if replay {
		instead = "the time of their capture or of the reading before"
	}
	if errors.Is(w.badTimeErr, errOutOfRange) {
		remedy = "set the device's clock, or set the rule's time to another field or to $arrival"
	}
	return report.Problem{
		Code: "unreadable_time", Subject: w.program.ID, Remedy: remedy,
		Message: fmt.Sprintf("rule %s: the time %q %v; such readings (%d so far) take %s",
			w.program.ID, w.badTime, w.badTimeErr, w.badTimes, instead),
	}
}
