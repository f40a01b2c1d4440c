// Package kv keeps sorted records through atomic commits. A commit is appended to one of two
// logs. When that log is full the other takes over, and in the background the logged commits
// and the last checkpoint are folded into a new checkpoint.
package kv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"weir/ingest/retry"
	"weir/store/durable"
)

const (
	checkpointName = "state.db"
	markName       = "state.mark"

	// partBytes is how much of a commit is gathered before it is streamed to the log.
	partBytes = 256 << 10
	// maxHeld bounds the changes that wait, coalesced, for a disk that cannot be written.
	maxHeld = 32 << 20
)

// Options are all required.
type Options struct {
	Disk durable.FS
	// LogBytes is the least size at which a log is folded, and the space reserved for it.
	LogBytes int64
	// Lost is told, on any goroutine, of damage and of changes that had to be dropped.
	Lost func(words string)
}

// Status is the condition of the files.
type Status struct {
	CheckpointBytes, LogBytes int64
	// Commits, Folds and Written, the bytes of both, count from Open.
	Commits, Folds, Written int64
	// WriteErr is why commits are not durable, and FoldErr why the log is not being folded.
	WriteErr, FoldErr error
}

// DB is the records of one folder. Status and Snapshot may be called on any goroutine; the rest belong to one.
type DB struct {
	Options
	dir     string
	store   uint64
	lock    *os.File
	damaged bool
	found   *view // what Open found, until Loaded

	pending  []byte // changes not yet in the log
	streamAt int    // the length of pending at which to deal with it
	pages    []byte
	logs     [2]logFile
	mark     durable.File // nil until prepare has succeeded
	active   int
	offset   int64  // of the next frame in the active log
	written  uint64 // the number of the last frame
	wroteAt  time.Time
	inCommit bool  // the last frame does not end its commit
	err      error // of the last write

	// reading is held while frames and the checkpoint are read or replaced.
	reading  sync.Mutex
	folded   uint64          // the last frame in the checkpoint; changed under mu too
	reported map[string]bool // damage that is known and not yet repaired
	folds    sync.WaitGroup
	reopen   atomic.Bool // a log could not be read back: the open file may have been deleted

	mu         sync.Mutex
	frames     []frame
	settled    uint64 // the last frame that is not part of the open commit
	free       int64  // on the disk, as of the last fold
	foldWanted bool
	folding    bool
	foldPause  retry.Backoff
	foldRetry  time.Time
	status     Status
}

func (db *DB) path(name string) string { return filepath.Join(db.dir, name) }

// Put sets a record in the open commit.
func (db *DB) Put(space Space, key, value []byte) { db.add(opPut, space, key, value) }

// Delete removes a record in the open commit.
func (db *DB) Delete(space Space, key []byte) { db.add(opDelete, space, key, nil) }

// DeletePrefix removes, in the open commit, every record whose key begins with prefix.
func (db *DB) DeletePrefix(space Space, prefix []byte) { db.add(opDeletePrefix, space, prefix, nil) }

func (db *DB) add(kind opKind, space Space, key, value []byte) {
	db.pending = appendOp(db.pending, kind, space, key, value)
	if len(db.pending) >= db.streamAt && db.flush(false) != nil {
		db.hold()
	}
}

// hold bounds the changes that the disk would not take.
func (db *DB) hold() {
	db.pending = coalesce(db.pending, func(Space) bool { return true })
	if len(db.pending) > maxHeld {
		db.pending = coalesce(db.pending, func(s Space) bool { return s != State })
		db.Lost(fmt.Sprintf("more than %d MiB of changes waited for a disk that cannot be written, and were dropped; "+
			"keys that do not change again will have older windows and alarms after the next restart", maxHeld>>20))
	}
	db.streamAt = max(2*len(db.pending), 4*partBytes)
}

// flush logs the pending changes, as the end of their commit if last. What it cannot log stays pending.
func (db *DB) flush(last bool) error {
	rest := db.pending
	var err error
	for more := true; more && err == nil; {
		n := partLength(rest)
		more = n < len(rest)
		if err = db.writeFrame(rest[:n], last && !more); err == nil {
			rest = rest[n:]
		}
	}
	if len(rest) < len(db.pending) {
		db.pending = append(db.pending[:0], rest...)
	}
	if err == nil {
		db.streamAt = partBytes
		if cap(db.pending) > 2*partBytes {
			db.pending, db.pages = nil, nil
		}
	}
	db.setError(err)
	return err
}

var errPartFull = errors.New("the part is full")

// partLength is how much of changes goes into one frame.
func partLength(changes []byte) (n int) {
	if len(changes) <= 2*partBytes {
		return len(changes)
	}
	_ = eachOp(changes, func(_ op, end int) error { // its only error is the one that stops it
		if n = end; n >= partBytes {
			return errPartFull
		}
		return nil
	})
	return n
}

// setError records how a write went. After a failure the files are opened anew, and the frame is
// written again in full: a failed sync leaves pages that look written and are not.
func (db *DB) setError(err error) {
	if err == nil && db.err == nil {
		return
	}
	if err != nil {
		_ = db.closeFiles() // err says more
	}
	db.err = err
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.status.WriteErr = err; err == nil {
		db.foldRetry = time.Time{} // the disk is back, so a fold need not wait either
	}
}

// Retry tries the disk again if the last write failed. It does not end the open commit.
func (db *DB) Retry() error {
	if db.err == nil {
		return nil
	}
	db.tend()
	return db.flush(false)
}

// Dirty reports whether Commit has anything to do.
func (db *DB) Dirty() bool { return db.uncommitted() || db.Status().FoldErr != nil }

func (db *DB) uncommitted() bool { return len(db.pending) > 0 || db.inCommit || db.err != nil }

// Commit makes the changes so far durable, all or none. If it fails they are part of the next commit.
func (db *DB) Commit() error {
	if db.uncommitted() {
		if err := db.flush(true); err != nil {
			return err
		}
	} else if db.Status().FoldErr == nil {
		return nil
	}
	db.tend()
	return nil
}

// Status returns the condition of the files.
func (db *DB) Status() Status {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.status
}

// Close folds the log and releases the folder. Changes since the last Commit are dropped.
func (db *DB) Close() error {
	db.release()
	db.Wait()
	var err error
	if db.mark != nil && db.worthFolding() {
		err = db.fold()
	}
	if db.mark != nil && db.Status().LogBytes == 0 {
		db.logs[0].shrink(db.LogBytes)
		db.logs[1].shrink(db.LogBytes)
	}
	err = errors.Join(err, db.closeFiles())
	if db.lock != nil {
		err = errors.Join(err, db.lock.Close())
		db.lock = nil
	}
	return err
}
