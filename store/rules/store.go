// Package rules keeps rule definitions, their settings and lists in SQLite, and compiles them for the engine.
// It owns the precedence between a definition, head office and a local tweak, the history of changes,
// and the spare copy from which a damaged database is restored.
package rules

import (
	"cmp"
	"errors"
	"log/slog"
	"sync"

	"weir/engine/rule"
)

// The errors that callers tell apart. Each is wrapped with its particulars.
var (
	// ErrNotFound is for a rule or list that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrConflict is for an edit whose IfVersion no longer holds.
	ErrConflict = errors.New("changed by someone else")
	// ErrCentral is for replacing or deleting what head office owns.
	ErrCentral = errors.New("managed centrally")
	// ErrInvalid is for an edit that is wrong in itself. Any error not listed here is the disk's.
	ErrInvalid = errors.New("invalid")
	// ErrNewer is for a database that a later version of weir wrote.
	ErrNewer = errors.New("written by a newer version of weir")
)

// invalid is a mistake that matches ErrInvalid and keeps its own words.
type invalid struct{ error }

func (invalid) Is(target error) bool { return target == ErrInvalid }
func (e invalid) Unwrap() error      { return e.error }

// Origin says where a definition, list or value came from.
type Origin string

// The origins. A definition or a list is Local or Central.
const (
	Default    Origin = "default"
	Definition Origin = "definition"
	Central    Origin = "central"
	Local      Origin = "local"
)

// Options configures a Store. The zero value is ready.
type Options struct {
	Limits rule.Limits
	Log    *slog.Logger
	// Clock gives the time; nil means the machine's.
	Clock func() Moment
}

// Store is the rules of one data folder. It is safe for concurrent use, and beside other processes.
// It holds no file open between calls.
type Store struct {
	limits rule.Limits
	clock  func() Moment

	mu       sync.Mutex
	disk     disk
	snapshot *Snapshot
	changed  chan struct{} // closed and replaced at each edit

	// lossMu is apart from mu so that Losses never waits for the disk.
	lossMu sync.Mutex
	losses []string
	told   map[string]bool // by the loss's name; true once Losses has returned it
}

// Open reads the rules in dir, and restores them from the spare copy if they are damaged.
// It succeeds on a full or read-only disk. The folder and the database are made by the first edit.
func Open(dir string, o Options) (*Store, error) {
	s := &Store{
		limits:  o.Limits,
		clock:   o.Clock,
		disk:    disk{dir: dir, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), now: newContents()},
		changed: make(chan struct{}),
		told:    map[string]bool{},
	}
	if s.clock == nil {
		s.clock = machineClock()
	}
	if err := s.refresh(); err != nil {
		return nil, err
	}
	return s, nil
}

// refresh catches up with other processes. The caller holds mu.
func (s *Store) refresh() error {
	before := s.disk.now
	err := s.disk.refresh()
	if s.disk.now != before {
		s.noteLosses()
	}
	return err
}

// Fresh reports whether no rule, setting or list was ever stored.
func (s *Store) Fresh() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.disk.now.changes == 0
}

// PasswordHash returns what SetPasswordHash stored, or "".
func (s *Store) PasswordHash() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refresh(); err != nil {
		return "", err
	}
	if r := s.disk.now.records[passwordID]; r != nil {
		return r.body, nil
	}
	return "", nil
}

// SetPasswordHash stores the hash of the page's password.
func (s *Store) SetPasswordHash(hash string) error {
	_, err := s.update("", func(d *draft) error {
		d.put(passwordID, hash)
		return nil
	})
	return err
}
