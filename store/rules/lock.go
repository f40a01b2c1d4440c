package rules

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"weir/store/durable"
)

const (
	lockPatience = 30 * time.Second
	lockRetry    = 5 * time.Millisecond
)

// locked runs do while no other process uses the files. SQLite's own locks are not enough,
// since an edit spans two databases and a repair renames them.
func (d *disk) locked(do func() error) error {
	var f *os.File
	err := durable.MakeDir(durable.OS{}, d.dir)
	if err == nil {
		f, err = os.OpenFile(d.path(lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	}
	if err != nil {
		// The disk is full or read-only. Reading must still work, and a write will fail by itself.
		return do()
	}
	defer f.Close()
	_ = d.giveToOwner(f.Name()) // fails on a read-only disk, where it does not matter
	for start := time.Now(); ; time.Sleep(lockRetry) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			return do()
		case !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR):
			return fmt.Errorf("lock %s: %w", f.Name(), err)
		case time.Since(start) > lockPatience:
			return fmt.Errorf("another weir command has held %s for %s; let it finish, or end it", f.Name(), lockPatience)
		}
	}
}

// giveToOwner hands a file that root made to the folder's owner. Otherwise `sudo weir rules`
// would leave files that the gateway's own user cannot read.
func (d *disk) giveToOwner(path string) error {
	folder, file := owner(d.dir), owner(path)
	if os.Geteuid() != 0 || folder == nil || file == nil || folder.Uid == file.Uid {
		return nil
	}
	return os.Lchown(path, int(folder.Uid), int(folder.Gid))
}

func owner(path string) *syscall.Stat_t {
	var s syscall.Stat_t
	if syscall.Stat(path, &s) != nil {
		return nil
	}
	return &s
}
