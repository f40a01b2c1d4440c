package rules

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"weir/engine/rule"
	"weir/engine/strict"
)

// ruleEdit is one rule being changed within a draft. Its methods hold the rules of precedence,
// and write the history.
type ruleEdit struct {
	ruleState
	draft   *draft
	id      recordID
	version int64 // Absent if the rule has no definition
	own     layer // what the definition sets; nil until it is needed
}

// editRule starts from the stored rule, or from nothing, without the tweaks that have expired.
func (d *draft) editRule(id string) (*ruleEdit, error) {
	e := &ruleEdit{draft: d, id: recordID{kindRule, id}, version: Absent}
	stored := &ruleState{}
	if r := d.get(e.id); r != nil {
		var err error
		if stored, err = r.ruleState(); err != nil {
			return nil, err
		}
		if stored.exists() {
			e.version = r.version
		}
	}
	e.ruleState = *stored
	e.Central, e.Local = layer{}, layer{}
	maps.Copy(e.Central, stored.Central)
	maps.Copy(e.Local, stored.Local)
	for _, s := range sortedSlots(e.Local) {
		if expiry := e.Local[s].Expiry; expiry != nil && expiry.left(d.now) <= 0 {
			e.dropLocal(s, Expired)
		}
	}
	return e, nil
}

// editExisting is editRule for a rule that must exist and meet the edit's condition.
func (d *draft) editExisting(id string, edit Edit) (*ruleEdit, error) {
	e, err := d.editRule(id)
	if err != nil {
		return nil, err
	}
	if !e.exists() {
		return nil, d.notFound(e.id)
	}
	return e, edit.check(e.id, e.version)
}

func (e *ruleEdit) save() error {
	if !e.exists() && len(e.Central) == 0 {
		e.draft.remove(e.id)
		return nil
	}
	r, err := putJSON(e.draft, e.id, &e.ruleState)
	if err == nil && r.rule == nil {
		r.rule = &e.ruleState
	}
	return err
}

// inForce returns the value that applies at a slot, or "" if nothing sets it.
func (e *ruleEdit) inForce(s slot) string {
	if e.own == nil {
		r, _ := e.definition() // one that cannot be read sets nothing
		e.own = defined(r)
	}
	for _, at := range []slot{s, {name: s.name}} {
		for _, l := range []layer{e.Local, e.Central, e.own} {
			if v, ok := l[at]; ok {
				return v.Text
			}
		}
	}
	return ""
}

func (e *ruleEdit) note(origin Origin, action Action, s slot, old, detail string) {
	e.draft.note(Change{Origin: origin, Action: action, Rule: e.id.name, Key: s.key, Setting: s.name, Old: old, New: e.inForce(s), Detail: detail})
}

func (e *ruleEdit) setLocal(s slot, v value) {
	if old, ok := e.Local[s]; ok && old == v {
		return
	}
	old, detail := e.inForce(s), ""
	if v.Expiry != nil {
		detail = "for " + strict.FormatDuration(v.Expiry.Length)
	}
	e.Local[s] = v
	e.note(Local, Set, s, old, detail)
}

func (e *ruleEdit) dropLocal(s slot, why Action) {
	if old, ok := e.Local[s]; ok {
		delete(e.Local, s)
		e.note(Local, why, s, old.Text, "")
	}
}

// setCentral takes head office's value. Only one that differs from its last ends a local tweak.
func (e *ruleEdit) setCentral(s slot, v value) {
	last, had := e.Central[s]
	old := e.inForce(s)
	e.Central[s] = v
	if had && last.Text == v.Text {
		return
	}
	detail := ""
	if _, tweaked := e.Local[s]; tweaked {
		delete(e.Local, s)
		detail = "in place of a local tweak"
	}
	e.note(Central, Set, s, old, detail)
}

func (e *ruleEdit) dropCentral(s slot) {
	old, detail := e.Central[s], ""
	delete(e.Central, s)
	if _, tweaked := e.Local[s]; tweaked {
		detail = "the local tweak stays"
	}
	e.note(Central, Deleted, s, old.Text, detail)
}

// define adds or replaces the definition. A value that it changes is the change seen last.
func (e *ruleEdit) define(r *rule.Rule, origin Origin) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	same := bytes.Equal(text, e.Definition)
	switch {
	case same && (origin == e.Origin || origin == Local):
		return nil
	case origin == Local && e.Origin == Central:
		return ownedCentrally(e.id)
	}
	change := Change{Origin: origin, Action: Added, Rule: e.id.name, Old: string(e.Definition), New: string(text)}
	if e.exists() {
		change.Action, change.Detail = Replaced, differingFields(e.Definition, text)
	}
	e.draft.note(change)
	previous, _ := e.definition() // nil if there is none, or it cannot be read
	e.Origin, e.Definition, e.parsed, e.own = origin, text, r, defined(r)
	if previous != nil {
		e.yieldToDefinition(defined(previous))
	}
	return e.dropMisfits()
}

func (e *ruleEdit) yieldToDefinition(previous layer) {
	slots := maps.Clone(previous)
	maps.Copy(slots, e.own)
	for _, s := range sortedSlots(slots) {
		if previous[s] == e.own[s] {
			continue
		}
		e.dropLocal(s, Superseded)
		// To win over a central value until that changes, a local definition's value becomes a tweak.
		// A central definition's does not: all gateways must agree, whenever each of them synced.
		v, sets := e.own[s]
		if central, ok := e.Central[s]; ok && sets && e.Origin == Local && central.Text != v.Text {
			e.setLocal(s, v)
		}
	}
}

// dropMisfits ends the local tweaks that a later change has left without meaning.
func (e *ruleEdit) dropMisfits() error {
	if len(e.Local) == 0 {
		return nil
	}
	r, err := e.definition()
	if err != nil {
		return err
	}
	_, _, misfits, err := fit(r, e.Central, e.Local)
	for _, s := range sortedSlots(misfits) {
		e.dropLocal(s, Superseded)
	}
	return err
}

// undefine deletes the rule and its local tweaks. Central settings wait for it to come back.
func (e *ruleEdit) undefine() {
	for _, s := range sortedSlots(e.Local) {
		e.dropLocal(s, Deleted)
	}
	e.draft.note(Change{Origin: e.Origin, Action: Deleted, Rule: e.id.name, Old: string(e.Definition)})
	e.Origin, e.Definition, e.parsed, e.own = "", nil, nil, layer{}
}

// differingFields names the fields in which two definitions differ.
func differingFields(a, b []byte) string {
	var before, after map[string]json.RawMessage
	if json.Unmarshal(a, &before) != nil || json.Unmarshal(b, &after) != nil {
		return ""
	}
	fields := maps.Clone(before)
	maps.Copy(fields, after)
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return bytes.Equal(before[name], after[name]) })
	return strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
}
