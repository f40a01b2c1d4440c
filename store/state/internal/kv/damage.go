package kv

import (
	"fmt"
	"io"
	"path/filepath"
	"strconv"

	"weir/store/durable"
)

// copiesKept bounds the copies of each damaged file.
const copiesKept = 3

// assess reports what Open found wrong. gap is the number of frames that are in neither the checkpoint nor a log.
func (db *DB) assess(c *checkpoint, logs [2][]span, gap uint64) {
	if !c.sound && (!c.missing || gap > 0) {
		// If nothing of it can be read, the logs may still reach back to the first commit.
		db.reportCheckpoint(c, !c.whole() && (c.role != 0 || gap > 0 || db.written == 0))
	}
	if gap > 0 && c.role != 0 {
		db.reportGap(gap)
		return
	}
	for i, spans := range logs {
		// The logs are created before the first checkpoint.
		if header := first(spans); !c.missing && (header.role != roleHeader || header.store != db.store) {
			db.reportDamage(filepath.Base(db.logs[i].path), "was missing or damaged; commits in the last minute before a power cut may have gone with it", false)
		}
	}
}

func (db *DB) reportCheckpoint(c *checkpoint, lost bool) {
	switch {
	case !lost:
		db.reportDamage(checkpointName, "was damaged, but every record was recovered", false)
	case c.missing:
		db.reportDamage(checkpointName, "was missing", true)
	case len(c.salvaged) == 0:
		db.reportDamage(checkpointName, "was damaged beyond repair", true)
	default:
		db.reportDamage(checkpointName, "was damaged, and only part of it was recovered", true)
	}
}

func (db *DB) reportGap(frames uint64) {
	db.reportOnce("log", fmt.Sprintf("the state's log was damaged: up to %d commits could not be read; %s", frames, lostWords),
		db.logs[0].path, db.logs[1].path)
}

const lostWords = "open windows, active alarms, input positions and unsent alerts may be lost or out of date"

func (db *DB) reportDamage(name, what string, lost bool) {
	words := name + " " + what
	if lost {
		words += "; " + lostWords
	}
	db.reportOnce(name, words, db.path(name))
}

// reportOnce sets files aside and tells of it, once until a fold has repaired them.
func (db *DB) reportOnce(subject, words string, paths ...string) {
	if db.reported[subject] {
		return
	}
	db.reported[subject] = true
	for _, path := range paths {
		if kept, ok := SetAside(db.Disk, path, path); ok {
			words += "; a copy is kept as " + filepath.Base(kept)
		}
	}
	db.Lost(words)
}

// SetAside copies a damaged file to name.damaged-1, if there is room to spare, and keeps a few earlier copies.
// The file itself stays, since what can be saved is still read from it.
func SetAside(disk durable.FS, path, name string) (kept string, ok bool) {
	file, size, err := openSized(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	if free, _, err := durable.Space(filepath.Dir(name)); err != nil || free < 4*size {
		return "", false
	}
	numbered := func(n int) string { return name + ".damaged-" + strconv.Itoa(n) }
	for n := copiesKept - 1; n > 0; n-- {
		_ = disk.Rename(numbered(n), numbered(n+1)) // there may be no such copy
	}
	return numbered(1), nil == durable.Replace(disk, numbered(1), func(aside durable.File) error {
		_, err := io.Copy(io.NewOffsetWriter(aside, 0), file)
		return err
	})
}
