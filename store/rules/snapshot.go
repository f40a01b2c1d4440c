package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"weir/engine/expr"
	"weir/engine/report"
	"weir/engine/rule"
)

const pollEvery = 250 * time.Millisecond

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

// Watch calls follow with the current Snapshot, and then with each new one, until ctx ends: at once
// for an edit through this Store, and within a second for another process's and for an expiry.
// If the database cannot be read, the last rules stay, with a problem. Idle, it only stats one file.
func (s *Store) Watch(ctx context.Context, follow func(*Snapshot)) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var last *Snapshot
	var tidyFailedAt time.Time
	for {
		snapshot, changed, untidy := s.poll()
		if snapshot != last {
			follow(snapshot)
		}
		last = snapshot
		if untidy && time.Since(tidyFailedAt) > mendEvery && s.tidy() != nil {
			tidyFailedAt = time.Now() // nothing depends on it, so it can wait for the disk
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-ticker.C:
		}
	}
}

// poll returns the current Snapshot, a channel that the next edit closes, and whether tidy has work.
func (s *Store) poll() (snapshot *Snapshot, changed <-chan struct{}, untidy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.refresh()
	problems := s.disk.problems()
	if err != nil {
		problems = append(problems, report.Problem{Code: "rules_unreadable", Subject: s.disk.path(mainFile),
			Message: "the last rules that could be read stay in force: " + err.Error()})
	}
	snapshot, now := s.current(problems), s.clock()
	untidy = len(s.toldLosses()) > 0 || slices.ContainsFunc(snapshot.stored, func(e *expiry) bool {
		return e.left(now) <= 0 || e.isBehind(now)
	})
	return snapshot, s.changed, untidy
}

// tidy stores what time has done: it removes expired tweaks and reported losses, and keeps
// the ends of the other tweaks true to a calendar that has moved.
func (s *Store) tidy() error {
	_, err := s.update("", func(d *draft) error {
		for _, id := range s.toldLosses() {
			d.remove(id)
		}
		var errs []error
		for _, r := range d.base.sorted(kindRule) {
			if state, err := r.ruleState(); err == nil && len(state.Local) > 0 {
				errs = append(errs, d.tidyRule(r.name))
			}
		}
		return errors.Join(errs...)
	})
	return err
}

func (d *draft) tidyRule(id string) error {
	e, err := d.editRule(id)
	if err != nil {
		return err
	}
	for s, tweak := range e.Local {
		if tweak.Expiry != nil && tweak.Expiry.isBehind(d.now) {
			e.Local[s] = value{Text: tweak.Text, Expiry: newExpiry(d.now, tweak.Expiry.left(d.now))}
		}
	}
	return e.save()
}
