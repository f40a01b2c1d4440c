package rules

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"weir/ingest/servertest"
)

// stocked has one of everything.
func stocked(t *testing.T) *fixture {
	f := newFixture(t, overheat, door)
	f.set("", "above", "28")
	must(t, f.SetPasswordHash("hash"))
	return f
}

// isWhole checks that a stocked store has lost nothing.
func (f *fixture) isWhole() {
	f.t.Helper()
	f.above("", 28, Local)
	f.above("freezer", -15, Definition)
	equal(f.t, fmt.Sprint(f.now().Set.Lists["blocked"].Entries()), "[192.0.2.7 198.51.100.0/24]")
	hash, err := f.PasswordHash()
	must(f.t, err)
	equal(f.t, hash, "hash")
}

func flipIn(text string) func([]byte) []byte {
	return func(data []byte) []byte {
		flipped := []byte(text)
		flipped[len(flipped)-1] ^= 1
		return bytes.ReplaceAll(data, []byte(text), flipped)
	}
}

func flipAt(offset int, bit byte) func([]byte) []byte {
	return func(data []byte) []byte {
		data[offset] ^= bit
		return data
	}
}

func TestADamagedDatabaseIsSetAsideAndRestored(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":                func([]byte) []byte { return nil },
		"truncated":            func(data []byte) []byte { return data[:len(data)/2] },
		"zeroed":               func(data []byte) []byte { return make([]byte, len(data)) },
		"a zeroed page":        func(data []byte) []byte { clear(data[len(data)-4096:]); return data },
		"a bit in a limit":     flipIn(`"value":"28`),
		"a bit in a list":      flipIn("192.0.2.7"),
		"a bit in the history": flipIn(`"by":"test`),
		"a bit in the schema":  flipIn("PRIMARY KEY, subject"),
		"a bit in the version": flipAt(63, 2),
		"a bit in the header":  flipAt(18, 4),
	} {
		t.Run(name, func(t *testing.T) {
			f := stocked(t)
			damaged := damage(f.read(mainFile))
			f.write(mainFile, damaged)

			f.reopen().isWhole() // a command finds it first
			f = f.reopen()
			losses := f.Losses()
			equal(t, len(losses), 1)
			contains(t, losses[0], "restored from the spare copy")
			equal(t, len(f.Losses()), 0)
			equal(t, bytes.Equal(f.read(damagedFile), damaged), true)
			history, err := f.History("", 0)
			must(t, err)
			equal(t, len(history), 4)

			must(t, f.tidy())
			equal(t, len(f.reopen().Losses()), 0)
			f.problems("rules_damaged")
			must(t, os.Remove(f.disk.path(damagedFile)))
			f.problems()
		})
	}
}

func TestNoFlippedBitGivesWrongRulesOrStopsEdits(t *testing.T) {
	f := stocked(t)
	sound, spare := f.read(mainFile), f.read(spareFile)
	var offsets []int // most of the file is unused
	for i, b := range sound {
		if b != 0 || i%4096 < 120 {
			offsets = append(offsets, i)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		offset, bit := offsets[random.IntN(len(offsets))], byte(1)<<random.IntN(8)
		t.Log("flipping", offset, bit)
		f.write(mainFile, flipAt(offset, bit)(slices.Clone(sound)))
		f.write(spareFile, spare)
		f = f.reopen()
		f.isWhole()
		f.set("s1", "above", "5")
		f.reopen().above("s1", 5, Local)
	}
}

func TestDamageWhileRunningIsMended(t *testing.T) {
	f := stocked(t)
	f.now()
	f.write(mainFile, flipIn(`"value":"28`)(f.read(mainFile)))
	must(t, os.Chtimes(f.disk.path(mainFile), today, today))
	f.isWhole()
	equal(t, len(f.Losses()), 1)

	must(t, os.RemoveAll(f.dir))
	f.isWhole()
	contains(t, f.Losses()[0], "is missing; the rules were restored from memory")
	f.reopen().isWhole()
}

func TestASpareThatIsDamagedOrBehindIsWrittenAgain(t *testing.T) {
	f := newFixture(t, overheat, door)
	behind := f.read(spareFile)
	f.set("", "above", "28")
	must(t, f.SetPasswordHash("hash"))
	for _, spare := range [][]byte{behind, flipIn("192.0.2.7")(f.read(spareFile)), nil} {
		f.write(spareFile, spare)
		f.reopen()
		must(t, os.Remove(f.disk.path(mainFile)))
		f.reopen().isWhole()
	}
}

func TestWhatIsSoundIsSavedFromTwoDamagedCopies(t *testing.T) {
	f := stocked(t)
	f.write(mainFile, flipIn("192.0.2.7")(f.read(mainFile)))
	f.write(spareFile, flipIn(`"value":"28`)(f.read(spareFile)))
	f = f.reopen()
	f.isWhole()
	contains(t, f.Losses()[0], "2 rules and 1 lists could be saved")

	f.write(mainFile, []byte("junk"))
	f.write(spareFile, nil)
	f = f.reopen()
	contains(t, f.Losses()[0], "0 rules")
	f.problems("rules_damaged", "no_rules")
	f.apply(overheat)
}

func TestANewerDatabaseIsRefusedAndLeftUntouched(t *testing.T) {
	for _, upgrade := range []string{"PRAGMA user_version = 2", "PRAGMA user_version = 3; UPDATE head SET format = 3", "PRAGMA user_version = 5; DROP TABLE head"} {
		f := stocked(t)
		latest := f.watch()
		must(t, f.disk.locked(func() error {
			return transact(f.disk.path(mainFile), true, func(tx *sql.Tx) error {
				_, err := tx.Exec(upgrade)
				return err
			})
		}))
		before := slices.Concat(f.read(mainFile), f.read(spareFile))
		if _, err := Open(f.dir, Options{}); !errors.Is(err, ErrNewer) {
			t.Errorf("%s: Open = %v", upgrade, err)
		}
		fails(t, ErrNewer)(f.Delete("door", Edit{}))
		servertest.Eventually(t, "a running gateway to notice", func() bool { return len(latest().Problems) == 1 })
		equal(t, len(latest().Rules), 2)
		equal(t, bytes.Equal(slices.Concat(f.read(mainFile), f.read(spareFile)), before), true)
	}
}

// onOwnDisk moves a store to a small file system, whose options remount changes.
func onOwnDisk(t *testing.T, f *fixture) (moved *fixture, remount func(flags uintptr)) {
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"); err != nil {
		t.Skip("skipped: cannot mount a file system:", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(disk, 0)) })
	must(t, os.CopyFS(disk, os.DirFS(f.dir)))
	f.dir = disk
	return f.reopen(), func(flags uintptr) { must(t, syscall.Mount("tmpfs", disk, "tmpfs", syscall.MS_REMOUNT|flags, "")) }
}

func TestAFullOrReadOnlyDiskStillServes(t *testing.T) {
	for _, fault := range []string{"full", "read-only"} {
		t.Run(fault, func(t *testing.T) {
			f, remount := onOwnDisk(t, stocked(t))
			filler := filepath.Join(f.dir, "filler")
			begin, end := func() { remount(syscall.MS_RDONLY) }, func() { remount(0) }
			if fault == "full" {
				begin = func() { equal(t, errors.Is(os.WriteFile(filler, make([]byte, 1<<20), 0o600), syscall.ENOSPC), true) }
				end = func() { must(t, os.Remove(filler)) }
			}
			f.did(f.Set("overheat", Tweaking{Key: "s1", Values: map[string]string{"above": "99"}, For: time.Hour}, Edit{}))

			begin()
			f = f.reopen()
			_, err := f.Delete("overheat", Edit{})
			contains(t, fmt.Sprint(err), "could not be stored")
			f.isWhole()
			f.clock.pass(time.Hour)
			f.above("s1", 28, Local)
			equal(t, len(f.Losses()), 0)
			end()
			f.set("s2", "above", "5")

			f.write(mainFile, nil)
			begin()
			f = f.reopen()
			f.isWhole()
			f.problems("rules_not_stored")
			_, err = f.Delete("overheat", Edit{})
			contains(t, fmt.Sprint(err), "could not be stored")
			end()
			f.disk.loadedAt = time.Time{}
			f.problems("rules_damaged")
			equal(t, len(f.Losses()), 1)
			f.reopen().above("s2", 5, Local)
		})
	}
}

func TestAPowerCutInMidCommitLeavesTheOldRules(t *testing.T) {
	f, cut := stocked(t), newFixture(t)
	abandoned := errors.New("abandoned")
	err := transact(f.disk.path(mainFile), true, func(tx *sql.Tx) error {
		// With so small a cache, changed pages reach the file before the commit.
		_, err := tx.Exec("PRAGMA cache_size = 1; UPDATE records SET body = zeroblob(100000)")
		return errors.Join(err, os.CopyFS(cut.dir, os.DirFS(f.dir)), abandoned)
	})
	equal(t, err.Error(), abandoned.Error())
	equal(t, bytes.Equal(cut.read(mainFile), f.read(mainFile)), false)
	cut = cut.reopen()
	cut.isWhole()
	equal(t, len(cut.Losses()), 0)
}
