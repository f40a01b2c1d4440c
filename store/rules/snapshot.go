package rules

import (
	"cmp"
	"fmt"
	"slices"

	"weir/engine/expr"
	"weir/engine/report"
	"weir/engine/rule"
)

// Snapshot is the rules at one moment. It must not be changed.
// A Program or List is the same pointer from one Snapshot to the next unless it was edited.
type Snapshot struct {
	Set *rule.Set
	// Rules and Lists are in order of name.
	Rules []View
	Lists []ListView
	// Tweaks holds the local tweaks in force.
	Tweaks   []Setting
	Problems []report.Problem

	source       *contents
	endings      []ending  // of the tweaks in force
	stored       []*expiry // of those that have expired too
	diskProblems []report.Problem
}

// Rule finds a rule by its id.
func (s *Snapshot) Rule(id string) (View, bool) {
	i, found := slices.BinarySearchFunc(s.Rules, id, func(v View, id string) int { return cmp.Compare(v.ID, id) })
	if !found {
		return View{}, false
	}
	return s.Rules[i], true
}

// Snapshot returns the rules as they stand: the same pointer, until something changes.
func (s *Store) Snapshot() (*Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refresh(); err != nil {
		return nil, err
	}
	return s.current(s.disk.problems()), nil
}

func (s *Store) current(diskProblems []report.Problem) *Snapshot {
	last, now := s.snapshot, s.clock()
	if last == nil || last.source != s.disk.now || anyMoved(last.endings, now) || !slices.Equal(last.diskProblems, diskProblems) {
		s.snapshot = newSnapshot(s.disk.now, now, diskProblems)
	}
	return s.snapshot
}

func newSnapshot(c *contents, now Moment, diskProblems []report.Problem) *Snapshot {
	s := &Snapshot{
		Set: &rule.Set{Lists: expr.Lists{}}, Rules: []View{}, Lists: []ListView{},
		Problems: slices.Clone(diskProblems), source: c, diskProblems: diskProblems,
	}
	for _, r := range c.sorted(kindList) {
		if view, err := r.listView(); err == nil { // one that cannot be read is reported as missing
			s.Lists, s.Set.Lists[r.name] = append(s.Lists, *view), view.List
		}
	}
	for _, r := range c.sorted(kindRule) {
		s.add(r.ruleView(now))
		if r.rule != nil {
			s.stored = append(s.stored, r.rule.Local.expiries()...)
		}
	}
	if len(s.Rules) == 0 {
		s.Problems = append(s.Problems, report.Problem{Code: "no_rules", Message: "there are no rules, so nothing can raise an alert",
			Remedy: "create one on the page, or run `weir rules apply FILE`"})
	}
	return s
}

func (s *Snapshot) add(view *View) {
	s.Problems = append(s.Problems, view.problems...)
	if view.Program == nil {
		return
	}
	s.Rules, s.Set.Programs = append(s.Rules, *view), append(s.Set.Programs, view.Program)
	s.endings = append(s.endings, view.endings...)
	for _, setting := range view.Settings {
		if setting.Origin == Local {
			s.Tweaks = append(s.Tweaks, setting)
		}
	}
	for _, name := range view.Program.Lists {
		if s.Set.Lists[name] == nil {
			s.Problems = append(s.Problems, report.Problem{Code: "list_missing", Subject: view.ID,
				Message: fmt.Sprintf("rule %s uses the list %q, which does not exist and counts as empty", view.ID, name),
				Remedy:  "create the list, here or in the central database"})
		}
	}
}
