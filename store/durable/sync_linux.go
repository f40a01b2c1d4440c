package durable

import (
	"errors"
	"io/fs"
	"syscall"
)

// Sync uses fdatasync, which does not wait for a journal write merely to record the file's time.
func (f osFile) Sync() error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}
