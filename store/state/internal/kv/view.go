package kv

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
)

// view is a checkpoint with the frames logged since laid over it.
// The files behind it must stay as they are while it is in use.
type view struct {
	checkpoint *checkpoint
	frames     []frame
	// changes has positions made of the frame's place in frames, in the upper half, and an offset in its body.
	changes *index
	logs    [2]*os.File
	// unreadable counts the frames that were sound once, and no longer are.
	unreadable int
}

func (db *DB) openView(c *checkpoint, frames []frame) (*view, error) {
	v := &view{checkpoint: c, frames: frames, changes: newIndex()}
	var buffer []byte
	for i, f := range frames {
		if f.abandoned {
			continue
		}
		var err error
		if v.logs[f.log] == nil {
			v.logs[f.log], err = os.Open(db.logs[f.log].path)
		}
		var body []byte
		if err == nil {
			body, err = f.read(v.logs[f.log], &buffer)
		}
		if err == nil {
			err = v.changes.add(body, uint64(i)<<32)
		}
		if IsDamage(err) {
			v.unreadable++
		} else if err != nil {
			v.close()
			return nil, fmt.Errorf("read the log: %w", err)
		}
	}
	v.changes.sort()
	return v, nil
}

func (v *view) close() {
	v.changes.free()
	for _, file := range v.logs {
		if file != nil {
			file.Close()
		}
	}
}

// each is a Records.
func (v *view) each(put func(key, value []byte) error) error {
	w := walk{index: v.changes}
	var key, value []byte
	// catchUp passes on the log's records up to limit, and says whether the log has the last word on limit itself.
	catchUp := func(limit []byte) (replaced bool, err error) {
		for c, ok := w.step(limit); ok; c, ok = w.step(limit) {
			replaced = bytes.Equal(c.key, limit)
			if c.kind != opPut {
				continue
			}
			f := v.frames[c.end>>32]
			value = slices.Grow(value[:0], c.size)[:c.size]
			if _, err := v.logs[f.log].ReadAt(value, f.offset+bodyOffset+int64(uint32(c.end))-int64(c.size)); err != nil {
				return false, err
			}
			key = append(key[:0], c.key...) // the index's own memory stays in this package
			if err := put(key, value); err != nil {
				return false, err
			}
		}
		return replaced, nil
	}
	err := v.checkpoint.each(func(o op, _ int) error {
		if replaced, err := catchUp(o.key); err != nil || replaced || w.deletedAt(o.key) != 0 {
			return err
		}
		return put(o.key, o.value)
	})
	if err == nil {
		_, err = catchUp(nil)
	}
	return err
}

var errPastSpace = errors.New("past the space")

// eachIn calls f with the records of one space, under their own keys.
func (v *view) eachIn(space Space, f func(key, value []byte) error) error {
	err := v.each(func(key, value []byte) error {
		switch {
		case Space(key[0]) < space:
			return nil
		case Space(key[0]) > space:
			return errPastSpace
		}
		return f(key[1:], value)
	})
	if errors.Is(err, errPastSpace) {
		return nil
	}
	return err
}
