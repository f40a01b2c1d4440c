package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"weir/engine/alarm"
	"weir/engine/pattern"
)

// The views are copies, safe to use on any goroutine. A number that is absent is nil.

// RuleView is the state of one rule.
type RuleView struct {
	ID     string `json:"id"`
	Keys   int    `json:"keys"`
	Alarms int    `json:"alarms"`
	// Readings counts those that the rule has taken since weir started.
	Readings int64 `json:"readings"`
	Bytes    int64 `json:"bytes"`
	// Finishing counts the keys whose windows are still open under an earlier definition.
	Finishing int `json:"finishing"`
}

// AlarmView is an active alarm.
type AlarmView struct {
	ID       string `json:"alarm"`
	Rule     string `json:"rule"`
	Name     string `json:"name,omitempty"`
	Kind     string `json:"kind"`
	Severity string `json:"severity"`
	// Key maps the rule's key fields to their text; KeyText is the same as settings and actions name it.
	Key          map[string]string `json:"key"`
	KeyText      string            `json:"key_text"`
	Since        time.Time         `json:"since"`
	Start        time.Time         `json:"start"`
	End          time.Time         `json:"end"`
	Value        *float64          `json:"value,omitempty"`
	Above        *float64          `json:"above,omitempty"`
	Below        *float64          `json:"below,omitempty"`
	Message      string            `json:"message"`
	Acknowledged bool              `json:"acknowledged"`
	ShelvedUntil time.Time         `json:"shelved_until,omitzero"`
	By           string            `json:"by,omitempty"`
	Note         string            `json:"note,omitempty"`
}

// KeyView is one key of a rule.
type KeyView struct {
	Key string `json:"key"`
	// Last and Arrived are zero for an expected key that has never been heard.
	Last    time.Time `json:"last,omitzero"`
	Arrived time.Time `json:"arrived,omitzero"`
	// Skew is how many seconds the last reading's time was ahead of its arrival.
	Skew float64 `json:"skew"`
	// Quiet is the seconds since that reading, counting only while its input was flowing.
	Quiet        float64    `json:"quiet"`
	Value        *float64   `json:"value,omitempty"`
	Input        string     `json:"input,omitempty"`
	Alarm        *AlarmView `json:"alarm,omitempty"`
	ShelvedUntil time.Time  `json:"shelved_until,omitzero"`
}

// WindowView is an open window, with the limits that it opened under.
type WindowView struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Value *float64  `json:"value,omitempty"`
	Count int64     `json:"count"`
	Above *float64  `json:"above,omitempty"`
	Below *float64  `json:"below,omitempty"`
	Fired bool      `json:"fired"`
}

// KeyDetail is all that explains why a key did or did not fire.
type KeyDetail struct {
	KeyView
	Clock time.Time `json:"clock,omitzero"`
	// Windows are the newest that are open, newest first. New settings apply from the end of the first.
	Windows []WindowView  `json:"windows,omitempty"`
	Pattern *pattern.View `json:"pattern,omitempty"`
	// Turning is when the samples began to count towards for or clear_for.
	Turning time.Time `json:"turning,omitzero"`
	// Held is the time of a reading far ahead that waits to be confirmed.
	Held time.Time `json:"held,omitzero"`
	// LateInARow counts the late readings since the last that was on time.
	LateInARow int64 `json:"late_in_a_row"`
}

// KeyQuery selects a page of the keys whose text contains Search. Keys with an alarm come first.
type KeyQuery struct {
	Search        string
	Offset, Limit int
}

// Rules describes each rule, in no particular order.
func (e *Engine) Rules() []RuleView {
	var views []RuleView
	index := map[string]int{}
	for _, j := range slices.Concat(e.jobs, e.dormant) {
		i, ok := index[j.program.ID]
		if !ok {
			i, views = len(views), append(views, RuleView{ID: j.program.ID})
			index[j.program.ID] = i
		}
		v := &views[i]
		v.Alarms += j.alarms
		v.Bytes += j.counted
		if j.retiring {
			v.Finishing += j.names.Len()
		} else {
			v.Keys, v.Readings = j.names.Len(), j.readings
		}
	}
	return views
}

func (e *Engine) jobOf(rule string) *job {
	for j := range e.everyJob {
		if j.program.ID == rule && !j.retiring {
			return j
		}
	}
	return nil
}

// Keys returns a page of a rule's keys, and how many match in all.
func (e *Engine) Keys(rule string, q KeyQuery) (page []KeyView, total int) {
	j := e.jobOf(rule)
	if j == nil {
		return nil, 0
	}
	type entry struct {
		calm int
		name string
		id   uint32
	}
	first := newShortlist(max(q.Offset, 0)+q.Limit, func(a, b entry) int {
		if a.calm != b.calm {
			return a.calm - b.calm
		}
		return strings.Compare(a.name, b.name)
	})
	for id := range j.all {
		if found := (entry{1, j.name(id), id}); strings.Contains(found.name, q.Search) {
			if x := j.peek(id); x != nil && x.alarm.Active {
				found.calm = 0
			}
			first.add(found)
			total++
		}
	}
	sorted := first.sorted()
	for _, found := range sorted[min(max(q.Offset, 0), len(sorted)):] {
		page = append(page, e.keyView(j, found.id))
	}
	return page, total
}

// Key describes one key of a rule, if the rule knows it.
func (e *Engine) Key(rule, key string) (KeyDetail, bool) {
	const windowsShown = 20
	j := e.jobOf(rule)
	if j == nil {
		return KeyDetail{}, false
	}
	id, known := j.names.Find(key)
	if !known {
		return KeyDetail{}, false
	}
	k, offset := j.keys.At(id), j.offset(id)
	d := KeyDetail{KeyView: e.keyView(j, id)}
	if k.clock != unheard {
		d.Clock = utc(k.clock + offset)
	}
	if j.windows != nil {
		for _, w := range j.windows.Inspect(&k.series, windowsShown) {
			d.Windows = append(d.Windows, WindowView{
				Start: utc(w.Start + offset), End: utc(w.End + offset), Value: finite(w.Value), Count: w.Count,
				Above: finite(w.Settings.Above), Below: finite(w.Settings.Below), Fired: w.Revision > 0,
			})
		}
	}
	if j.matcher != nil {
		d.Pattern = new(j.matcher.Inspect(e.match(j, id, j.settings(id))))
	}
	if x := j.peek(id); x != nil {
		d.LateInARow = x.run.count
		if x.alarm.Turning {
			d.Turning = utc(x.alarm.TurnStart)
		}
		if x.held != nil {
			d.Held = utc(x.held.Time)
		}
	}
	return d, true
}

func (e *Engine) keyView(j *job, id uint32) KeyView {
	k := j.keys.At(id)
	v := KeyView{Key: j.name(id), Quiet: time.Duration(e.quiet(k)).Seconds(), Value: finite(k.value), Input: e.clocks.inputs[k.input].name}
	if k.clock != unheard {
		v.Last, v.Arrived, v.Skew = utc(k.last), utc(k.arrived), time.Duration(k.last-k.arrived).Seconds()
	}
	if x := j.peek(id); x != nil {
		if x.alarm.Active {
			v.Alarm = new(e.alarmView(j, id))
		}
		v.ShelvedUntil = shelvedUntil(&x.alarm)
	}
	return v
}

// Alarms returns the first of the active alarms, and how many there are. Those that no operator has
// seen come first, then the more severe, then the newer.
func (e *Engine) Alarms(limit int) (page []AlarmView, total int) {
	type entry struct {
		rank   int
		raised int64
		job    *job
		id     uint32
	}
	first := newShortlist(limit, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.raised, a.raised), cmp.Compare(a.job.number, b.job.number), cmp.Compare(a.id, b.id))
	})
	severities := []string{"critical", "warning", "info"}
	for j := range e.everyJob {
		if total += j.alarms; j.alarms == 0 || limit == 0 {
			continue
		}
		severity := slices.Index(severities, j.program.Severity)
		for id, x := range j.extras {
			if a := &x.alarm; a.Active && (a.Acknowledged || a.Shelved) {
				first.add(entry{severity + len(severities), a.Raised, j, id})
			} else if a.Active {
				first.add(entry{severity, a.Raised, j, id})
			}
		}
	}
	for _, found := range first.sorted() {
		page = append(page, e.alarmView(found.job, found.id))
	}
	return page, total
}

func (e *Engine) alarmView(j *job, id uint32) AlarmView {
	a, p, name := &j.extras[id].alarm, j.program, j.name(id)
	firing := alarm.Alert{Gateway: e.options.Gateway, Program: p, Status: alarm.Firing, Key: name, Sample: a.Cause, Above: a.Above, Below: a.Below}
	firing.Word(j.settings(id), j.notes(id))
	v := AlarmView{
		ID: a.Episode.String(), Rule: p.ID, Name: p.Name, Kind: p.Kind.String(), Severity: p.Severity,
		Key: map[string]string{}, KeyText: name, Since: utc(a.Raised), Start: utc(a.Cause.Start), End: utc(a.Cause.End),
		Value: finite(a.Cause.Value), Above: finite(a.Above), Below: finite(a.Below), Message: string(firing.Message),
		Acknowledged: a.Acknowledged, ShelvedUntil: shelvedUntil(a), By: a.By, Note: a.Note,
	}
	parts := p.SplitKey(name)
	for i, field := range p.KeyNames {
		v.Key[field] = parts[i]
	}
	return v
}

func shelvedUntil(a *alarm.State) time.Time {
	if !a.Shelved {
		return time.Time{}
	}
	return utc(a.ShelvedUntil)
}

func utc(t int64) time.Time { return time.Unix(0, t).UTC() }

func finite(v float64) *float64 {
	if isNone(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}
