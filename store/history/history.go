// Package history owns what the page looks back on: each key's recent values, and the recent alerts.
//
// It holds about 8 MiB however many keys there are, and writes to flash within a daily allowance.
// Alarming never depends on it: damage to its file, or a failure to write it, loses only history.
package history

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"weir/engine"
	"weir/engine/alarm"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/store/durable"
)

// FileName is the history's file in the data folder.
const FileName = "history"

const tickEvery = 2 * time.Second

// Options are Open's settings. The zero value uses the real disk and logs nothing.
type Options struct {
	Log  *slog.Logger
	Disk durable.FS
}

// Store is the history. It is safe for concurrent use.
type Store struct {
	log  *slog.Logger
	file file // belongs to Run, and then to Close

	mu      sync.Mutex
	room    room
	alerts  alertLog
	changed bool // since Open
	dirty   bool // some series has unsaved points
	problem *report.Problem
}

// Open loads what can be read of the history in the data folder dir. If the file cannot be used,
// the store works from memory and Problems says why.
func Open(dir string, o Options) *Store {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	if o.Disk == nil {
		o.Disk = durable.OS{}
	}
	s := &Store{
		log:  o.Log,
		file: file{disk: o.Disk, path: filepath.Join(dir, FileName), credit: startingCredit},
		room: room{tables: map[source]*table{}},
	}
	s.report(s.load())
	return s
}

// Record keeps a window's result or a reading. It does no I/O.
func (s *Store) Record(r *engine.Result) {
	c := active
	if r.Firing || alarm.Breaches(r.Settings, r.Value) {
		c = breaching
	}
	s.mu.Lock()
	if kept := s.room.hold(sourceOf(r.Program), r.Key, c); kept != nil {
		s.room.add(kept, pointOf(&r.Sample))
		kept.unsaved = min(kept.unsaved+1, kept.len())
		s.changed, s.dirty = true, true
	}
	s.mu.Unlock()
}

func sourceOf(p *rule.Program) source { return source{p.ID, p.Shape} }

// Run saves what is new until ctx ends, so that a kill loses little.
func (s *Store) Run(ctx context.Context) {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.mu.Lock()
			s.room.now += tickEvery
			s.mu.Unlock()
			s.saveIfDue()
		}
	}
}

// Close saves the whole history. Run must have returned.
func (s *Store) Close() error {
	s.mu.Lock()
	changed := s.changed
	s.mu.Unlock()
	if !changed || s.file.foreign {
		return nil
	}
	return s.rewrite()
}

// Problems says why the history is not being saved, if it is not.
func (s *Store) Problems() []report.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problem == nil {
		return nil
	}
	return []report.Problem{*s.problem}
}

// report notes how the last use of the file went, and logs a change.
func (s *Store) report(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.problem = nil
		return
	}
	if s.problem == nil {
		s.log.Warn("history is not being saved", "error", err)
	}
	remedy := "check the disk's free space and health; alarms are not affected"
	if s.file.foreign {
		remedy = "run the weir that wrote it, or delete the file and restart; alarms are not affected"
	}
	s.problem = &report.Problem{
		Code: "history_not_saved", Subject: s.file.path, Remedy: remedy,
		Message: "charts and recent alerts will not outlast a restart: " + err.Error(),
	}
}
