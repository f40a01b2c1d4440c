package kv

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"weir/store/durable"
)

const (
	// A fold rewrites the whole checkpoint, so a log first grows to logGrowth times its size,
	// within largeLog and that share of the free space.
	logGrowth = 8
	largeLog  = 64 << 20
	// At start and stop, a checkpoint above largeCheckpoint is not rewritten for the sake of a much smaller log.
	largeCheckpoint = 16 << 20
)

// foldAt is the size at which a log is full. The caller holds mu.
func (db *DB) foldAt() int64 {
	size := db.status.CheckpointBytes
	return max(db.LogBytes, min(logGrowth*size, largeLog, db.free/logGrowth), size)
}

// freeSpace is the room on the disk, or 0 if that is not known.
func (db *DB) freeSpace() int64 {
	free, _, _ := durable.Space(db.dir)
	return free
}

// checkRoom stops a log from growing without end while it cannot be folded.
func (db *DB) checkRoom() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.status.FoldErr != nil && db.offset > largeLog+db.foldAt() {
		return fmt.Errorf("the log is full, as no checkpoint can be written: %w", db.status.FoldErr)
	}
	return nil
}

func (db *DB) worthFolding() bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	logged, size := db.status.LogBytes, db.status.CheckpointBytes
	return db.foldWanted || logged > 0 && (size < largeCheckpoint || logged > size/logGrowth)
}

// tend changes logs when the active one is full and the other is free, and starts a fold when one is due.
func (db *DB) tend() {
	db.release()
	db.mu.Lock()
	defer db.mu.Unlock()
	other := 1 - db.active
	due := db.logs[other].last > db.folded
	if !due && db.err == nil {
		db.logs[other].shrink(db.foldAt())
		if db.offset >= db.foldAt() && !db.inCommit {
			db.active, db.offset, due = other, pageSize, len(db.frames) > 0
		}
	}
	failed := db.status.FoldErr != nil
	if db.folding || failed && time.Now().Before(db.foldRetry) {
		return
	}
	if failed || db.err == nil && (due || db.foldWanted) {
		db.folding = true
		db.folds.Go(func() { _ = db.fold() }) // Status has the error
	}
}

// Wait returns when no fold is running.
func (db *DB) Wait() { db.folds.Wait() }

// fold writes a checkpoint of every finished commit, which frees their frames.
func (db *DB) fold() error {
	db.reading.Lock()
	defer db.reading.Unlock()
	var size int64
	v, through, err := db.currentView()
	if err == nil {
		size, err = writeCheckpoint(db.Disk, db.path(checkpointName), db.store, through, v.each)
		v.close()
	}

	db.mu.Lock()
	defer db.mu.Unlock()
	db.folding, db.status.FoldErr, db.free = false, err, db.freeSpace()
	if err != nil {
		db.foldRetry = time.Now().Add(db.foldPause.Next())
		return err
	}
	db.foldPause.Reset()
	db.folded, db.foldWanted = through, false
	clear(db.reported)
	db.frames = slices.Clone(db.frames[len(v.frames):])
	db.status.CheckpointBytes, db.status.LogBytes = size, logBytes(db.frames)
	db.status.Written += size
	db.status.Folds++
	return nil
}

func logBytes(frames []frame) (total int64) {
	for _, f := range frames {
		total += pageEnd(int64(f.size))
	}
	return total
}

// currentView shows every finished commit, and reports any damage done since Open. The caller holds reading.
func (db *DB) currentView() (v *view, through uint64, err error) {
	db.mu.Lock()
	through = db.settled
	frames := db.frames[:sort.Search(len(db.frames), func(i int) bool { return db.frames[i].number > through })]
	db.mu.Unlock()

	c, err := inspectCheckpoint(db.path(checkpointName))
	if err != nil {
		return nil, 0, err
	}
	if c.number < db.folded && c.role != 0 {
		db.reportDamage(checkpointName, "was replaced by an older file while weir ran", true)
	} else if !c.sound && (!c.missing || db.folded > 0) {
		db.reportCheckpoint(c, !c.whole())
	}
	if v, err = db.openView(c, frames); err == nil && v.unreadable > 0 {
		db.reportGap(uint64(v.unreadable))
		db.reopen.Store(true)
	}
	return v, through, err
}

// Snapshot is a Records of the last commit. Commits go on meanwhile, but no fold does.
func (db *DB) Snapshot(put func(key, value []byte) error) error {
	db.reading.Lock()
	defer db.reading.Unlock()
	v, _, err := db.currentView()
	if err != nil {
		return err
	}
	defer v.close()
	return v.each(put)
}
