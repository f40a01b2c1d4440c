package state_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weir/store/durable/crashtest"
	"weir/store/state"
)

// snapshot is what a commit should leave behind.
type snapshot struct {
	records   map[string]string
	sent      int
	delivered int
}

// simulation runs random commits against a store and a model of it, through crashes.
type simulation struct {
	t      *testing.T
	dir    string
	random *rand.Rand
	disk   *crashtest.Disk
	now    snapshot
	// possible is the last commit that succeeded, and each that was tried since.
	possible []snapshot
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	return &simulation{
		t: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 1)), disk: crashtest.New(seed),
		possible: []snapshot{{records: map[string]string{}}},
	}
}

// life starts the store, checks what it recovered, and commits until the disk crashes or it is time to stop.
func (m *simulation) life(commits int) error {
	s, err := state.Open(m.dir, state.Options{Disk: m.disk, LogBytes: smallLog, OutboxBytes: 256 << 10})
	if err != nil {
		return err
	}
	defer func() { m.noteCommit(s.Close()) }()
	records, reader := load(m.t, s), follow(s, "out")[0]
	waiting := unread(m.t, reader)
	if losses := s.Losses(); len(losses) > 0 {
		return fmt.Errorf("a crash was taken for damage: %q", losses)
	}
	i := slices.IndexFunc(m.possible, func(p snapshot) bool {
		return maps.Equal(p.records, records) && len(waiting) == p.sent-p.delivered &&
			(len(waiting) == 0 || waiting[0] == fmt.Sprint(p.delivered) && waiting[len(waiting)-1] == fmt.Sprint(p.sent-1))
	})
	if i < 0 {
		return fmt.Errorf("%d records and %d alerts are no commit's; the last durable one had %d and %d",
			len(records), len(waiting), len(m.possible[0].records), m.possible[0].sent-m.possible[0].delivered)
	}
	m.now = snapshot{records, m.possible[i].sent, m.possible[i].delivered}
	for range commits {
		if m.disk.Crashed() {
			break
		}
		if m.random.IntN(6) == 0 || m.now.sent-m.now.delivered > 100 {
			unread(m.t, reader)
			reader.Ack(nil)
			m.now.delivered = m.now.sent
		}
		m.change(s)
		m.noteCommit(s.Commit())
		s.Settle()
	}
	return nil
}

func (m *simulation) noteCommit(err error) {
	if err == nil {
		m.possible = nil
	}
	m.possible = append(m.possible, snapshot{maps.Clone(m.now.records), m.now.sent, m.now.delivered})
}

func (m *simulation) change(s *state.Store) {
	size := 300
	if m.random.IntN(25) == 0 {
		size = 100_000 // a commit of several frames
	}
	for range 12 {
		key := fmt.Sprintf("%03b", m.random.IntN(32))
		switch m.random.IntN(10) {
		case 0:
			s.Delete([]byte(key))
			delete(m.now.records, key)
		case 1:
			prefix := key[:1+m.random.IntN(len(key))]
			s.DeletePrefix([]byte(prefix))
			maps.DeleteFunc(m.now.records, func(k, _ string) bool { return strings.HasPrefix(k, prefix) })
		default:
			m.now.records[key] = fmt.Sprint(m.random.Int64()) + strings.Repeat(".", m.random.IntN(size))
			put(s, key, m.now.records[key])
		}
	}
	m.now.sent += len(send(s, state.Alert, m.now.sent, m.now.sent+m.random.IntN(30), 1000))
	m.now.records["sent"] = fmt.Sprint(m.now.sent)
	put(s, "sent", m.now.records["sent"])
}

// crashes runs lives that end in a kill or a power cut at a random step.
func (m *simulation) crashes(lives int) error {
	for range lives {
		m.disk.CrashAfter(m.random.IntN(150))
		if err := m.life(m.random.IntN(30)); err != nil && !errors.Is(err, crashtest.ErrCrashed) {
			return err
		}
		if m.disk.Restart(); m.random.IntN(3) > 0 {
			must(m.t, m.disk.PowerCut())
		}
	}
	return m.life(0)
}

func TestPowerCutAtEveryStepKeepsEveryDurableCommit(t *testing.T) {
	t.Parallel()
	const seed, commits = 3, 12
	whole := newSimulation(t, seed)
	must(t, whole.life(commits))
	for step := range whole.disk.Steps() {
		m := newSimulation(t, seed)
		m.disk = crashtest.New(uint64(step))
		m.disk.CrashAfter(step)
		if err := m.life(commits); err != nil && !errors.Is(err, crashtest.ErrCrashed) {
			t.Fatalf("step %d: %v", step, err)
		}
		must(t, m.disk.PowerCut())
		if err := m.life(1); err != nil {
			t.Fatalf("after step %d: %v", step, err)
		}
	}
}

func TestRepeatedCrashesKeepEveryDurableCommit(t *testing.T) {
	t.Parallel()
	for seed := range uint64(5) {
		if err := newSimulation(t, seed).crashes(25); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestSimulationCatchesEachMissingSync(t *testing.T) {
	t.Parallel()
	for name, skip := range map[string]func(dir, path string) bool{
		"log":           func(_, path string) bool { return strings.HasSuffix(path, ".log") },
		"checkpoint":    func(_, path string) bool { return strings.HasSuffix(path, "state.db.tmp") },
		"data folder":   func(dir, path string) bool { return path == dir },
		"outbox file":   func(_, path string) bool { return strings.HasSuffix(path, ".queue.tmp") },
		"outbox folder": func(_, path string) bool { return strings.HasSuffix(path, "/outbox") },
	} {
		caught := false
		for seed := uint64(0); seed < 8 && !caught; seed++ {
			m := newSimulation(t, seed)
			m.disk.SkipSync = func(path string) bool { return skip(m.dir, path) }
			caught = m.crashes(25) != nil
		}
		if !caught {
			t.Errorf("the simulation passed without the sync of the %s", name)
		}
	}
}

func TestDiskThatComesAndGoesLosesNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		m := newSimulation(t, seed)
		s := open(t, m.dir, state.Options{Disk: m.disk, OutboxBytes: 4 << 20})
		m.now.records = load(t, s)
		follow(s, "out")
		for range 60 {
			if m.disk.Fail(nil); m.random.IntN(4) == 0 {
				m.disk.Fail(syscall.ENOSPC)
			} else {
				m.disk.CrashAfter(m.random.IntN(8))
			}
			m.change(s)
			m.noteCommit(s.Commit())
			s.Settle()
		}
		m.disk.Fail(nil)
		must(t, s.Commit())
		m.noteCommit(nil)
		s.Settle()
		m.disk.Fail(crashtest.ErrCrashed)
		s.Close()
		must(t, m.disk.PowerCut())
		if err := m.life(0); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
