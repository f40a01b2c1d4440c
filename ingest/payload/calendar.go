package payload

import (
	"bytes"
	"errors"
	"time"
)

// DateOrder says which comes first in a date that ends with its year.
type DateOrder uint8

// The orders of a date.
const (
	DatesUnknown DateOrder = iota // only dates that have one reading are read
	DayFirst
	MonthFirst
)

// ErrAmbiguousDate is the cause of Decoder.Err when a date can be read in either order.
var ErrAmbiguousDate = errors.New("could have its day or its month first")

// yearFollows stands for a year that comes after the time of day, as C's ctime writes it.
const yearFollows = -1

// calendar is a date and a time of day as written.
type calendar struct {
	year, month, day            int
	hour, minute, second, nanos int
	zoned                       bool
	offset                      int       // seconds east of UTC
	order                       DateOrder // if the date can only be read in one
}

// seconds counts from 1970 on the clock that c was read from.
func (c *calendar) seconds() int64 {
	return time.Date(c.year, time.Month(c.month), c.day, c.hour, c.minute, c.second, 0, time.UTC).Unix()
}

// calendarParser reads the spellings of a time in one pass, where the time package would need a
// try for each layout.
type calendarParser struct {
	cursor
	ambiguous bool
	calendar
}

// parseCalendar reads RFC 3339, ISO 8601's basic form, and the dates that loggers and spreadsheets write.
func parseCalendar(text []byte, order DateOrder) (calendar, error) {
	p := calendarParser{cursor: cursor{text: text}}
	p.date(order)
	if p.take('T') || p.take('t') || p.skipAny(" ,_-:") || p.digits() > 0 {
		p.timeOfDay()
	}
	p.zone()
	if p.year == yearFollows {
		p.space()
		p.year = p.number(4, 4)
	}
	switch {
	case p.failed || p.at != len(text) || !p.valid():
		return calendar{}, errNotATime
	case p.ambiguous:
		return calendar{}, ErrAmbiguousDate
	}
	return p.calendar, nil
}

func (c *calendar) valid() bool {
	if c.month < 1 || c.month > 12 || c.day < 1 {
		return false
	}
	if c.day > 28 && c.day > time.Date(c.year, time.Month(c.month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
		return false
	}
	endOfDay := c.hour == 24 && c.minute == 0 && c.second == 0
	return (c.hour < 24 || endOfDay) && c.minute < 60 && c.second <= 60
}

func (p *calendarParser) date(order DateOrder) {
	if p.digits() == 0 && p.name(weekdays) > 0 {
		p.skipAny(", ")
	}
	switch n := p.digits(); {
	case n >= 8: // 20260314
		p.year, p.month, p.day = p.number(4, 4), p.number(2, 2), p.number(2, 2)
	case n == 4: // 2026-03-14 or 2026年3月14日
		p.year = p.number(4, 4)
		p.separator()
		if p.digits() > 0 {
			p.month = p.number(1, 2)
		} else {
			p.month = p.name(months)
		}
		p.separator()
		p.day = p.number(1, 2)
		p.skipText("日")
	case n == 0: // March 14, 2026 or Mar 14 09:26:53 2026
		p.month = p.name(months)
		p.separator()
		p.day = p.number(1, 2)
		if is(p.text, p.at+len(" 09"), ':') {
			p.year = yearFollows
			return
		}
		p.lastYear()
	default: // 14 March 2026, 14.03.2026, 03/14/2026
		p.day = p.number(1, 2)
		dotted := is(p.text, p.at, '.')
		p.separator()
		if p.digits() == 0 {
			p.month = p.name(months)
			p.lastYear()
			return
		}
		p.month = p.number(1, 2)
		p.lastYear()
		p.settle(order, dotted)
	}
}

// settle decides the order of a numeric date that was read day first.
func (p *calendarParser) settle(order DateOrder, dotted bool) {
	switch {
	case order != DatesUnknown:
	case p.month > 12:
		order, p.order = MonthFirst, MonthFirst
	case p.day > 12:
		p.order = DayFirst
	case p.day != p.month && !dotted: // nobody puts the month first between dots
		p.ambiguous = true
	}
	if order == MonthFirst {
		p.day, p.month = p.month, p.day
	}
}

// lastYear reads the year that ends a date.
func (p *calendarParser) lastYear() {
	dashed := is(p.text, p.at, '-')
	p.separator()
	if p.failed || p.digits() != 2 {
		p.year = p.number(4, 4)
		return
	}
	// 26-03-14 may as well begin with its year, and a modem's 26/03/14,09:26:53 does.
	fromModem := is(p.text, p.at+2, ',') && digitsEnd(p.text, p.at+3) > p.at+3
	p.failed = p.failed || (dashed && isDigit(p.text[p.at-2])) || fromModem
	if p.year = 2000 + p.number(2, 2); p.year >= 2070 {
		p.year -= 100
	}
}

func (p *calendarParser) timeOfDay() {
	basic := p.digits() >= 4
	p.hour = p.number(1, 2)
	if basic || p.skipAny(":.") {
		p.minute = p.number(2, 2)
		if (basic && p.digits() > 0) || p.skipAny(":.") {
			p.second = p.number(2, 2)
			if p.skipAny(".,") || p.digits() > 0 || (digitsEnd(p.text, p.at+1) == p.at+len(":000") && p.take(':')) {
				p.fraction()
			}
		}
	}
	p.space()
	if p.at < len(p.text) && (p.text[p.at]|0x20 == 'a' || p.text[p.at]|0x20 == 'p') {
		half := p.name(halves)
		p.failed = p.failed || p.hour > 12
		p.hour = p.hour%12 + 12*(half-1)
	}
}

func (p *calendarParser) fraction() {
	end := digitsEnd(p.text, p.at)
	p.failed = p.failed || end == p.at
	for i := p.at; i < p.at+9; i++ {
		if p.nanos *= 10; i < end {
			p.nanos += int(p.text[i] - '0')
		}
	}
	p.at = end
}

// zone reads Z, UTC, GMT or an offset. Mosquitto 2.0.11 writes local time, then Z, then the true offset.
func (p *calendarParser) zone() {
	p.space()
	if p.take('Z') || p.take('z') {
		p.zoned = true
	} else if p.at < len(p.text) && isLetter(p.text[p.at]) {
		p.zoned = p.name(universal) > 0
	}
	sign := 1
	if p.take('-') {
		sign = -1
	} else if !p.take('+') {
		return
	}
	hours, minutes := p.number(1, 2), 0
	if p.take(':') || p.digits() > 0 {
		minutes = p.number(2, 2)
	}
	p.failed = p.failed || hours > 23 || minutes > 59
	p.zoned, p.offset = true, sign*(hours*3600+minutes*60)
	if is(p.text, p.at, '[') || is(p.text, p.at, ' ') {
		p.zoneName()
	}
}

// zoneName skips what Java, Go and JavaScript write after an offset: [Europe/Paris], CET or (CET).
func (p *calendarParser) zoneName() {
	p.space()
	rest := p.text[p.at:]
	if len(rest) > 0 && !isDigit(rest[0]) && !bytes.EqualFold(rest, []byte("pm")) {
		p.at = len(p.text)
	}
}
