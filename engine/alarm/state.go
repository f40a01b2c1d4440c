// Package alarm owns the life of an alarm, the same for every kind of rule, and the alert that reports it.
package alarm

import (
	"time"

	"weir/engine/rule"
)

// Sample is a value to judge: a window's result, or one reading, whose Start and End are equal.
type Sample struct {
	Start, End int64
	Value      float64
	Count      int64
	Revision   uint32
}

// Change is what a sample does to an alarm.
type Change uint8

// The changes.
const (
	Unchanged Change = iota
	Raise            // an episode begins
	Again            // another window of the episode breaches, and is to be sent
	Clear            // the episode ends
)

// State is one key's alarm. The zero value is a key that is well.
type State struct {
	Active bool
	// Turning says that the samples since TurnStart point the other way, but not yet for long enough.
	Turning   bool
	TurnStart int64

	Episode ID
	// Announced is false while a shelf has kept all of the episode from the outputs.
	Announced bool
	// Cause is the sample of the latest firing, with the limits that it breached.
	Cause        Sample
	Above, Below float64
	// Raised is the gateway's time when the episode began.
	Raised int64
	// Sent is when firing was last sent: in event time for windows and patterns, else in running time.
	Sent int64

	Acknowledged bool
	// A shelf ends at ShelvedUntil on the gateway's clock or at ShelfEnd in running time, whichever
	// is first, so that no fault of the clock can prolong it.
	Shelved                bool
	ShelvedUntil, ShelfEnd int64
	// By and Note come from the last operator to act.
	By, Note string
}

// Breaches reports whether value is outside the limits.
func Breaches(s *rule.Settings, value float64) bool {
	return value > s.Above || value < s.Below
}

func clears(s *rule.Settings, value float64) bool {
	return value <= s.Above-s.ClearMargin && value >= s.Below+s.ClearMargin
}

// Judge says what sample does to the alarm, and keeps count of for and clear_for.
// The revision of an old window, which is not newest, may raise an alarm but never calms one.
func (a *State) Judge(p *rule.Program, s *rule.Settings, sample Sample, newest bool) Change {
	breach := Breaches(s, sample.Value)
	switch {
	case breach && !a.Active:
		if a.turned(sample, s.For) {
			return Raise
		}
	case breach:
		a.Turning = a.Turning && !newest
		if p.Kind == rule.Window && a.mayRepeat(p.Repeat, sample.End) {
			return Again
		}
	case !newest:
	case a.Active && clears(s, sample.Value):
		if a.turned(sample, s.ClearFor) {
			return Clear
		}
	default:
		a.Turning = false
	}
	return Unchanged
}

// turned extends the run that points the other way, and reports whether it is long enough.
func (a *State) turned(sample Sample, needed time.Duration) bool {
	if !a.Turning || sample.Start < a.TurnStart {
		a.Turning, a.TurnStart = true, sample.Start
	}
	return sample.End-a.TurnStart >= int64(needed)
}

func (a *State) mayRepeat(every time.Duration, now int64) bool {
	return every == 0 || !a.Acknowledged && a.Spaced(every, now)
}

// Spaced reports whether now is at least every away from the last firing sent.
// Either direction counts, so that a clock set back does not mute the alarm.
func (a *State) Spaced(every time.Duration, now int64) bool {
	return max(now-a.Sent, a.Sent-now) >= int64(every)
}

// Shift follows a step of the clock that times the samples, so that for, clear_for and repeat last as long as without it.
func (a *State) Shift(p *rule.Program, step int64) {
	a.TurnStart += step
	if a.Sent != 0 && (p.Kind == rule.Window || p.Kind == rule.Pattern) {
		a.Sent += step
	}
}

// Begin starts an episode.
func (a *State) Begin(episode ID, now int64) {
	a.Active, a.Turning, a.Episode, a.Raised = true, false, episode, now
}

// End closes the episode. A shelf outlives it.
func (a *State) End() {
	shelf := *a
	*a = State{}
	if shelf.Shelved {
		a.Shelve(shelf.ShelvedUntil, shelf.ShelfEnd)
		a.By, a.Note = shelf.By, shelf.Note
	}
}

// Shelve mutes the key until a time on the gateway's clock or in running time.
func (a *State) Shelve(until, end int64) {
	a.Shelved, a.ShelvedUntil, a.ShelfEnd = true, until, end
}

// Idle reports whether there is nothing to remember.
func (a *State) Idle() bool {
	return !a.Active && !a.Turning && !a.Shelved && a.Sent == 0
}

// Preview counts the firing alerts and the episodes that samples, oldest first, would cause under s.
// It leaves out the reminders that a reading rule's repeat sends by timer.
func Preview(p *rule.Program, s *rule.Settings, samples []Sample) (alerts, episodes int) {
	var a State
	for _, sample := range samples {
		switch a.Judge(p, s, sample, true) {
		case Raise:
			a.Begin(ID{}, 0)
			episodes++
			fallthrough
		case Again:
			a.Sent = sample.End
			alerts++
		case Clear:
			a.End()
		case Unchanged:
		}
	}
	return alerts, episodes
}
