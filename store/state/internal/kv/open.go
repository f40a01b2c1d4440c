package kv

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"time"

	"weir/ingest/retry"
	"weir/store/durable"
)

// ErrLocked means that another process has the folder open.
var ErrLocked = errors.New("in use by another weir; stop that one, or choose another data folder")

// Open locks the folder and finds the last commit. It succeeds on damaged files, and on
// a disk that cannot be written. If it fails, it has changed no file.
func Open(dir string, o Options) (*DB, error) {
	db := newDB(dir, o)
	err := db.lockDir()
	if err != nil && !cannotWrite(err) {
		return nil, err
	}
	if err := db.recover(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	db.setError(db.prepare())
	if db.err == nil {
		if db.foldWanted && !db.damaged {
			_ = db.fold() // the first checkpoint; Status has the error
		}
		db.reserve()
	}
	return db, nil
}

func newDB(dir string, o Options) *DB {
	db := &DB{
		Options: o, dir: dir, streamAt: partBytes, offset: pageSize,
		reported: map[string]bool{}, foldPause: retry.Backoff{Min: 250 * time.Millisecond, Max: 30 * time.Second},
	}
	for i, name := range []string{"state-a.log", "state-b.log"} {
		db.logs[i] = logFile{path: db.path(name), step: o.LogBytes / 8}
	}
	return db
}

// reserve gives the logs their space now, so that small commits cost little from the first one on.
func (db *DB) reserve() {
	for i := range db.logs {
		if l := &db.logs[i]; l.size < db.LogBytes && db.free > 4*db.LogBytes {
			l.reserve(db.LogBytes)
			_ = l.file.Sync() // a commit finds out if the disk is failing
		}
	}
}

func cannotWrite(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS)
}

// lockDir locks the folder itself, which needs no write.
func (db *DB) lockDir() error {
	if err := durable.MakeDir(db.Disk, db.dir); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	dir, err := os.Open(db.dir)
	if err != nil {
		return fmt.Errorf("open the data folder: %w", err)
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrLocked
		}
		return errors.Join(fmt.Errorf("data folder %s: %w", db.dir, err), dir.Close())
	}
	db.lock = dir
	return nil
}

// lockLate takes a folder that Open could not create, unless it has turned up with data in it.
func (db *DB) lockLate() error {
	if db.exists() {
		return fmt.Errorf("%s was not there when weir started, and now holds data; restart weir to use it", db.dir)
	}
	return db.lockDir()
}

func (db *DB) exists() bool {
	return slices.ContainsFunc([]string{db.path(checkpointName), db.logs[0].path, db.logs[1].path}, func(path string) bool {
		_, err := os.Stat(path)
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// recover reads all the files before it reports any, so that it touches none of a newer version.
func (db *DB) recover() error {
	c, err := inspectCheckpoint(db.path(checkpointName))
	a, errA := scanFile(db.logs[0].path)
	b, errB := scanFile(db.logs[1].path)
	marks, errMark := scanFile(db.path(markName))
	if err := cmp.Or(err, errA, errB, errMark); err != nil {
		return err
	}
	logs := [2][]span{a, b}
	db.store = cmp.Or(c.store, first(a).store, first(b).store, rand.Uint64()|1)
	db.folded = c.number
	frames := unfolded(logs, db.store, c)
	db.written = max(c.number, first(marks).number)
	db.resumeAfter(frames)
	if db.found, err = db.openView(c, frames); err != nil {
		return err
	}
	db.assess(c, logs, db.written-c.number-uint64(len(frames)-db.found.unreadable))
	db.frames, db.settled, db.free = frames, db.written, db.freeSpace()
	db.status.CheckpointBytes, db.status.LogBytes = c.size, logBytes(frames)
	db.damaged = len(db.reported) > 0
	db.foldWanted = db.damaged || c.missing && len(frames) == 0
	return nil
}

// resumeAfter places the next frame where it overwrites none of frames.
// After the loss of a checkpoint, those of an earlier turn are among them, beyond the newest.
func (db *DB) resumeAfter(frames []frame) {
	ends := [2]int64{pageSize, pageSize}
	for _, f := range frames {
		db.active, db.logs[f.log].last, db.written = f.log, f.number, max(db.written, f.number)
		ends[f.log] = max(ends[f.log], pageEnd(f.offset+int64(f.size)))
	}
	db.offset = ends[db.active]
}

func first(spans []span) span {
	if len(spans) == 0 {
		return span{}
	}
	return spans[0]
}

// unfolded picks the frames that follow the checkpoint out of all that the logs hold from earlier turns.
func unfolded(logs [2][]span, store uint64, c *checkpoint) []frame {
	var frames []frame
	for i, spans := range logs {
		for _, s := range spans {
			if s.role == roleChanges && s.store == store && s.number > c.number {
				frames = append(frames, frame{span: s, log: i})
			}
		}
	}
	slices.SortFunc(frames, func(a, b frame) int { return cmp.Compare(a.number, b.number) })
	frames = slices.CompactFunc(frames, func(a, b frame) bool { return a.number == b.number })
	for i := len(frames) - 1; i >= 0; i-- {
		f := &frames[i]
		if i == len(frames)-1 {
			f.abandoned = f.flags&flagLast == 0
			continue
		}
		next := frames[i+1]
		if next.number == f.number+1 {
			f.abandoned = f.flags&flagLast == 0 && (next.flags&flagFirst != 0 || next.abandoned)
		} else if c.role == 0 {
			// With no checkpoint to go by, frames before a gap may be of any age, and would bring back deleted records.
			return frames[i+1:]
		}
	}
	return frames
}

// Damaged reports whether Open found damage.
func (db *DB) Damaged() bool { return db.damaged }

// Each calls f with each record of a space, ascending by key. The bytes are valid during the call.
// It is for the start, before Loaded and the first Commit.
func (db *DB) Each(space Space, f func(key, value []byte) error) error {
	if db.found == nil {
		return errors.New("the stored state can be loaded only once, before the first commit")
	}
	return db.found.eachIn(space, f)
}

// Loaded ends the start, and folds what the last run left in the logs. Damage is repaired only
// after the next commit, which holds its report: a crash before then must not hide it.
func (db *DB) Loaded() {
	db.release()
	if !db.damaged && db.worthFolding() {
		db.mu.Lock()
		db.foldWanted = true
		db.mu.Unlock()
		db.tend()
	}
}

func (db *DB) release() {
	if db.found != nil {
		db.found.close()
		db.found = nil
	}
}

// ErrExists is Create's refusal of a folder that is not new.
var ErrExists = errors.New("holds state already")

// Create fills a folder that holds no state yet with records.
func Create(dir string, disk durable.FS, records Records) (err error) {
	db := newDB(dir, Options{Disk: disk, LogBytes: pageSize})
	if err := db.lockDir(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if db.exists() {
		return fmt.Errorf("%s: %w", dir, ErrExists)
	}
	// The number 1 stands for the commits behind the records, so that losing this checkpoint leaves a gap.
	db.store = rand.Uint64() | 1
	if _, err := writeCheckpoint(disk, db.path(checkpointName), db.store, 1, records); err != nil {
		return err
	}
	if err := db.prepare(); err != nil {
		return err
	}
	return db.mark.Truncate(0)
}
