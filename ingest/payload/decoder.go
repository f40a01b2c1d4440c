// Package payload turns messages into readings, for live input and replay alike.
//
// A message's topic leads to a plan: the rules that read it and the fields that they name.
// JSON is scanned once for all of those rules. The other formats are first put into JSON, one
// object for each reading, so that paths, times and order mean the same in every format.
package payload

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"weir/engine"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
)

// The limit on nesting where Options gives none, and the most that it may give.
const (
	DefaultMaxDepth = 64
	GreatestDepth   = 1000
)

// Sink takes what a Decoder makes. Its arguments are valid during the call, and it must not change them.
type Sink interface {
	// Add takes a reading for the rule at that index of SetPrograms.
	Add(program int, r *engine.Reading)
	Aside(*report.Aside)
}

// Options configure a Decoder. The zero value suits live input.
type Options struct {
	MaxPayload int // bytes
	MaxDepth   int // levels of nesting
	// Zone is for times that name none, under rules that name none. Nil means time.Local.
	Zone *time.Location
	// Replay says that messages come from files, so that one with no time is not arriving now.
	Replay bool
	// Dates says how to read a date such as 03/04/2026.
	Dates DateOrder
}

// Decoder routes and decodes messages. It is not safe for concurrent use.
type Decoder struct {
	options  Options
	sink     Sink
	programs []*rule.Program
	router   router
	// timelines holds what is known of each time field, whichever rules and topics share it.
	timelines    map[timelineID]*timeline
	births       *births
	birthsLent   bool // births belongs to another Decoder, and is only read
	unknownAlias unknownAlias
	observer     observer
	probe        *probe // made by the first TimeOf
	err          error

	// fileTime is the time of the last reading that had one, in whichever field.
	fileTime int64

	// The rest concerns the message in hand.
	message *ingest.Message
	now     int64
	reading engine.Reading
	scanner scanner
	batch   batch
	senml   *Extractor
}

// NewDecoder returns a Decoder with no rules.
func NewDecoder(o Options, sink Sink) *Decoder {
	o.MaxPayload = cmp.Or(o.MaxPayload, ingest.DefaultMaxPayload)
	o.MaxDepth = cmp.Or(o.MaxDepth, DefaultMaxDepth)
	o.Zone = cmp.Or(o.Zone, time.Local)
	d := &Decoder{options: o, sink: sink, timelines: map[timelineID]*timeline{}, births: &births{}}
	d.scanner.maxDepth = o.MaxDepth
	d.SetPrograms(nil)
	return d
}

// SetPrograms replaces the rules to decode for.
func (d *Decoder) SetPrograms(programs []*rule.Program) {
	d.programs = append([]*rule.Program(nil), programs...)
	d.router = router{programs: d.programs}
	d.observer.setPrograms(d.programs)
	d.probe = nil
}

// Decode passes m's readings to the sink, in time order for each rule, or sets m aside.
// A message with no topic goes to every rule. Now is the gateway's clock.
func (d *Decoder) Decode(m *ingest.Message, input uint8, now int64) {
	d.message, d.now = m, now
	d.reading.Input, d.reading.Topic = input, m.Topic
	d.scanner.text = d.scanner.text[:0]
	if len(m.Payload) > d.options.MaxPayload {
		d.setAside(report.TooLarge, fmt.Sprintf("%d bytes is over the limit of %d", len(m.Payload), d.options.MaxPayload), m.Payload)
		return
	}
	isBirth := strings.HasPrefix(m.Topic, sparkplugNamespace) && d.learnBirth(m)
	end := d.router.route(m.Topic)
	if end.plan == nil {
		end.plan = d.newPlan(d.router.matches(end))
	}
	if len(end.plan.groups) == 0 && !isBirth {
		d.decodeUnread()
		return
	}
	for _, g := range end.plan.groups {
		d.decodeGroup(g)
	}
}

func (d *Decoder) decodeGroup(g *group) {
	var err error
	if g.transcode == nil {
		err = d.readJSON(g)
	} else {
		d.batch.reset()
		if err = g.transcode(d, g); err == nil {
			d.deliverBatch(g)
		}
	}
	if err != nil {
		d.refuse(err, d.message.Payload)
	}
}

// decodeUnread sets aside a message that no rule reads. Its fields are worth showing to whoever writes one.
func (d *Decoder) decodeUnread() {
	if d.observer.due(d.now) {
		d.observer.sample(d.message.Topic, d.now, d.describe(trim(d.message.Payload)))
	}
	d.setAside(report.NoRule, "no rule reads this topic", d.message.Payload)
}

// errTooLarge marks the errors that come from a limit rather than from a payload's syntax.
var errTooLarge = errors.New("over the limit")

// ReasonFor says under which reason to set aside a message that an Extractor refused with err.
func ReasonFor(err error) report.Reason {
	if errors.Is(err, errTooLarge) {
		return report.TooLarge
	}
	return report.BadPayload
}

func (d *Decoder) refuse(err error, payload []byte) { d.setAside(ReasonFor(err), err.Error(), payload) }

func (d *Decoder) setAside(reason report.Reason, detail string, payload []byte) {
	d.sink.Aside(&report.Aside{Reason: reason, Detail: detail, Topic: d.message.Topic, Payload: payload})
}

// setAsideFor sets a reading aside for one rule.
func (d *Decoder) setAsideFor(program int, reason report.Reason, detail string, payload []byte) {
	d.sink.Aside(&report.Aside{
		Rule: d.programs[program].ID, Reason: reason, Detail: detail, Topic: d.message.Topic, Payload: payload,
	})
}
