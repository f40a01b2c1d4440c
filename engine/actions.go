package engine

import (
	"errors"
	"fmt"
	"time"

	"weir/engine/alarm"
)

// ActionKind is what an operator does to an alarm or a key.
type ActionKind string

// The actions.
const (
	// Acknowledge stops an active alarm's reminders.
	Acknowledge ActionKind = "acknowledge"
	// Shelve holds back a key's alerts until a time, whether or not it is alarming.
	Shelve ActionKind = "shelve"
	// Unshelve ends a shelf early.
	Unshelve ActionKind = "unshelve"
	// Forget removes a key, and resolves its alarm.
	Forget ActionKind = "forget"
)

// MaxNote is the longest note or name in an Action, in bytes.
const MaxNote = 1024

// The errors that Act wraps.
var (
	ErrNotFound  = errors.New("not found")
	ErrBadAction = errors.New("not possible")
)

// Action is an operator's action on the key that Rule and Key name, or on the active alarm with the id Alarm.
type Action struct {
	Kind      ActionKind
	Rule, Key string
	Alarm     string
	By, Note  string
	Until     time.Time // for Shelve
}

// Act carries out an action, and reports it to the outputs.
func (e *Engine) Act(action Action) error {
	if len(action.By) > MaxNote || len(action.Note) > MaxNote {
		return fmt.Errorf("%w: a note can be at most %d bytes", ErrBadAction, MaxNote)
	}
	// While a replaced rule finishes its windows, the key is in two jobs.
	err := fmt.Errorf("%w: rule %q has no key %q", ErrNotFound, action.Rule, action.Key)
	if action.Alarm != "" {
		err = fmt.Errorf("%w: no active alarm has the id %q", ErrNotFound, action.Alarm)
	} else if action.Key == "" {
		err = fmt.Errorf("%w: rule %q has no alarm of its own; name one of its keys too", ErrNotFound, action.Rule)
	}
	for j := range e.everyJob {
		if id, ok := j.find(action); ok {
			if outcome := e.act(j, id, action); err != nil {
				err = outcome
			}
			e.recount(j)
		}
	}
	return err
}

func (j *job) find(action Action) (uint32, bool) {
	if action.Alarm == "" {
		id, ok := j.names.Find(action.Key)
		return id, ok && j.program.ID == action.Rule
	}
	var text []byte
	for id, x := range j.extras {
		if text = x.alarm.Episode.Append(text[:0]); x.alarm.Active && string(text) == action.Alarm {
			return id, true
		}
	}
	return 0, false
}

func (e *Engine) act(j *job, id uint32, action Action) error {
	a := &j.extra(id).alarm
	switch action.Kind {
	case Acknowledge:
		if a.Active {
			a.Acknowledged, a.By, a.Note = true, action.By, action.Note
			e.tell(j, id, alarm.Acknowledged, action)
			return nil
		}
		j.tidy(id)
		return fmt.Errorf("%w: the key has no active alarm to acknowledge", ErrBadAction)
	case Shelve:
		const longest = 366 * 24 * time.Hour
		if left := action.Until.Sub(time.Unix(0, e.clocks.wall)); left > 0 && left <= longest {
			a.Shelve(action.Until.UnixNano(), e.clocks.uptime()+int64(left))
			a.By, a.Note = action.By, action.Note
			e.schedule(j, id, int64(left))
			e.tell(j, id, alarm.Shelved, action)
			return nil
		}
		j.tidy(id)
		return fmt.Errorf("%w: a shelf must end in the future, and within a year", ErrBadAction)
	case Unshelve:
		if a.Shelved {
			e.tell(j, id, alarm.Unshelved, action)
			e.unshelve(j, id, j.settings(id))
			return nil
		}
		j.tidy(id)
		return fmt.Errorf("%w: the key is not shelved", ErrBadAction)
	case Forget:
		e.tell(j, id, alarm.Forgotten, action)
		e.removeKey(j, id, keyForgotten)
		return nil
	}
	j.tidy(id)
	return fmt.Errorf("%w: unknown action %q", ErrBadAction, action.Kind)
}

func (e *Engine) tell(j *job, id uint32, status alarm.Status, action Action) {
	alert := e.draftFor(j, id, status)
	alert.By, alert.Note = action.By, action.Note
	if status == alarm.Shelved {
		alert.Until = action.Until.UnixNano()
	}
	e.touch(j, id)
	e.send(j, id, j.settings(id))
}
