// Package backup owns the backup file: a zip archive of the state and of the rules' database,
// each in its own versioned format.
package backup

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"weir/store/rules"
	"weir/store/state"
)

const (
	stateEntry = "state"
	rulesEntry = "rules.db"
)

// Write writes a backup. The gateway may run meanwhile.
func Write(w io.Writer, s *state.Store, r *rules.Store) error {
	archive := zip.NewWriter(w)
	entry, err := archive.Create(stateEntry)
	if err != nil {
		return err
	}
	if err := s.Backup(entry); err != nil {
		return fmt.Errorf("backing up the state: %w", err)
	}
	err = inScratchFolder(func(dir string) error {
		if err := r.Backup(filepath.Join(dir, rulesEntry)); err != nil {
			return err
		}
		return archive.AddFS(os.DirFS(dir))
	})
	if err != nil {
		return fmt.Errorf("backing up the rules: %w", err)
	}
	return archive.Close()
}

// File is an open backup.
type File struct{ *zip.ReadCloser }

// Open opens the backup at path.
func Open(path string) (File, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		err = fmt.Errorf("%s is not a whole backup; make one with weir backup", path)
	}
	return File{archive}, err
}

// RestoreRules makes the store's rules, settings and lists those of the backup.
func (f File) RestoreRules(r *rules.Store, by string) (changes []rules.Change, err error) {
	database, err := fs.ReadFile(f, rulesEntry)
	if err != nil {
		return nil, fmt.Errorf("the backup's rules: %w", err)
	}
	err = inScratchFolder(func(dir string) error {
		path := filepath.Join(dir, rulesEntry)
		if err := os.WriteFile(path, database, 0o600); err != nil {
			return err
		}
		changes, err = r.Restore(path, by)
		return err
	})
	return changes, err
}

// RestoreState fills a data folder that holds no state yet.
func (f File) RestoreState(dir string) error {
	entry, err := f.Open(stateEntry)
	if err != nil {
		return fmt.Errorf("the backup's state: %w", err)
	}
	return errors.Join(state.Restore(dir, entry), entry.Close())
}

func inScratchFolder(f func(dir string) error) error {
	dir, err := os.MkdirTemp("", "weir-backup-")
	if err != nil {
		return err
	}
	return errors.Join(f(dir), os.RemoveAll(dir))
}
