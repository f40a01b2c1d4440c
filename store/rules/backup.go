package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Backup writes a consistent copy of the database, with its history, to a new file.
func (s *Store) Backup(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way; name a file that does not exist", path)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refresh(); err != nil {
		return err
	}
	return s.disk.locked(func() error {
		return createDatabase(path, s.disk.now, s.disk.salvageHistory(), func() error { return nil })
	})
}

// Restore makes the rules, settings and lists those of a backup. The password and the history stay.
func (s *Store) Restore(path, by string) ([]Change, error) {
	backup, err := readDatabase(path, nil)
	if err != nil {
		return nil, err
	}
	return s.update(by, func(d *draft) error {
		for _, kind := range []string{kindList, kindRule} {
			for _, r := range d.base.sorted(kind) {
				if backup.records[r.recordID] == nil {
					d.restore(r.recordID, r, nil)
				}
			}
			for _, r := range backup.sorted(kind) {
				d.restore(r.recordID, d.base.records[r.recordID], r)
			}
		}
		return d.checkCount()
	})
}

func (d *draft) restore(id recordID, current, wanted *record) {
	change := Change{Origin: Local, Action: Replaced, Detail: "restored from a backup"}
	switch {
	case wanted == nil:
		change.Action = Deleted
		d.remove(id)
	case current == nil:
		change.Action = Added
		d.put(id, wanted.body)
	case current.body != wanted.body:
		d.put(id, wanted.body)
	default:
		return
	}
	if id.kind == kindList {
		change.List = id.name
	} else if change.Rule = id.name; current != nil {
		change.Old = current.body
	}
	d.note(change)
}
