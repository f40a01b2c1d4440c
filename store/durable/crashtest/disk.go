// Package crashtest is a disk for tests that can fail, stop at any step, and lose power.
// It works on real files, so that code may read them by any means, and remembers what was synced.
package crashtest

import (
	"errors"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"weir/store/durable"
)

const sector = 512

// ErrCrashed is what every step returns from the chosen one on.
var ErrCrashed = errors.New("the machine has crashed")

// Disk is a durable.FS. A step is any call on it, or any write, truncation or sync of its files.
type Disk struct {
	// SkipSync, if set, names the files and folders whose syncs do nothing. It shows that a test can fail.
	SkipSync func(path string) bool

	mu      sync.Mutex
	random  *rand.Rand
	steps   int
	crashAt int
	err     error
	// names is what the running program sees, and stable what each folder's last sync saw. nil is no file.
	names, stable map[string]*contents
}

type contents struct{ synced []byte }

// New returns a disk whose power cuts follow from seed.
func New(seed uint64) *Disk {
	return &Disk{random: rand.New(rand.NewPCG(seed, 0)), names: map[string]*contents{}, stable: map[string]*contents{}}
}

// Steps counts the steps so far.
func (d *Disk) Steps() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.steps
}

// CrashAfter lets n more steps succeed. Close the program under test, then call Restart or PowerCut.
func (d *Disk) CrashAfter(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.crashAt = d.steps + n + 1
}

// Crashed reports whether a step has failed with ErrCrashed.
func (d *Disk) Crashed() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return errors.Is(d.err, ErrCrashed)
}

// Fail makes every step return err, until it is called with nil.
func (d *Disk) Fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err, d.crashAt = err, 0
}

// Restart follows a crash of the process alone: all that it wrote is there, but no more durable than before.
func (d *Disk) Restart() { d.Fail(nil) }

// PowerCut follows a crash of the machine. Each name and sector not yet synced has its old
// contents or its new, or a sector may hold noise. No file may be open.
func (d *Disk) PowerCut() error {
	d.Restart()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(d.names)) {
		var err error
		switch file := []*contents{d.names[path], d.stable[path]}[d.random.IntN(2)]; file {
		case nil:
			err = os.RemoveAll(path)
		case d.names[path]:
			var written []byte
			if written, err = os.ReadFile(path); err == nil {
				err = os.WriteFile(path, d.tear(file.synced, written), 0o600)
			}
		default:
			err = os.WriteFile(path, file.synced, 0o600)
		}
		if err != nil {
			return err
		}
	}
	clear(d.names)
	clear(d.stable)
	return nil
}

func (d *Disk) tear(synced, written []byte) []byte {
	kept := make([]byte, []int{len(synced), len(written)}[d.random.IntN(2)])
	copy(kept, synced)
	survival := []float64{0, 0.5, 0.9, 1}[d.random.IntN(4)]
	for at := 0; at < min(len(kept), len(written)); at += sector {
		end := min(at+sector, len(kept), len(written))
		switch {
		case string(kept[at:end]) == string(written[at:end]):
		case d.random.Float64() < survival:
			copy(kept[at:end], written[at:end])
		case d.random.IntN(4) == 0:
			for i := at; i < end; i++ {
				kept[i] = byte(d.random.Uint32())
			}
		}
	}
	return kept
}

// step does one thing to paths, unless the disk is failing.
func (d *Disk) step(do func() error, paths ...string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.steps++; d.steps == d.crashAt {
		d.err = ErrCrashed
	}
	if d.err != nil {
		return d.err
	}
	for _, path := range paths {
		// What was there before this disk first met it is durable.
		if _, known := d.names[path]; !known {
			d.names[path] = nil
			if data, err := os.ReadFile(path); err == nil {
				d.names[path] = &contents{data}
			}
			d.stable[path] = d.names[path]
		}
	}
	return do()
}

func (d *Disk) skips(path string) bool { return d.SkipSync != nil && d.SkipSync(path) }

// Open implements durable.FS.
func (d *Disk) Open(path string) (durable.File, error) {
	f := &file{disk: d, path: path}
	err := d.step(func() (err error) {
		if f.File, err = (durable.OS{}).Open(path); err == nil && d.names[path] == nil {
			d.names[path] = &contents{}
		}
		f.contents = d.names[path]
		return err
	}, path)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// MkdirAll implements durable.FS. Folders survive every power cut.
func (d *Disk) MkdirAll(path string) error {
	return d.step(func() error { return durable.OS{}.MkdirAll(path) })
}

// Rename implements durable.FS.
func (d *Disk) Rename(from, to string) error {
	return d.step(func() error {
		err := os.Rename(from, to)
		if err == nil {
			d.names[from], d.names[to] = nil, d.names[from]
		}
		return err
	}, from, to)
}

// Remove implements durable.FS.
func (d *Disk) Remove(path string) error {
	return d.step(func() error {
		d.names[path] = nil
		return os.Remove(path)
	}, path)
}

// SyncDir implements durable.FS.
func (d *Disk) SyncDir(dir string) error {
	return d.step(func() error {
		for path, file := range d.names {
			if filepath.Dir(path) == filepath.Clean(dir) && !d.skips(dir) {
				d.stable[path] = file
			}
		}
		return nil
	})
}

type file struct {
	durable.File
	disk     *Disk
	path     string
	contents *contents
}

func (f *file) WriteAt(data []byte, offset int64) (n int, err error) {
	err = f.disk.step(func() (err error) {
		n, err = f.File.WriteAt(data, offset)
		return err
	})
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.disk.step(func() error { return f.File.Truncate(size) })
}

func (f *file) Sync() error {
	return f.disk.step(func() (err error) {
		if !f.disk.skips(f.path) {
			f.contents.synced, err = io.ReadAll(io.NewSectionReader(f.File, 0, math.MaxInt64))
		}
		return err
	})
}
