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

	buffer, unpacked []byte
	unpackedFrom     *frame
}

func (db *DB) openView(c *checkpoint, frames []frame) (*view, error) {
	v := &view{checkpoint: c, frames: frames, changes: newIndex()}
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
			body, err = f.read(v.logs[f.log], &v.buffer)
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

// value reads a change's value back from the log. It is valid until the next call.
func (v *view) value(c change) (value []byte, err error) {
	f, start := &v.frames[c.end>>32], int(uint32(c.end))-c.size
	if f.flags&flagPacked == 0 {
		v.buffer = slices.Grow(v.buffer[:0], c.size)[:c.size]
		_, err = v.logs[f.log].ReadAt(v.buffer, f.offset+bodyOffset+int64(start))
		return v.buffer, err
	}
	if v.unpackedFrom != f {
		body, err := f.read(v.logs[f.log], &v.buffer)
		if err != nil {
			return nil, err
		}
		v.unpacked, v.unpackedFrom = body, f
	}
	return v.unpacked[start:][:c.size], nil
}

// each is a Records.
func (v *view) each(put func(key, value []byte) error) error {
	w := walk{index: v.changes}
	var key []byte
	// catchUp passes on the log's records up to limit, and says whether the log has the last word on limit itself.
	catchUp := func(limit []byte) (replaced bool, err error) {
		for c, ok := w.step(limit); ok; c, ok = w.step(limit) {
			replaced = bytes.Equal(c.key, limit)
			if c.kind != opPut {
				continue
			}
			value, err := v.value(c)
			if err != nil {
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
