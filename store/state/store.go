// Package state keeps what must survive a power cut: the engine's records, the inputs'
// positions and the outbox, all changed together in atomic commits.
package state

import (
	"cmp"
	"errors"
	"log/slog"
	"sync"
	"time"

	"weir/store/durable"
	"weir/store/state/internal/kv"
)

// DefaultOutboxBytes is the outbox's limit unless Options sets another.
const DefaultOutboxBytes = 256 << 20

const defaultLogBytes = 2 << 20

// The reasons for which Open refuses a folder, which it then leaves untouched.
var (
	ErrLocked = kv.ErrLocked
	ErrNewer  = kv.ErrNewer
)

// Options configures a Store. The zero value gives the defaults.
type Options struct {
	OutboxBytes int64
	Log         *slog.Logger
	// Disk and LogBytes, the least size at which the log is folded, are for tests that crash at every step.
	Disk     durable.FS
	LogBytes int64
}

// Store is an open data folder. Losses, Problems, Status and Backup may be called on
// any goroutine. The rest belong to one, the loop.
type Store struct {
	Options
	dir        string
	db         *kv.DB
	opened     time.Time
	blockBytes int

	unsent   bool     // Send was called since Commit
	now      moment   // of the first such Send
	unneeded []string // files to remove once the commit that unlists them is durable
	failing  bool
	closed   bool

	parking sync.Mutex

	mu          sync.Mutex
	queues      [kinds]queue
	followed    bool
	outboxBytes int64
	memoryBytes int64 // the part of outboxBytes that has no file
	losses      losses
}

// Open locks a data folder, creating it if need be, and recovers the last commit. It succeeds
// on damaged files, which Losses then describes, and on a full or read-only disk.
func Open(dir string, o Options) (*Store, error) {
	o.OutboxBytes = cmp.Or(o.OutboxBytes, DefaultOutboxBytes)
	o.LogBytes = cmp.Or(o.LogBytes, defaultLogBytes)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Disk == nil {
		o.Disk = durable.OS{}
	}
	s := &Store{Options: o, dir: dir, opened: time.Now(), blockBytes: int(min(o.OutboxBytes/32, maxBlockBytes))}
	var err error
	if s.db, err = kv.Open(dir, kv.Options{Disk: o.Disk, LogBytes: o.LogBytes, Lost: s.lost}); err != nil {
		return nil, err
	}
	if err := s.loadOutbox(); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	s.noteDisk(s.db.Status().WriteErr)
	return s, nil
}

// Load calls f with every record, ascending by key, and stops at its first error. The bytes are
// valid during the call. Load may be called once, before the first Commit.
func (s *Store) Load(f func(key, value []byte) error) error {
	defer s.db.Loaded()
	return s.db.Each(kv.State, f)
}

// Put sets a record in the open commit.
func (s *Store) Put(key, value []byte) { s.db.Put(kv.State, key, value) }

// Delete removes a record in the open commit.
func (s *Store) Delete(key []byte) { s.db.Delete(kv.State, key) }

// DeletePrefix removes, in the open commit, every record whose key begins with prefix.
func (s *Store) DeletePrefix(prefix []byte) { s.db.DeletePrefix(kv.State, prefix) }

// Commit makes the changes so far durable, all or none, with the outputs' progress, and writes
// nothing if there is nothing. If it fails, the changes are kept for the next Commit to try again.
// Either way the outputs now get what was sent.
func (s *Store) Commit() error {
	s.trim()
	err := s.db.Retry()
	if err == nil {
		s.saveOutbox()
		err = s.db.Commit()
	}
	s.release()
	s.removeFiles() // after a failure too: the space may be what is lacking
	s.noteDisk(err)
	return err
}

// Dirty reports whether Commit has anything to do, such as storing the outputs' progress or trying a failed disk again.
func (s *Store) Dirty() bool {
	for i := range s.queues {
		for _, r := range s.queues[i].readers {
			if r.cursor.Load() != r.saved {
				return true
			}
		}
	}
	return s.unsent || s.db.Dirty()
}

func (s *Store) noteDisk(err error) {
	switch {
	case err != nil && !s.failing:
		s.Log.Error("the state cannot be stored; alerts go on from memory", "error", err)
	case err == nil && s.failing:
		s.Log.Info("the state is being stored again")
	}
	s.failing = err != nil
}

// Settle waits for work in the background, so that a seeded test meets the same steps in each run.
func (s *Store) Settle() { s.db.Wait() }

// Close commits, writes a checkpoint and releases the folder. Stop the outputs first, or
// what they deliver afterwards is repeated at the next start.
func (s *Store) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	return errors.Join(s.Commit(), s.db.Close())
}
