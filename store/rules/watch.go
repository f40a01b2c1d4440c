package rules

import (
	"context"
	"errors"
	"slices"
	"time"

	"weir/engine/report"
)

const pollEvery = 250 * time.Millisecond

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
