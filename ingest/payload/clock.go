package payload

import (
	"cmp"
	"time"

	"weir/engine/expr"
)

// Clock reads a series of times, in any spelling. The zero value takes those with no zone as local.
type Clock struct {
	zone localZone
	// previous is the last time that was read, and zero before there is one.
	previous int64
}

// Read returns v in Unix nanoseconds, or zero if it is no time.
func (c *Clock) Read(v *expr.Value) int64 {
	if v.Kind == expr.None {
		return 0
	}
	t, _, err := c.parse(v, 0, DatesUnknown)
	if err != nil {
		return 0
	}
	c.previous = t
	return t
}

// parse also returns the order of v's date, if it can only be read in one.
func (c *Clock) parse(v *expr.Value, arrival int64, dates DateOrder) (int64, DateOrder, error) {
	if t, ok := wholeEpoch(v); ok {
		return t, dates, nil
	}
	text := trim(v.Text)
	isNumber := numberEnd(text, 0) == len(text)
	if isNumber {
		if t, ok := epoch(text); ok {
			return t, dates, nil
		}
	}
	written, err := parseCalendar(text, dates)
	switch {
	case err != nil && !isNumber:
		return 0, dates, err
	case err != nil || written.year < firstYear || written.year >= endYear:
		return 0, dates, errOutOfRange
	}
	seconds := written.seconds()
	if written.zoned {
		seconds -= int64(written.offset)
	} else {
		seconds = c.zone.toUTC(seconds, arrival/1e9, c.previous/1e9)
	}
	return seconds*1e9 + int64(written.nanos), cmp.Or(dates, written.order), nil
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
	_, offset := time.Unix(utc, 0).In(cmp.Or(z.location, time.Local)).Zone()
	return int64(offset)
}
