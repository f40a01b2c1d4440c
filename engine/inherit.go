package engine

import (
	"slices"

	"weir/engine/expr"
	"weir/engine/rule"
)

// A rule that computes something else starts afresh, but its devices are still the same ones.
// This file hands on what no later reading could tell it: which keys are shelved, and which are to be missed.

// inherit gives heir, which is new, what lasts of the job that it replaces.
func (e *Engine) inherit(heir, old *job) {
	if !slices.Equal(heir.program.KeyNames, old.program.KeyNames) {
		return
	}
	for id := range old.all {
		if heir.program.Kind == rule.Silence && old.program.Kind == rule.Silence {
			e.inheritSilence(heir, old, id)
		}
		if x := old.peek(id); x != nil && x.alarm.Shelved {
			e.inheritShelf(heir, old.name(id), x)
		}
	}
	e.wakeAll(heir)
	e.recount(heir)
}

// inheritSilence carries on the timer of a key, unless the new rule may never hear from it though it is well.
func (e *Engine) inheritSilence(heir, old *job, oldID uint32) {
	was, name, x := old.keys.At(oldID), old.name(oldID), old.peek(oldID)
	dead := x != nil && x.alarm.Active
	id, expected := heir.names.Find(name)
	if !expected {
		if was.clock == unheard || e.excludes(heir.program, name) || !dead && !readsAllOf(heir.program, old.program) {
			return
		}
		id = e.addKey(heir, name)
	}
	k := heir.keys.At(id)
	k.clock, k.last, k.arrived, k.input, k.seen = was.clock, was.last, was.arrived, was.input, was.seen
	k.flags |= was.flags & (repeated | paused)
	if p, before := heir.program, old.program; !expected && !dead {
		k.set(oldWhere, was.has(oldWhere) || p.Where.Canonical() != before.Where.Canonical())
		k.set(oldValue, was.has(oldValue) || p.Value.Canonical() != before.Value.Canonical())
	}
	e.pauseSilence(heir, id, !heir.settings(id).Enabled)
	e.touch(heir, id)
}

func (e *Engine) inheritShelf(heir *job, name string, from *extra) {
	id, known := heir.names.Find(name)
	if !known {
		if heir.program.Kind == rule.Silence || !heir.program.SettingsFor(name).Enabled {
			return
		}
		id = e.addKey(heir, name)
	}
	a := &heir.extra(id).alarm
	a.Shelve(from.alarm.ShelvedUntil, from.alarm.ShelfEnd)
	a.By, a.Note = from.alarm.By, from.alarm.Note
	e.touch(heir, id)
}

// readsAllOf reports whether p gets every message that old did.
func readsAllOf(p, old *rule.Program) bool {
	missed := func(f rule.Filter) bool {
		return !slices.ContainsFunc(p.From, func(g rule.Filter) bool { return g.Covers(f) })
	}
	return p.Format == old.Format && (len(p.From) == 0 || len(old.From) > 0 && !slices.ContainsFunc(old.From, missed))
}

// excludes reports whether the rule's where turns a key away by its name alone.
func (e *Engine) excludes(p *rule.Program, name string) bool {
	outsideKey := func(slot int) bool { return !slices.Contains(p.Key, slot) }
	if p.Where == nil || slices.ContainsFunc(p.Where.Slots(), outsideKey) {
		return false
	}
	env := expr.Env{Values: make([]expr.Value, len(p.Fields)), Params: p.SettingsFor(name).Params, Lists: e.env.Lists}
	for i, part := range p.SplitKey(name) {
		env.Values[p.Key[i]] = expr.Value{Kind: expr.Text, Text: []byte(part)}
	}
	return !p.Where.True(&env)
}

// disown forgets an inherited key whose reading the changed part of the rule has turned away:
// the device is alive, and no longer meant.
func (e *Engine) disown(j *job, name []byte, part keyFlags) {
	if id, known := j.names.FindBytes(name); known && j.keys.At(id).has(part) {
		e.removeKey(j, id, ruleChanged)
	}
}
