package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"weir/engine/rule"
)

// Mirror is what head office addresses to this gateway. A central rule, list or setting that it
// does not mention is removed.
type Mirror struct {
	// Rules holds parsed definitions by id. A nil one keeps the version that the gateway has.
	Rules map[string]*rule.Rule
	// Lists holds the lists by name. A nil one keeps the version that the gateway has.
	Lists map[string][]string
	// Rows holds the settings. Where two give the same one, the later wins.
	Rows []Row
}

// Row is central settings that are valid together or not at all.
type Row struct {
	// Source names where it was read.
	Source    string
	Rule, Key string
	// Values holds the settings by name.
	Values map[string]string
}

// Mirror returns what the gateway holds from head office, as the Mirror that would change nothing.
func (s *Store) Mirror() (Mirror, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refresh(); err != nil {
		return Mirror{}, err
	}
	return s.disk.now.mirror()
}

func (c *contents) mirror() (Mirror, error) {
	m := Mirror{Rules: map[string]*rule.Rule{}, Lists: map[string][]string{}}
	for _, r := range c.sorted(kindRule) {
		state, err := r.ruleState()
		if err != nil {
			return m, err
		}
		if state.Origin == Central {
			m.Rules[r.name] = nil
		}
		for _, s := range sortedSlots(state.Central) {
			v := state.Central[s]
			m.Rows = append(m.Rows, Row{Source: v.Source, Rule: r.name, Key: s.key, Values: map[string]string{s.name: v.Text}})
		}
	}
	for _, r := range c.sorted(kindList) {
		view, err := r.listView()
		if err != nil {
			return m, err
		}
		if view.Origin == Central {
			m.Lists[r.name] = nil
		}
	}
	return m, nil
}

// Sync makes the gateway's central rules, lists and settings those of m, in one transaction.
// Whatever is invalid keeps its last good version, and comes back in refused.
func (s *Store) Sync(m Mirror, by string) (changes []Change, refused []error, err error) {
	changes, err = s.update(by, func(d *draft) error {
		held, err := d.base.mirror()
		if err != nil {
			return err
		}
		syncing := syncing{draft: d}
		if err := errors.Join(syncing.lists(m, held), syncing.rules(m, held)); err != nil {
			return err
		}
		refused = syncing.refused
		return d.checkCount()
	})
	return changes, refused, err
}

type syncing struct {
	*draft
	refused []error
}

func (s *syncing) lists(m, held Mirror) error {
	for _, name := range slices.Sorted(maps.Keys(m.Lists)) {
		if m.Lists[name] == nil {
			continue
		}
		if err := s.putList(name, m.Lists[name], Central); errors.Is(err, ErrInvalid) {
			s.refused = append(s.refused, err)
		} else if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(held.Lists)) {
		if _, stays := m.Lists[name]; !stays {
			old, err := s.list(name)
			if err != nil {
				return err
			}
			s.deleteList(old)
		}
	}
	return nil
}

func (s *syncing) rules(m, held Mirror) error {
	rows := map[string][]Row{}
	for _, id := range slices.Concat(slices.Collect(maps.Keys(m.Rules)), slices.Collect(maps.Keys(held.Rules))) {
		rows[id] = nil
	}
	for _, row := range held.Rows {
		rows[row.Rule] = nil
	}
	for _, row := range m.Rows {
		rows[row.Rule] = append(rows[row.Rule], row)
	}
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		e, err := s.editRule(id)
		if err != nil {
			return err
		}
		if err := errors.Join(s.definition(e, m), s.settings(e, rows[id]), e.save()); err != nil {
			return err
		}
	}
	return nil
}

func (s *syncing) definition(e *ruleEdit, m Mirror) error {
	r, stays := m.Rules[e.id.name]
	if !stays && e.Origin == Central {
		e.undefine()
	}
	if r == nil {
		return nil
	}
	if err := s.limits.Check(r); err != nil {
		s.refused = append(s.refused, fmt.Errorf("rule %s: %w", r.ID, err))
		return nil
	}
	return e.define(r, Central)
}

func (s *syncing) settings(e *ruleEdit, rows []Row) error {
	if len(rows) == 0 && len(e.Central) == 0 {
		return nil
	}
	r, _ := e.definition() // without one, settings wait unchecked
	if r != nil {
		respell(r, e.Central)
	}
	wanted := layer{}
	for _, row := range rows {
		values, err := row.check(r)
		if err != nil {
			s.refuse(row.Source, row.Rule, row.Key, err)
			keepLast(wanted, e.Central, sortedSlots(values))
			continue
		}
		maps.Copy(wanted, values)
	}
	if maps.Equal(wanted, e.Central) {
		return nil
	}
	if r != nil {
		s.keepLastOfMisfits(e, r, wanted)
	}
	for _, at := range sortedSlots(wanted) {
		e.setCentral(at, wanted[at])
	}
	for _, at := range sortedSlots(e.Central) {
		if _, stays := wanted[at]; !stays {
			e.dropCentral(at)
		}
	}
	if r == nil {
		return nil
	}
	return e.dropMisfits()
}

func (s *syncing) keepLastOfMisfits(e *ruleEdit, r *rule.Rule, wanted layer) {
	_, misfits := addFitting(r, nil, wanted)
	slots := sortedSlots(misfits)
	for i, at := range slots {
		if i == 0 || at.key != slots[i-1].key {
			s.refuse(wanted[at].Source, r.ID, at.key, misfits[at])
		}
		delete(wanted, at)
	}
	keepLast(wanted, e.Central, slots)
}

func (s *syncing) refuse(source, id, key string, err error) {
	s.refused = append(s.refused, fmt.Errorf("%s: %s: %w", source, scopeName(id, key), err))
}

func keepLast(wanted, last layer, slots []slot) {
	for _, at := range slots {
		if v, ok := last[at]; ok {
			wanted[at] = v
		}
	}
}

// check returns the row's values in their canonical spelling, and all of its slots even if it fails.
func (row Row) check(r *rule.Rule) (layer, error) {
	values := layer{}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(row.Values)) {
		t := rule.Tweak{Key: row.Key, Name: name, Value: row.Values[name]}
		if r != nil {
			if checked, err := r.CheckTweak(t); err != nil {
				errs = append(errs, err)
			} else {
				t = checked
			}
		}
		values[slot{t.Key, t.Name}] = value{Text: t.Value, Source: row.Source}
	}
	return values, errors.Join(errs...)
}

// respell gives values that arrived before their rule their canonical spelling,
// so that 30.00 and then 30 is not taken for a change.
func respell(r *rule.Rule, l layer) {
	for at, v := range l {
		if t, err := r.CheckTweak(at.tweak(v.Text)); err == nil {
			l[at] = value{Text: t.Value, Source: v.Source}
		}
	}
}
