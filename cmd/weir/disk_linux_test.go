package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"weir/ingest/servertest"
)

const (
	pageBytes = 4096
	cardBytes = 32 << 20
)

// card stands for a gateway's SD card: ext4 in an image file, on a loop device. The image holds
// what has reached the device, and nothing that is only in the file system's page cache.
type card struct {
	t *testing.T
	// Dir is where it is mounted.
	Dir string

	images  string
	image   string
	mounted bool
}

// newCard makes and mounts an empty card, or skips the test where that is not allowed.
func newCard(t *testing.T) *card {
	t.Helper()
	mkfs := servertest.Need(t, "mkfs.ext4")
	c := &card{t: t, Dir: t.TempDir(), images: t.TempDir()}
	c.burn(make([]byte, cardBytes))
	servertest.Must(t, system(mkfs, "-q", "-b", "4096", "-m", "0", "-E", "lazy_itable_init=0,lazy_journal_init=0", c.image))
	if err := c.mount(); err != nil {
		t.Skipf("skipped: this needs root and a loop device: %v", err)
	}
	t.Cleanup(c.unmount)
	return c
}

// siteOnCard is a site, as yet without rules, whose data folder is on a card of its own.
func siteOnCard(t *testing.T, config string) (*site, *card) {
	t.Helper()
	c := newCard(t)
	s := newSite(t, "", "")
	s.Data = filepath.Join(c.Dir, "data")
	s.Configure(config)
	return s, c
}

func system(program string, args ...string) error {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %v: %w: %s", program, args, err, out)
	}
	return nil
}

// mount takes a free loop device, which the kernel releases when the card is unmounted.
func (c *card) mount() error {
	err := system("mount", "-t", "ext4", "-o", "loop,errors=remount-ro", c.image, c.Dir)
	c.mounted = err == nil
	return err
}

func (c *card) unmount() {
	if c.mounted {
		c.mounted = false
		// Detaching works even if a failed test has left a file open.
		servertest.Must(c.t, syscall.Unmount(c.Dir, syscall.MNT_DETACH))
	}
}

// burn puts content in a new sparse image file.
func (c *card) burn(content []byte) {
	c.t.Helper()
	file, err := os.CreateTemp(c.images, "card")
	servertest.Must(c.t, err)
	servertest.Must(c.t, file.Truncate(cardBytes))
	const chunk = 16 * pageBytes
	zeros := make([]byte, chunk)
	for at := 0; at < len(content); at += chunk {
		if part := content[at : at+chunk]; !bytes.Equal(part, zeros) {
			_, err := file.WriteAt(part, int64(at))
			servertest.Must(c.t, err)
		}
	}
	servertest.Must(c.t, file.Close())
	c.image = file.Name()
}

// device is the loop device's folder in sysfs.
func (c *card) device() string {
	c.t.Helper()
	var stat unix.Stat_t
	servertest.Must(c.t, unix.Stat(c.Dir, &stat))
	path, err := filepath.EvalSymlinks(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
	servertest.Must(c.t, err)
	return path
}

// Written is the device's own count of the bytes written to it, and whether it is at rest.
func (c *card) Written() (written int64, resting bool) {
	c.t.Helper()
	const sectorsWritten, inFlight, sectorBytes = 6, 8, 512
	text, err := os.ReadFile(filepath.Join(c.device(), "stat"))
	servertest.Must(c.t, err)
	fields := strings.Fields(string(text))
	sectors, err := strconv.ParseInt(fields[sectorsWritten], 10, 64)
	servertest.Must(c.t, err)
	return sectors * sectorBytes, fields[inFlight] == "0"
}

// Snapshot is what a power cut would leave now. A copy that a write overlapped is taken again.
func (c *card) Snapshot() (content []byte) {
	c.t.Helper()
	servertest.Eventually(c.t, "a copy of the card at rest", func() bool {
		before, _ := c.Written()
		var err error
		content, err = os.ReadFile(c.image)
		servertest.Must(c.t, err)
		after, resting := c.Written()
		return resting && after == before
	})
	return content
}

// Boot throws the mounted card away with its page cache, and mounts a snapshot in its place.
func (c *card) Boot(snapshot []byte) {
	c.t.Helper()
	c.unmount()
	servertest.Must(c.t, os.Remove(c.image))
	c.burn(snapshot)
	servertest.Must(c.t, c.mount())
}

// Fill takes all the free space, until Free.
func (c *card) Fill() {
	c.t.Helper()
	file, err := os.OpenFile(filepath.Join(c.Dir, "filler"), os.O_CREATE|os.O_WRONLY, 0o600)
	servertest.Must(c.t, err)
	defer file.Close()
	c.Flushed() // blocks that were freed lately become free only now
	if err := unix.Fallocate(int(file.Fd()), 0, 0, cardBytes); !errors.Is(err, syscall.ENOSPC) {
		c.t.Fatalf("filling the card: %v", err)
	}
}

func (c *card) Free() {
	c.t.Helper()
	servertest.Must(c.t, os.Remove(filepath.Join(c.Dir, "filler")))
}

// Remount makes the card "ro" or "rw". The first needs that no file is open for writing.
func (c *card) Remount(mode string) {
	c.t.Helper()
	servertest.Must(c.t, system("mount", "-o", "remount,"+mode, c.Dir))
}

// Flushed writes out the page cache, and returns the count of Written.
func (c *card) Flushed() int64 {
	c.t.Helper()
	dir, err := os.Open(c.Dir)
	servertest.Must(c.t, err)
	defer dir.Close()
	servertest.Must(c.t, unix.Syncfs(int(dir.Fd())))
	written, _ := c.Written()
	return written
}

// Fail has ext4 find an error on this card, after which it refuses every write.
func (c *card) Fail() {
	c.t.Helper()
	trigger := filepath.Join("/sys/fs/ext4", filepath.Base(c.device()), "trigger_fs_error")
	if err := os.WriteFile(trigger, []byte("weir test"), 0); err != nil {
		c.t.Skipf("skipped: this kernel cannot be made to fail a file system: %v", err)
	}
}
