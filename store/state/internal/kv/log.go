package kv

import (
	"bytes"
	"errors"
	"os"
	"time"

	"github.com/klauspost/compress/s2"

	"weir/store/durable"
)

const (
	// pageSize aligns frames, so that no write touches a page that holds an earlier commit.
	pageSize = 4096
	// maxPacked bounds what is compressed, since a fold may unpack a whole frame to read one value.
	maxPacked = 16 << 10
)

// frame is a commit, or part of one, that the checkpoint does not hold yet.
type frame struct {
	span
	log int
	// abandoned marks part of a commit that a crash left unfinished.
	abandoned bool
}

// logFile is one of the two logs. It is overwritten from its start each time its turn comes:
// a write that allocates no block and changes no size needs no write to the filesystem's journal.
type logFile struct {
	path string
	step int64        // by which it grows
	file durable.File // nil while closed
	size int64
	last uint64 // the number of its newest frame
}

func pageEnd(offset int64) int64 { return (offset + pageSize - 1) &^ (pageSize - 1) }

// open makes sure of the header, and that all that the file appears to hold is on the disk:
// after a kill, its last frame may be in the page cache alone.
func (l *logFile) open(disk durable.FS, store uint64) (err error) {
	if l.file, err = disk.Open(l.path); err != nil {
		return err
	}
	header, found := make([]byte, pageSize), make([]byte, pageSize)
	stamp{role: roleHeader, store: store}.appendFrame(header[:0], nil)
	if _, err := l.file.ReadAt(found, 0); err != nil || !bytes.Equal(found, header) {
		if _, err := l.file.WriteAt(header, 0); err != nil {
			return err
		}
	}
	info, err := os.Stat(l.path)
	if err != nil {
		return err
	}
	l.size = info.Size()
	return l.file.Sync()
}

func (l *logFile) close() error {
	if l.file == nil {
		return nil
	}
	file := l.file
	l.file = nil
	return file.Close()
}

// reserve fills the file with zeros up to size, or as far as the disk allows: frames
// can do without. It writes page by page, or the kernel would cache it in larger units.
func (l *logFile) reserve(size int64) {
	for zeros := make([]byte, pageSize); l.size < size; {
		end := pageEnd(l.size + 1)
		if _, err := l.file.WriteAt(zeros[:end-l.size], l.size); err != nil {
			return
		}
		l.size = end
	}
}

// shrink gives back the space that a burst took. The log must hold no frame that is still needed.
func (l *logFile) shrink(size int64) {
	if l.size > 2*size+l.step && l.file.Truncate(size) == nil {
		l.size = size
	}
}

// write makes pages durable at offset.
func (l *logFile) write(pages []byte, offset int64) error {
	end := offset + int64(len(pages))
	if _, err := l.file.WriteAt(pages, offset); err != nil {
		return err
	}
	if end > l.size {
		if l.size = end; int64(len(pages)) < l.step/4 {
			l.reserve(end + l.step)
		}
	}
	return l.file.Sync()
}

// prepare opens the files for writing, unless they are open.
func (db *DB) prepare() error {
	if db.reopen.Swap(false) {
		_ = db.closeFiles() // all that they hold is synced
	}
	if db.mark != nil {
		return nil
	}
	if db.lock == nil {
		if err := db.lockLate(); err != nil {
			return err
		}
	}
	for i := range db.logs {
		if err := db.logs[i].open(db.Disk, db.store); err != nil {
			return err
		}
	}
	if err := db.Disk.SyncDir(db.dir); err != nil {
		return err
	}
	mark, err := db.Disk.Open(db.path(markName))
	if err == nil {
		db.mark = mark
	}
	return err
}

func (db *DB) closeFiles() error {
	err := errors.Join(db.logs[0].close(), db.logs[1].close())
	if db.mark != nil {
		err = errors.Join(err, db.mark.Close())
		db.mark = nil
	}
	return err
}

// pack compresses changes, or returns nil if that is not worth while. It is for the unhurried commits
// of a gateway's daily life, where a page saved is much of the wear. Under load the time matters more.
func (db *DB) pack(changes []byte) []byte {
	before := db.wroteAt
	db.wroteAt = time.Now()
	size := pageEnd(int64(bodyOffset + len(changes)))
	if size == pageSize || size > maxPacked || db.wroteAt.Sub(before) < time.Second {
		return nil
	}
	if packed := s2.EncodeBetter(nil, changes); pageEnd(int64(bodyOffset+len(packed))) < size {
		return packed
	}
	return nil
}

// writeFrame logs changes as the next frame. A frame is written only once the one before it is
// durable, so a gap in the numbers is damage, and a bad frame with none after it is a torn write.
func (db *DB) writeFrame(changes []byte, last bool) error {
	if err := db.prepare(); err != nil {
		return err
	}
	s := stamp{role: roleChanges, store: db.store, number: db.written + 1}
	if !db.inCommit {
		if err := db.checkRoom(); err != nil {
			return err
		}
		s.flags |= flagFirst
	}
	if last {
		s.flags |= flagLast
	}
	if packed := db.pack(changes); packed != nil {
		changes, s.flags = packed, s.flags|flagPacked
	}
	db.pages = s.appendFrame(db.pages[:0], changes)
	size := len(db.pages)
	db.pages = append(db.pages, make([]byte, int(pageEnd(int64(size)))-size)...)
	if err := db.logs[db.active].write(db.pages, db.offset); err != nil {
		return err
	}

	db.mu.Lock()
	db.frames = append(db.frames, frame{span: span{s, db.offset, size}, log: db.active})
	db.status.LogBytes += int64(len(db.pages))
	db.status.Written += int64(len(db.pages))
	if last {
		db.settled = s.number
		db.status.Commits++
	}
	db.mu.Unlock()
	db.written, db.logs[db.active].last, db.inCommit = s.number, s.number, !last
	db.offset += int64(len(db.pages))

	// The mark is never synced, and may be behind. It shows up damage to the log's end, which looks like a torn write.
	db.pages = stamp{role: roleMark, store: db.store, number: s.number}.appendFrame(db.pages[:0], nil)
	_, _ = db.mark.WriteAt(db.pages, 0)
	return nil
}
