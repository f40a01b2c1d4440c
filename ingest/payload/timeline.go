package payload

import (
	"cmp"
	"errors"
	"fmt"

	"weir/engine/expr"
	"weir/engine/rule"
)

// timelineID is a time field and the zone that it is read in. The field is empty for the arrival time.
type timelineID struct{ field, zone string }

// timeline is what the readings so far have shown of one time field.
type timeline struct {
	byArrival bool
	Clock
	first int64 // the first time that a reading had itself; zero before there is one
}

// moment is when a reading was taken and when it arrived.
type moment struct {
	time, arrival int64
	stamped       bool // time is from the gateway's clock
	untimed       bool // in a file, for want of any other
}

func (d *Decoder) timelineOf(p *rule.Program) *timeline {
	zone := cmp.Or(p.Zone, d.options.Zone)
	id := timelineID{zone: zone.String()}
	if p.Time >= 0 {
		id.field = p.Fields[p.Time].String()
	}
	if d.timelines[id] == nil {
		d.timelines[id] = &timeline{byArrival: p.Time < 0, Clock: Clock{zone: localZone{location: zone}}}
	}
	return d.timelines[id]
}

// momentOf times a reading whose time field is v. Without a usable one, it takes its arrival plus offset.
// A plain file records no arrivals, so there the newest time that a reading had stands in.
func (d *Decoder) momentOf(t *timing, v *expr.Value, offset int64) moment {
	line := t.timeline
	at := moment{arrival: d.message.Time}
	if at.arrival < earliest || at.arrival >= latest {
		at.arrival = 0
		if !d.options.Replay {
			at.arrival, at.stamped = d.now, true
		}
	}
	if t.slot != noSlot && v.Kind != expr.None && (!line.byArrival || at.arrival == 0) {
		own, dates, err := line.parse(v, at.arrival, d.options.Dates)
		if err == nil {
			if d.options.Replay {
				d.options.Dates = dates // one file keeps to one order; live devices need not
			}
			if line.byArrival {
				own = max(own, line.previous)
			}
			if line.previous = own; line.first == 0 {
				line.first = own
			}
			if at.arrival == 0 {
				at.arrival, d.fileTime = own, own
			}
			return moment{time: own, arrival: at.arrival}
		}
		d.noteBadTime(t, v, err)
	}
	if at.arrival == 0 && d.options.Replay {
		if at.arrival = line.previous; at.arrival == 0 {
			at = moment{arrival: cmp.Or(d.fileTime, d.now), stamped: d.fileTime == 0, untimed: true}
		}
	}
	if at.time = at.arrival; !line.byArrival {
		at.time += offset
	}
	return at
}

func (d *Decoder) noteBadTime(t *timing, v *expr.Value, err error) {
	if v.Kind == expr.Text && len(trim(v.Text)) == 0 {
		return // as good as absent
	}
	if d.options.Replay && d.err == nil && errors.Is(err, ErrAmbiguousDate) {
		d.err = fmt.Errorf("%q %w", v.Text, err)
	}
	for program := range t.programs {
		d.observer.watches[program].noteBadTime(v, err, d.now)
	}
}
