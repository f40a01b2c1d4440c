package payload

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"weir/engine/expr"
	"weir/engine/rule"
)

// timelineID is a time field and the zone that it is read in. The field is empty for the arrival time.
type timelineID struct{ field, zone string }

// timeline is what the readings so far have shown of one time field.
type timeline struct {
	byArrival bool
	zone      localZone
	// first and previous are times that readings had themselves; zero before there is one.
	first, previous int64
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
		d.timelines[id] = &timeline{byArrival: p.Time < 0, zone: localZone{location: zone}}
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
		own, err := d.readTime(line, v, at.arrival)
		if err == nil {
			if line.byArrival {
				own = max(own, line.previous)
			}
			if line.previous = own; line.first == 0 {
				line.first = own
			}
			if at.arrival == 0 {
				at.arrival = own
			}
			return moment{time: own, arrival: at.arrival}
		}
		d.noteBadTime(t, v, err)
	}
	if at.arrival == 0 && d.options.Replay {
		if at.arrival = line.previous; at.arrival == 0 {
			at = moment{arrival: d.now, stamped: true, untimed: true}
		}
	}
	if at.time = at.arrival; !line.byArrival {
		at.time += offset
	}
	return at
}

// readTime reads a time in any spelling.
func (d *Decoder) readTime(line *timeline, v *expr.Value, arrival int64) (int64, error) {
	if t, ok := wholeEpoch(v); ok {
		return t, nil
	}
	text := trim(v.Text)
	if v.Kind == expr.Bool || v.Kind == expr.Raw {
		return 0, errNotATime
	}
	isNumber := numberEnd(text, 0) == len(text)
	if isNumber {
		if t, ok := epoch(text); ok {
			return t, nil
		}
	}
	c, err := parseCalendar(text, d.options.Dates)
	if err != nil {
		if isNumber {
			err = errOutOfRange
		}
		return 0, err
	}
	if d.options.Replay && d.options.Dates == DatesUnknown {
		d.options.Dates = c.order // one file keeps to one order; live devices need not
	}
	if c.year < firstYear || c.year >= endYear {
		return 0, errOutOfRange
	}
	seconds := c.seconds()
	if c.zoned {
		seconds -= int64(c.offset)
	} else {
		seconds = line.zone.toUTC(seconds, arrival/1e9, line.previous/1e9)
	}
	return seconds*1e9 + int64(c.nanos), nil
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

// localZone turns a zone's wall clock into UTC. It remembers a stretch in which the offset is certain.
type localZone struct {
	location    *time.Location
	from, until int64 // wall-clock seconds
	offset      int64
}

// toUTC converts wall-clock seconds. A time that the clock showed twice is taken to be the one
// close to its arrival or, if it did not come promptly, the one nearer the reading before it.
func (z *localZone) toUTC(wall, arrival, previous int64) int64 {
	if wall >= z.from && wall < z.until {
		return wall - z.offset
	}
	const day = 24 * 60 * 60
	before, after := z.offsetAt(wall-day), z.offsetAt(wall+day)
	if before == after {
		z.from, z.until, z.offset = wall-day/4, wall+day/4, before
		return wall - before
	}
	first, second := wall-before, wall-after
	switch firstFits, secondFits := z.offsetAt(first) == before, z.offsetAt(second) == after; {
	case !secondFits: // also a time that the clock skipped, from a device that has yet to change
		return first
	case !firstFits:
		return second
	}
	near := arrival
	if half := (second - first) / 2; previous != 0 && (arrival < first-half || arrival > second+half) {
		near = previous
	}
	if near-first < second-near {
		return first
	}
	return second
}

func (z *localZone) offsetAt(utc int64) int64 {
	_, offset := time.Unix(utc, 0).In(z.location).Zone()
	return int64(offset)
}
