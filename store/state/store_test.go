package state_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"weir/engine"
	"weir/ingest/servertest"
	"weir/store/durable"
	"weir/store/durable/crashtest"
	"weir/store/state"
)

var _ engine.Writer = (*state.Store)(nil)

func TestChangesApplyInOrderInLogAndCheckpoint(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, state.Options{})
	for _, key := range []string{"", "a", "ab", "abc", "b", "c"} {
		put(s, key, "old")
	}
	must(t, s.Close())

	s = open(t, dir, state.Options{})
	long := strings.Repeat("k", 70_000)
	put(s, "abd", "undone")
	s.DeletePrefix([]byte("abc"))
	put(s, "abce", "undone")
	s.DeletePrefix([]byte("ab"))
	put(s, "abe", "new")
	s.Delete([]byte("b"))
	put(s, "c", "")
	put(s, long, "long")
	must(t, s.Commit())
	want := map[string]string{"": "old", "a": "old", "abe": "new", "c": "", long: "long"}
	afterKill := killed(t, s, dir)
	must(t, s.Close())
	for _, dir := range []string{afterKill, dir} {
		if got := load(t, open(t, dir, state.Options{})); !maps.Equal(got, want) {
			t.Errorf("got %.200s", fmt.Sprint(got))
		}
	}
}

func TestNothingIsWrittenWhenIdle(t *testing.T) {
	disk := crashtest.New(0)
	s := open(t, t.TempDir(), state.Options{Disk: disk})
	reader := follow(s, "out")[0]
	send(s, state.Alert, 0, 1, 10)
	must(t, s.Commit())
	unread(t, reader)
	if reader.Ack(nil); !s.Dirty() {
		t.Error("the output's progress does not ask for a commit")
	}
	must(t, s.Commit())
	before := disk.Steps()
	must(t, s.Commit())
	if disk.Steps() != before || s.Dirty() {
		t.Errorf("an empty commit took %d steps", disk.Steps()-before)
	}
}

func TestSmallCommitsStayWithinTheFlashBudget(t *testing.T) {
	for _, c := range []struct{ keys, most int }{{20, 4500}, {100, 9000}} {
		s, err := state.Open(t.TempDir(), state.Options{})
		must(t, err)
		const commits = 600
		for range commits {
			for i := range c.keys {
				put(s, fmt.Sprintf("overheat/s%03d", i), strings.Repeat("v", 57))
			}
			must(t, s.Commit())
		}
		must(t, s.Close())
		if status := s.Status(); status.WrittenBytes/commits > int64(c.most) || status.Checkpoints < 3 {
			t.Errorf("%d keys: %d bytes a commit, with %d checkpoints", c.keys, status.WrittenBytes/commits, status.Checkpoints)
		}
	}
}

func TestUnhurriedCommitOfAHundredKeysTakesOnePageAndReadsBack(t *testing.T) {
	dir, want := t.TempDir(), map[string]string{}
	synctest.Test(t, func(t *testing.T) {
		s := open(t, dir, state.Options{})
		for commit := range 3 {
			time.Sleep(5 * time.Second)
			for i := range 100 {
				key := fmt.Sprint("overheat/s", i*(commit+1))
				want[key] = fmt.Sprintf("%057d", i*7919+commit)
				put(s, key, want[key])
			}
			must(t, s.Commit())
		}
		if logged := s.Status().LogBytes; logged != 3*4096 {
			t.Errorf("three commits took %d bytes", logged)
		}
		afterKill := killed(t, s, dir)
		must(t, s.Close())
		for _, dir := range []string{afterKill, dir} {
			if got := load(t, open(t, dir, state.Options{})); !maps.Equal(got, want) {
				t.Errorf("read back %d records of %d, or wrong ones", len(got), len(want))
			}
		}
	})
}

func TestPutDoesNotAllocate(t *testing.T) {
	s := open(t, t.TempDir(), state.Options{})
	key, value := []byte("key"), make([]byte, 70)
	if n := testing.AllocsPerRun(1000, func() { s.Put(key, value) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestFilesAreTheOwnersAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s, _, _ := history(t, dir)
	must(t, s.Close())
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestUnwritableDiskPassesAlertsOnAndRecovers(t *testing.T) {
	for _, fault := range []error{syscall.ENOSPC, syscall.EROFS} {
		for _, when := range []string{"first start", "restart", "running"} {
			t.Run(fmt.Sprint(fault, " at ", when), func(t *testing.T) {
				dir, disk, want := filepath.Join(t.TempDir(), "data"), crashtest.New(0), map[string]string{}
				if when != "first start" {
					s := open(t, dir, state.Options{})
					put(s, "before", "x")
					must(t, s.Commit())
					dir, want["before"] = killed(t, s, dir), "x"
				}
				if when != "running" {
					disk.Fail(fault)
				}
				s := open(t, dir, state.Options{Disk: disk})
				if got := load(t, s); !maps.Equal(got, want) {
					t.Fatalf("loaded %v", got)
				}
				disk.Fail(fault)
				reader := follow(s, "out")[0]
				put(s, "during", "x")
				alerts := send(s, state.Alert, 0, 3000, 1000)
				if err := s.Commit(); !errors.Is(err, fault) || s.Status().Durable || !s.Dirty() || !hasProblem(s, "disk_unwritable") {
					t.Fatalf("Commit gave %v, with status %+v", err, s.Status())
				}
				wantNames(t, unread(t, reader), alerts)

				disk.Fail(nil)
				must(t, s.Commit())
				if !s.Status().Durable || hasProblem(s, "disk_unwritable") {
					t.Errorf("still failing: %+v", s.Problems())
				}
				want["during"] = "x"
				s = open(t, killed(t, s, dir), state.Options{})
				if got := load(t, s); !maps.Equal(got, want) || len(s.Losses()) > 0 {
					t.Errorf("got %v, or a loss", got)
				}
				wantNames(t, unread(t, follow(s, "out")[0]), alerts)
			})
		}
	}
}

func TestChangesHeldForTheDiskAreCoalescedAndBounded(t *testing.T) {
	disk := crashtest.New(0)
	s := open(t, t.TempDir(), state.Options{Disk: disk})
	disk.Fail(syscall.ENOSPC)
	value := make([]byte, 100_000)
	for i := range 400 {
		s.Put([]byte{byte(i % 10)}, value)
	}
	if losses := s.Losses(); len(losses) > 0 {
		t.Fatalf("ten keys were not held: %q", losses)
	}
	for i := range 800 {
		s.Put(fmt.Append(nil, i), value)
	}
	if losses := s.Losses(); len(losses) != 1 {
		t.Errorf("80 MB were held, or dropped in silence: %q", losses)
	}
}

// noCheckpoints is a disk on which a checkpoint cannot be finished.
type noCheckpoints struct {
	durable.OS
	fault *crashtest.Disk
}

func (d noCheckpoints) Rename(from, to string) error { return d.fault.Rename(from, to) }

func TestCommitsGoOnWhileFoldsFail(t *testing.T) {
	dir, disk := t.TempDir(), noCheckpoints{fault: crashtest.New(0)}
	s := open(t, dir, state.Options{Disk: disk})
	disk.fault.Fail(syscall.ENOSPC)
	for i := range 50 {
		put(s, fmt.Sprint(i), "x")
		must(t, s.Commit())
		s.Settle()
	}
	if got := load(t, open(t, killed(t, s, dir), state.Options{})); len(got) != 50 || !hasProblem(s, "checkpoint_failing") {
		t.Errorf("%d records of 50, with problems %+v", len(got), s.Problems())
	}
	disk.fault.Fail(nil)
	servertest.Eventually(t, "a checkpoint", func() bool { return s.Commit() == nil && !s.Dirty() && s.Status().LogBytes == 0 })
}

func TestBackupRestoresTheLastCommit(t *testing.T) {
	s, records, alerts := history(t, t.TempDir())
	put(s, "uncommitted", strings.Repeat("x", 300_000))
	var backup bytes.Buffer
	must(t, s.Backup(&backup))

	dir := filepath.Join(t.TempDir(), "restored")
	if err := state.Restore(dir, bytes.NewReader(backup.Bytes()[:backup.Len()-1])); err == nil {
		t.Error("a backup that is cut short was restored")
	}
	must(t, state.Restore(dir, bytes.NewReader(backup.Bytes())))
	if err := state.Restore(dir, &backup); err == nil {
		t.Error("a restore replaced existing state")
	}
	s = open(t, dir, state.Options{})
	if got := load(t, s); !maps.Equal(got, records) {
		t.Errorf("restored %d records, want %d", len(got), len(records))
	}
	wantNames(t, unread(t, follow(s, "out")[0]), alerts)
	if losses := s.Losses(); len(losses) > 0 {
		t.Errorf("losses: %q", losses)
	}
}
