package rules

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"weir/engine/report"
	"weir/engine/rule"
)

// View is a rule as it stands.
type View struct {
	ID     string `json:"id"`
	Kind   string `json:"kind"`
	Origin Origin `json:"origin"`
	// Version changes with the definition and with each of the settings.
	Version int64      `json:"version"`
	Rule    *rule.Rule `json:"definition"`
	// Settings holds every setting of the whole rule, and then those that single keys have of their own.
	Settings []Setting     `json:"settings"`
	Program  *rule.Program `json:"-"`

	problems []report.Problem
	endings  []ending // of the tweaks in force
}

// Setting is a value in force.
type Setting struct {
	Rule string `json:"rule"`
	// Key is empty for the whole rule.
	Key  string `json:"key,omitempty"`
	Name string `json:"name"`
	// Value is empty for a limit that is not set.
	Value  string `json:"value"`
	Origin Origin `json:"origin"`
	// Under is the value that reverting a local tweak would bring back.
	Under string `json:"under,omitempty"`
	// Expires is when a local tweak ends, by the gateway's clock.
	Expires time.Time `json:"expires,omitzero"`
}

// ruleView compiles a rule's record, once and then again whenever a tweak expires. Expiry takes
// effect here, not when it is stored, so it needs no disk. Program is nil if there is no rule to run.
func (r *record) ruleView(now Moment) *View {
	if r.view != nil && !anyMoved(r.view.endings, now) {
		return r.view
	}
	r.view = &View{ID: r.name, Version: r.version}
	state, err := r.ruleState()
	switch {
	case err == nil && !state.exists():
		r.view.problem("setting_unknown_rule", "head office has settings for the rule "+r.name+", which this gateway does not have",
			"apply or push that rule, or correct its name in the central database")
	case err == nil:
		err = r.view.compile(state, now)
	}
	if err != nil {
		r.view.problem("rule_invalid", fmt.Sprintf("rule %s is not running: %v", r.name, err), "apply it again, or delete it")
	}
	return r.view
}

// ending is the end of a tweak, and the time that a View gives for it.
type ending struct {
	expiry *expiry
	shown  time.Time
}

// anyMoved reports whether a tweak has ended, or a step of the calendar has made its time wrong.
func anyMoved(endings []ending, now Moment) bool {
	return slices.ContainsFunc(endings, func(e ending) bool {
		left := e.expiry.left(now)
		return left <= 0 || now.Wall.Add(left).Sub(e.shown).Abs() > time.Minute
	})
}

func (v *View) problem(code, message, remedy string) {
	v.problems = append(v.problems, report.Problem{Code: code, Subject: v.ID, Message: message, Remedy: remedy})
}

func (v *View) compile(state *ruleState, now Moment) error {
	r, err := state.definition()
	if err != nil {
		return err
	}
	central, local := maps.Clone(state.Central), maps.Clone(state.Local)
	maps.DeleteFunc(local, func(_ slot, tweak value) bool { return tweak.Expiry != nil && tweak.Expiry.left(now) <= 0 })
	p, centralMisfits, localMisfits, err := fit(r, central, local)
	if err != nil {
		return err
	}
	v.leaveOut(central, centralMisfits, "correct it in the central database")
	v.leaveOut(local, localMisfits, "set it again, or revert it")
	v.Kind, v.Origin, v.Rule, v.Program = p.Kind.String(), state.Origin, r, p
	v.listSettings(central, local, now)
	return nil
}

func (v *View) leaveOut(l layer, misfits map[slot]error, remedy string) {
	for i, s := range sortedSlots(misfits) {
		if i == 0 {
			v.problem("setting_ignored", fmt.Sprintf("%s: %s=%s is ignored: %v", scopeName(v.ID, s.key), s.name, l[s].Text, misfits[s]), remedy)
		}
		delete(l, s)
	}
}

func (v *View) listSettings(central, local layer, now Moment) {
	settings := map[slot]Setting{}
	for _, name := range v.Rule.SettingNames() {
		settings[slot{name: name}] = Setting{Rule: v.ID, Name: name, Value: defaultValue(name), Origin: Default}
	}
	lay := func(origin Origin, l layer) {
		for _, s := range sortedSlots(l) {
			setting := Setting{Rule: v.ID, Key: s.key, Name: s.name, Value: l[s].Text, Origin: origin}
			if origin == Local {
				under, ok := settings[s]
				if !ok {
					under = settings[slot{name: s.name}]
				}
				setting.Under = under.Value
			}
			if e := l[s].Expiry; e != nil {
				setting.Expires = now.Wall.Add(e.left(now)).Round(time.Second).UTC()
				v.endings = append(v.endings, ending{e, setting.Expires})
			}
			settings[s] = setting
		}
	}
	lay(Definition, defined(v.Rule))
	lay(Central, central)
	lay(Local, local)
	for _, s := range sortedSlots(settings) {
		v.Settings = append(v.Settings, settings[s])
	}
}

// defaultValue is what a setting is when nothing sets it.
func defaultValue(name string) string {
	switch name {
	case "enabled":
		return "true"
	case "for", "clear_for":
		return "0s"
	case "clear_margin":
		return "0"
	}
	return ""
}
