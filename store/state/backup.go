package state

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"weir/engine/wire"
	"weir/store/durable"
	"weir/store/state/internal/kv"
)

// A backup is a run of frames: this text and the version; each record, with the entries of the
// outbox file that it lists, if any; and an empty frame, which shows that nothing was cut off.
const backupTitle = "weir state backup"

// Backup writes the state and the outbox as of the last commit. Commits go on meanwhile.
func (s *Store) Backup(w io.Writer) error {
	out := bufio.NewWriter(w)
	var frame, payload []byte
	write := func(payload []byte) error {
		frame = durable.AppendFrame(frame[:0], payload)
		_, err := out.Write(frame)
		return err
	}
	if err := write(wire.AppendUint(wire.AppendBytes(nil, backupTitle), kv.Version)); err != nil {
		return err
	}
	err := s.db.Snapshot(func(key, value []byte) error {
		payload = wire.AppendBytes(wire.AppendBytes(payload[:0], key), value)
		if b := filedBlock(key); b != nil {
			entries, _, err := b.readFile(s.dir)
			if kv.IsDamage(err) {
				return nil // delivered or dropped since
			} else if err != nil {
				return err
			}
			payload = append(payload, entries...)
		}
		return write(payload)
	})
	if err != nil {
		return err
	}
	return errors.Join(write(nil), out.Flush())
}

// filedBlock returns the block whose file a stored key lists, or nil.
func filedBlock(key []byte) *block {
	if len(key) != 1+blockKeySize || kv.Space(key[0]) != kv.Outbox || key[1] != tagBlock {
		return nil
	}
	return blockOf(key[1:])
}

// ErrExists is Restore's refusal of a folder that holds state already.
var ErrExists = kv.ErrExists

// Restore fills a data folder that holds no state yet from a backup. It leaves none if the backup is not whole.
func Restore(dir string, backup io.Reader) error {
	in := bufio.NewReader(backup)
	header, err := durable.ReadFrame(in)
	r := wire.NewReader(header)
	if err != nil || r.Text() != backupTitle {
		return errors.New("this is not a backup of weir's state")
	}
	if r.Uint() > kv.Version {
		return fmt.Errorf("backup: %w", ErrNewer)
	}
	return kv.Create(dir, durable.OS{}, func(put func(key, value []byte) error) error {
		for {
			payload, err := durable.ReadFrame(in)
			if err != nil {
				return fmt.Errorf("the backup is damaged or cut short: %w", err)
			}
			if len(payload) == 0 {
				return nil
			}
			if err := restoreRecord(dir, payload, put); err != nil {
				return err
			}
		}
	})
}

func restoreRecord(dir string, payload []byte, put func(key, value []byte) error) error {
	r := wire.NewReader(payload)
	key, value, entries := r.Bytes(), r.Bytes(), r.Rest()
	if r.Done() != nil || len(key) == 0 {
		return fmt.Errorf("backup: %w", wire.ErrMalformed)
	}
	if b := filedBlock(key); b != nil {
		if err := b.writeFile(durable.OS{}, dir, entries); err != nil {
			return err
		}
	}
	return put(key, value)
}
