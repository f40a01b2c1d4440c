// Package durable writes files so that a power cut leaves the old contents or the new,
// and frames records so that damage is noticed. Its file operations sit behind FS,
// where package crashtest can fail them.
package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// TempSuffix ends the name of a file that Replace has not finished.
const TempSuffix = ".tmp"

// File is an open file. What is written is durable once Sync has returned.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	Sync() error
}

// FS is the operations that change a disk. A new, renamed or removed name is durable
// once SyncDir has returned for its folder.
type FS interface {
	// Open opens a file for reading and writing. It creates a missing one, for its owner alone.
	Open(path string) (File, error)
	// MkdirAll creates a folder, for its owner alone.
	MkdirAll(path string) error
	Rename(from, to string) error
	Remove(path string) error
	SyncDir(path string) error
}

// OS is the real disk.
type OS struct{}

type osFile struct{ *os.File }

// Open implements FS.
func (OS) Open(path string) (File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

// MkdirAll implements FS.
func (OS) MkdirAll(path string) error { return os.MkdirAll(path, 0o700) }

// Rename implements FS.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements FS.
func (OS) Remove(path string) error { return os.Remove(path) }

// SyncDir implements FS.
func (OS) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// MakeDir creates a folder that survives a power cut, unless it is there already.
func MakeDir(disk FS, path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	if err := disk.MkdirAll(path); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(filepath.Clean(path)))
}

// WriteFile is Replace for contents that are at hand.
func WriteFile(disk FS, path string, data []byte) error {
	return Replace(disk, path, func(f File) error {
		_, err := f.WriteAt(data, 0)
		return err
	})
}

// Replace has fill write an empty file, path plus TempSuffix, and then gives that file path's name.
// On nil the new contents are durable; otherwise path has the old contents or the new.
func Replace(disk FS, path string, fill func(File) error) error {
	temp := path + TempSuffix
	f, err := disk.Open(temp)
	if err != nil {
		return err
	}
	if err = errors.Join(fillAndSync(f, fill), f.Close()); err == nil {
		err = disk.Rename(temp, path)
	}
	if err != nil {
		_ = disk.Remove(temp) // only to give the space back: the next try starts by emptying it
		return err
	}
	return disk.SyncDir(filepath.Dir(path))
}

func fillAndSync(f File, fill func(File) error) error {
	if err := f.Truncate(0); err != nil {
		return err
	}
	if err := fill(f); err != nil {
		return err
	}
	return f.Sync()
}

// Space returns the bytes free to an ordinary user, and in all, on the disk that holds path.
func Space(path string) (free, total int64, err error) {
	var s syscall.Statfs_t
	if err := syscall.Statfs(path, &s); err != nil {
		return 0, 0, err
	}
	block := uint64(s.Bsize)
	return int64(s.Bavail * block), int64(s.Blocks * block), nil
}
