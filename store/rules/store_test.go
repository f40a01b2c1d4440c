package rules

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weir/engine/rule"
	"weir/ingest/servertest"
)

func fails(t *testing.T, want error) func([]Change, error) {
	return func(changes []Change, err error) {
		t.Helper()
		if !errors.Is(err, want) || len(changes) > 0 {
			t.Fatalf("got %v and %v, want the error %v", changes, err, want)
		}
	}
}

func TestApplyAddsReplacesAndLeavesTheRest(t *testing.T) {
	f := newFixture(t)
	equal(t, f.Fresh(), true)
	f.problems("no_rules")
	equal(t, f.apply(overheat), "rule overheat added")
	equal(t, f.apply(door), `list blocked added: 2 entries`+"\nrule door added")
	equal(t, f.apply(strings.Replace(overheat, "30", "31", 1)), "rule overheat replaced (above)")
	equal(t, f.apply("lists: {blocked: [192.0.2.7, x]}"), `list blocked replaced: 2 entries (added ["x"]; removed ["198.51.100.0/24"])`)

	f = f.reopen()
	equal(t, f.Fresh(), false)
	equal(t, len(f.now().Rules), 2)
	equal(t, len(f.Losses()), 0)
	f.above("s1", 31, Definition)
	f.problems()
}

func TestAnEditThatChangesNothingWritesNothing(t *testing.T) {
	f := newFixture(t, overheat, door)
	f.set("", "above", "28")
	before, snapshot := stat(f.disk.path(mainFile)), f.now()
	exported, err := f.Export()
	must(t, err)
	equal(t, f.apply(string(exported.YAML())), "")
	f.set("", "above", "28.0")
	f.reopen().above("", 28, Local)
	equal(t, unchanged(before, stat(f.disk.path(mainFile))), true)
	equal(t, f.now(), snapshot)
}

func TestAMistakeChangesNothing(t *testing.T) {
	f := newFixture(t, overheat, door)
	before := f.read(mainFile)
	set := func(values map[string]string) ([]Change, error) {
		return f.Set("overheat", Tweaking{Values: values}, Edit{})
	}
	fails(t, ErrInvalid)(set(map[string]string{"above": "1", "window": "5"}))
	fails(t, ErrInvalid)(set(map[string]string{"within": "5s"}))
	fails(t, ErrInvalid)(set(map[string]string{"below": "40"}))
	fails(t, ErrInvalid)(f.Set("overheat", Tweaking{Revert: []string{"abve"}}, Edit{}))
	fails(t, ErrInvalid)(f.Apply(parse(t, strings.Replace(door, `"blocked"`, `"absent"`, 1)+"  other: [x]"), ""))
	fails(t, ErrInvalid)(f.PutList("blocked", []string{"10.0.0.0/99"}, Edit{}))
	fails(t, ErrInvalid)(f.DeleteList("blocked", Edit{}))
	fails(t, ErrNotFound)(f.Delete("overhaet", Edit{}))
	fails(t, ErrNotFound)(f.DeleteList("absent", Edit{}))

	another := *parse(t, overheat).Rules[0]
	another.ID = rule.EngineID
	fails(t, ErrInvalid)(f.Put(&another, Edit{}))
	another.ID, f.limits.Rules = "third", 2
	fails(t, ErrInvalid)(f.Put(&another, Edit{}))
	equal(t, bytes.Equal(f.read(mainFile), before), true)
	f.above("", 30, Definition)
}

func TestTwoEditorsDoNotOverwriteEachOther(t *testing.T) {
	f := newFixture(t, overheat, door)
	view, _ := f.now().Rule("overheat")
	seen, list := Edit{IfVersion: view.Version}, Edit{IfVersion: f.now().Lists[0].Version}
	other := f.reopen()
	other.did(other.PutList("blocked", []string{"a"}, list))
	other.did(other.Set("overheat", Tweaking{Values: map[string]string{"above": "28"}}, seen))

	fails(t, ErrConflict)(f.Set("overheat", Tweaking{Values: map[string]string{"above": "29"}}, seen))
	fails(t, ErrConflict)(f.Put(view.Rule, seen))
	fails(t, ErrConflict)(f.Put(view.Rule, Edit{IfVersion: Absent}))
	fails(t, ErrConflict)(f.Delete("overheat", seen))
	fails(t, ErrConflict)(f.PutList("blocked", nil, list))
	f.above("", 28, Local)
}

func TestConcurrentStoresLoseNoEdit(t *testing.T) {
	f := newFixture(t, overheat)
	var editors sync.WaitGroup
	for i := range 4 {
		editor := f.reopen()
		editors.Go(func() {
			for j := range 5 {
				if _, err := editor.Set("overheat", Tweaking{Key: fmt.Sprint(i, "-", j), Values: map[string]string{"above": "1"}}, Edit{}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	editors.Wait()
	equal(t, len(f.now().Tweaks), 20)
	f.problems()
}

func TestATweakRebuildsOnlyItsOwnRule(t *testing.T) {
	f := newFixture(t, overheat, door)
	f.did(f.PutList("blocked", addresses(20_000), Edit{}))
	before, file := f.now(), f.read(mainFile)
	f.reopen().set("", "above", "28")
	after := f.now()
	equal(t, after.Set.Lists["blocked"], before.Set.Lists["blocked"])
	equal(t, after.Set.Programs[0], before.Set.Programs[0])
	f.above("", 28, Local)

	const pageSize = 4096
	rewritten := 0
	for at, now := 0, f.read(mainFile); at < len(file); at += pageSize {
		if !bytes.Equal(file[at:at+pageSize], now[at:at+pageSize]) {
			rewritten++
		}
	}
	if rewritten > 8 {
		t.Errorf("a tweak rewrote %d of %d pages", rewritten, len(file)/pageSize)
	}
}

func addresses(n int) []string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255, i&255)
	}
	return entries
}

// watch follows the store until the test ends, and returns the latest snapshot on demand.
func (f *fixture) watch() func() *Snapshot {
	var latest atomic.Pointer[Snapshot]
	var watching sync.WaitGroup
	ctx, stop := context.WithCancel(f.t.Context())
	watching.Go(func() { f.Watch(ctx, latest.Store) })
	f.t.Cleanup(func() { stop(); watching.Wait() })
	servertest.Eventually(f.t, "the first snapshot", func() bool { return latest.Load() != nil })
	return latest.Load
}

func TestWatchFollowsOtherProcessesAndExpiry(t *testing.T) {
	f := newFixture(t)
	latest := f.watch()
	limitBecomes := func(want float64) {
		servertest.Eventually(t, fmt.Sprint("a limit of ", want), func() bool {
			programs := latest().Set.Programs
			return len(programs) == 1 && programs[0].Settings.Above == want
		})
	}
	f.reopen().apply(overheat)
	limitBecomes(30)
	f.setFor(time.Hour)
	limitBecomes(99)
	f.clock.pass(time.Hour)
	limitBecomes(30)
	servertest.Eventually(t, "the expiry to be recorded", func() bool {
		return f.did(f.History("overheat", 1)) == "rule overheat: above expired, 99 -> 30"
	})
}

func TestAnExpiryIsNotPutDownToTheSyncThatStoresIt(t *testing.T) {
	f := newFixture(t, overheat)
	f.syncAbove(Mirror{}, "35")
	f.setFor(time.Hour)
	f.clock.pass(time.Hour)
	held, err := f.Mirror()
	must(t, err)
	changes, _, err := f.Sync(held, "head office")
	equal(t, f.did(changes, err), "")
	history, err := f.History("overheat", 1)
	equal(t, f.did(history, err), "rule overheat: above expired, 99 -> 35")
	equal(t, history[0].By, "")
}

func TestHistoryHasOriginsAndOldValuesAndIsBounded(t *testing.T) {
	f := newFixture(t, overheat, door)
	f.syncAbove(Mirror{}, "35")
	f.did(f.Set("overheat", Tweaking{Key: "s1", Values: map[string]string{"above": "28"}, For: 2 * time.Hour}, Edit{By: "ann"}))
	history, err := f.reopen().History("overheat", 0)
	must(t, err)
	equal(t, len(history), 3)
	equal(t, history[0], Change{ID: 5, At: today, Origin: Local, By: "ann", Action: Set, Rule: "overheat", Key: "s1", Setting: "above", Old: "35", New: "28", Detail: "for 2h"})
	equal(t, history[1].Old+" "+string(history[1].Origin), "30 central")

	f.disk.now = f.disk.now.next(nil, historyKept-2) // as if that many had come and gone
	must(t, errors.Join(f.disk.copyTo(mainFile), f.disk.copyTo(spareFile)))
	f.set("", "above", "1")
	history, err = f.History("", 0)
	must(t, err)
	equal(t, len(history), 2)
}

func TestFilesArePrivateAndDurable(t *testing.T) {
	f := newFixture(t, overheat)
	must(t, f.SetPasswordHash("hash"))
	hash, err := f.reopen().PasswordHash()
	must(t, err)
	equal(t, hash, "hash")
	files, err := os.ReadDir(f.dir)
	must(t, err)
	equal(t, len(files), 3)
	for _, file := range files {
		equal(t, stat(filepath.Join(f.dir, file.Name())).Mode(), 0o600)
	}
	must(t, transact(f.disk.path(mainFile), false, func(tx *sql.Tx) error {
		var settings string
		err := tx.QueryRow("SELECT journal_mode || synchronous FROM pragma_journal_mode, pragma_synchronous").Scan(&settings)
		equal(t, settings, "delete3")
		return err
	}))
}

func TestRootLeavesTheFilesToTheFoldersOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("skipped: only root can give files away")
	}
	const gatewayUser = 4242
	f := newFixture(t)
	must(t, errors.Join(os.Mkdir(f.dir, 0o700), os.Chown(f.dir, gatewayUser, gatewayUser)))
	f.apply(overheat)
	for _, name := range []string{mainFile, spareFile, lockFile} {
		equal(t, owner(f.disk.path(name)).Uid, gatewayUser)
	}
}

func TestBackupAndRestore(t *testing.T) {
	f := newFixture(t, overheat)
	f.set("", "above", "28")
	backup := filepath.Join(t.TempDir(), "backup.db")
	must(t, f.Backup(backup))
	contains(t, fmt.Sprint(f.Backup(backup)), "in the way")
	f.set("", "above", "29")
	f.apply(door)
	f.did(f.Restore(backup, "test"))
	f.above("", 28, Local)
	equal(t, len(f.now().Rules)+len(f.now().Lists), 1)

	must(t, os.Truncate(backup, 5000))
	fails(t, errDamaged)(f.Restore(backup, "test"))
}

func BenchmarkTenThousandRules(b *testing.B) {
	var text strings.Builder
	text.WriteString(overheat)
	for i := range rule.DefaultRules - 1 {
		fmt.Fprintf(&text, "  - {id: r%d, from: t/%d, key: [id], window: 5m, value: avg(v), above: 30}\n", i, i)
	}
	file := parse(b, text.String())
	file.Lists = map[string][]string{"blocked": addresses(100_000)}
	var f *fixture
	b.Run("apply", func(b *testing.B) {
		for b.Loop() {
			f = newFixture(b)
			f.did(f.Apply(file, ""))
		}
	})
	f = newFixture(b)
	f.did(f.Apply(file, ""))
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			f.reopen().now()
		}
	})
	f.now()
	b.Run("tweak", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			f.set("", "above", strconv.Itoa(i))
			f.now()
		}
	})
	b.Run("idle", func(b *testing.B) {
		f.disk.settledAt = time.Time{}
		for b.Loop() {
			f.poll()
		}
	})
}
