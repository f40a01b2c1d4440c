package state_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weir/store/durable"
	"weir/store/state"
)

// history fills a store with records in the checkpoint and in the log, and alerts in files and in memory.
func history(t *testing.T, dir string) (s *state.Store, records map[string]string, alerts []string) {
	t.Helper()
	records = map[string]string{}
	for round := range 2 {
		s = open(t, dir, state.Options{OutboxBytes: 1 << 20})
		follow(s, "out")
		for i := range []int{1500, 200}[round] {
			key := fmt.Sprintf("key%04d", i*(1+6*round))
			records[key] = fmt.Sprintf("%-70d", i+round)
			if put(s, key, records[key]); i%50 == 49 {
				alerts = append(alerts, send(s, state.Alert, len(alerts), len(alerts)+10, 1000)...)
				must(t, s.Commit())
			}
		}
		if round == 0 {
			must(t, s.Close())
		}
	}
	return s, records, alerts
}

func edit(t *testing.T, path string, change func(data []byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	if data = change(data); data == nil {
		must(t, os.Remove(path))
	} else {
		must(t, os.WriteFile(path, data, 0o600))
	}
}

func damages(random *rand.Rand) map[string]func([]byte) []byte {
	used := func(data []byte) int { return random.IntN(max(len(bytes.TrimRight(data, "\x00")), 1)) }
	return map[string]func([]byte) []byte{
		"removed":     func([]byte) []byte { return nil },
		"emptied":     func(d []byte) []byte { return d[:0] },
		"truncated":   func(d []byte) []byte { return d[:used(d)] },
		"zeroed":      func(d []byte) []byte { clear(d); return d },
		"head zeroed": func(d []byte) []byte { clear(d[:min(len(d), 8192)]); return d },
		"tail zeroed": func(d []byte) []byte { clear(d[used(d):]); return d },
		"bit flipped": func(d []byte) []byte { d[used(d)] ^= 1 << random.IntN(8); return d },
		"peppered": func(d []byte) []byte {
			for range 30 {
				d[used(d)] ^= 0x55
			}
			return d
		},
	}
}

func TestDamageIsReportedOrHarmlessAndThenRepaired(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, records, alerts := history(t, dir)
	afterKill := killed(t, s, dir)
	must(t, s.Close())
	random := rand.New(rand.NewPCG(1, 2))
	for when, source := range map[string]string{"kill": afterKill, "clean stop": dir} {
		for _, name := range []string{"state.db", "state-a.log", "state-b.log", "state.mark", "outbox/0-00000000000000000000.queue"} {
			for how, damage := range damages(random) {
				t.Run(fmt.Sprintf("%s %s after a %s", filepath.Base(name), how, when), func(t *testing.T) {
					dir := copyOf(t, source)
					edit(t, filepath.Join(dir, name), damage)
					s := open(t, dir, state.Options{})
					got, gotAlerts := load(t, s), unread(t, follow(s, "out")[0])
					losses := s.Losses()
					if len(losses) == 0 && (!maps.Equal(got, records) || !slices.Equal(gotAlerts, alerts)) {
						t.Fatalf("%d of %d records and %d of %d alerts, and no loss is reported", len(got), len(records), len(gotAlerts), len(alerts))
					}
					put(s, "after", "damage")
					got["after"] = "damage"
					must(t, s.Close())

					s = open(t, dir, state.Options{})
					if again := load(t, s); !maps.Equal(again, got) || len(s.Losses()) > 0 {
						t.Fatalf("the next start has %d records of %d, or reports the damage again", len(again), len(got))
					}
				})
			}
		}
	}
}

func TestDamagedCheckpointIsSetAsideAndSalvaged(t *testing.T) {
	dir := t.TempDir()
	s, records, _ := history(t, dir)
	must(t, s.Close())
	path := filepath.Join(dir, "state.db")

	edit(t, path, func(d []byte) []byte { clear(d[:8192]); return d }) // both of bbolt's meta pages
	damaged := files(t, dir)["state.db"]
	s = open(t, dir, state.Options{})
	if got := load(t, s); !maps.Equal(got, records) {
		t.Errorf("recovered %d records of %d", len(got), len(records))
	}
	if losses := s.Losses(); len(losses) != 1 || !strings.Contains(losses[0], "every record was recovered") || len(s.Losses()) > 0 {
		t.Errorf("losses: %q", losses)
	}
	if files(t, dir)["state.db.damaged-1"] != damaged || !hasProblem(s, "data_lost") {
		t.Error("the file was not set aside, or no problem is shown")
	}
	must(t, s.Close())

	edit(t, path, func(d []byte) []byte { return bytes.ReplaceAll(d, []byte("key0700"), []byte("kez0700")) })
	s = open(t, dir, state.Options{})
	got := load(t, s)
	if _, wrong := got["kez0700"]; wrong || len(got) < len(records)-250 || len(s.Losses()) != 1 {
		t.Errorf("recovered %d records of %d; a changed one among them: %v", len(got), len(records), wrong)
	}
}

func TestCopiesOfDamagedFilesAreBounded(t *testing.T) {
	dir := t.TempDir()
	for range 6 {
		must(t, open(t, dir, state.Options{}).Close())
		edit(t, filepath.Join(dir, "state.db"), func(d []byte) []byte { return d[:100] })
	}
	if copies, _ := filepath.Glob(filepath.Join(dir, "*.damaged-*")); len(copies) != 3 {
		t.Errorf("copies: %q, want 3", copies)
	}
}

func TestTornTailIsToldFromDamageInTheLog(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, state.Options{})
	for _, key := range []string{"first", "second", "third"} {
		put(s, key, "x")
		must(t, s.Commit())
	}
	for _, c := range []struct {
		hit        string
		markIsLost bool
		losses     int
	}{{"third", true, 0}, {"third", false, 1}, {"second", true, 1}} {
		dir := killed(t, s, dir)
		edit(t, filepath.Join(dir, "state-a.log"), func(d []byte) []byte { d[bytes.Index(d, []byte(c.hit))]++; return d })
		if c.markIsLost {
			must(t, os.Remove(filepath.Join(dir, "state.mark")))
		}
		want := map[string]string{"first": "x", "second": "x", "third": "x"}
		delete(want, c.hit)
		again := open(t, dir, state.Options{})
		if got, losses := load(t, again), again.Losses(); !maps.Equal(got, want) || len(losses) != c.losses {
			t.Errorf("%+v: got %v and %q", c, got, losses)
		}
	}
}

func TestOlderCheckpointPutBackIsNoticed(t *testing.T) {
	dir := t.TempDir()
	var older []byte
	for run := range 3 {
		s := open(t, dir, state.Options{})
		put(s, fmt.Sprint("run", run), "x")
		must(t, s.Close())
		if run == 0 {
			older = []byte(files(t, dir)["state.db"])
		}
	}
	edit(t, filepath.Join(dir, "state.db"), func([]byte) []byte { return older })
	if losses := open(t, dir, state.Options{}).Losses(); len(losses) != 1 {
		t.Errorf("losses: %q", losses)
	}
}

func TestDamageIsReportedAgainIfACrashCameBeforeItsAlert(t *testing.T) {
	dir := t.TempDir()
	s, _, _ := history(t, dir)
	must(t, s.Close())
	edit(t, filepath.Join(dir, "state.db"), func(d []byte) []byte { return d[:len(d)/2] })
	s = open(t, dir, state.Options{})
	load(t, s)
	if losses := open(t, killed(t, s, dir), state.Options{}).Losses(); len(losses) == 0 {
		t.Error("the second start reports nothing")
	}
}

func TestDamageWhileRunningIsReportedAtTheNextFold(t *testing.T) {
	dir := t.TempDir()
	s, _, _ := history(t, dir)
	s.Settle()
	edit(t, filepath.Join(dir, "state.db"), func(d []byte) []byte { return d[:len(d)/2] })
	must(t, s.Close())
	if losses := s.Losses(); len(losses) != 1 || !strings.Contains(losses[0], "only part") {
		t.Errorf("losses: %q", losses)
	}
}

func TestLogDeletedWhileRunningIsReportedAndMadeAnew(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, state.Options{})
	must(t, os.Remove(filepath.Join(dir, "state-a.log")))
	for s.Status().Checkpoints < 3 { // until that log's next turn
		put(s, "key", "earlier")
		must(t, s.Commit())
		s.Settle()
	}
	put(s, "key", "last")
	must(t, s.Commit())
	if got, losses := load(t, open(t, killed(t, s, dir), state.Options{})), s.Losses(); got["key"] != "last" || len(losses) != 1 {
		t.Errorf("got %v and %q", got, losses)
	}
}

func TestBacklogFilesOutliveALostCheckpoint(t *testing.T) {
	dir := t.TempDir()
	s, _, alerts := history(t, dir)
	must(t, s.Close())
	for _, name := range []string{"state.db", "state-a.log", "state-b.log"} {
		must(t, os.Remove(filepath.Join(dir, name)))
	}
	s = open(t, dir, state.Options{})
	got := unread(t, follow(s, "out")[0])
	if wantNames(t, got, alerts[:len(got)]); len(got) < 90 || len(s.Losses()) != 1 {
		t.Errorf("only %d alerts were saved, or the loss is not reported once", len(got))
	}
}

func TestNewerDataIsRefusedAndLeftAlone(t *testing.T) {
	for _, name := range []string{"state.db", "state-a.log", "state-b.log"} {
		dir := t.TempDir()
		must(t, open(t, dir, state.Options{}).Close())
		edit(t, filepath.Join(dir, name), func([]byte) []byte { return durable.AppendFrame(nil, []byte("\x02a later format")) })
		before := files(t, dir)
		if _, err := state.Open(dir, state.Options{}); !errors.Is(err, state.ErrNewer) || !maps.Equal(files(t, dir), before) {
			t.Errorf("%s: got %v, or the files changed", name, err)
		}
	}
}

func TestSecondOpenIsRefusedAndChangesNothing(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, state.Options{})
	before := files(t, dir)
	if _, err := state.Open(dir, state.Options{}); !errors.Is(err, state.ErrLocked) || !maps.Equal(files(t, dir), before) {
		t.Errorf("got %v, or the files changed", err)
	}
	must(t, s.Close())
	open(t, dir, state.Options{})
}
