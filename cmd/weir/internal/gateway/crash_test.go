package gateway

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/store/rules"
)

const (
	scriptLength = 90
	editEvery    = 30
	scriptRules  = `rules:
  - {id: window, key: id, window: %ds, out_of_order: 2s, allowed_lateness: 2s, value: avg(v), above: %d}
  - {id: reading, key: id, value: v, above: %[2]d, clear_margin: 2, where: v != %[2]d}
  - {id: silence, key: id, silent_for: %[1]ds}
  - {id: pattern, key: id, within: 30s, out_of_order: 2s, pattern: [{name: A, where: v < 5, times: 2+}, {name: B, where: v > 6}]}`
)

// A script is a seeded run of readings, one a second, with edits among them.
type script struct {
	messages []string
	versions []*rules.Snapshot
}

func newScript(t *testing.T, seed uint64) script {
	rng := rand.New(rand.NewPCG(seed, 0))
	var s script
	for i := range scriptLength {
		at := t0.Add(time.Duration(i-rng.IntN(4)) * time.Second)
		s.messages = append(s.messages, fmt.Sprintf(`{"id":"k%d","v":%d,"timestamp":%d}`, rng.IntN(3), rng.IntN(10), at.UnixMilli()))
	}
	for range scriptLength/editEvery + 1 {
		s.versions = append(s.versions, snapshot(t, fmt.Sprintf(scriptRules, 4+rng.IntN(6), 3+rng.IntN(4))))
	}
	return s
}

// run plays the script to its end. While crashAfter gives a number of steps, the machine crashes
// after that many, and starts again. The error tells of a broken promise.
func (s script) run(r *rig, powerCuts bool, crashAfter func() (int, bool)) error {
	for acknowledged := 0; ; {
		if steps, ok := crashAfter(); ok {
			r.disk.CrashAfter(steps)
		}
		r.open(func(position int) *rules.Snapshot { return s.versions[position/editEvery] })
		if !r.disk.Crashed() && r.tape.position < acknowledged {
			return errors.Join(fmt.Errorf("%d messages were acknowledged, and %d kept", acknowledged, r.tape.position), r.store.Close())
		}
		s.play(r)
		acknowledged = max(acknowledged, r.tape.acknowledged)
		if _ = r.store.Close(); !r.disk.Crashed() { // Close fails only by crashing
			return nil
		}
		if !powerCuts {
			r.disk.Restart()
		} else if err := r.disk.PowerCut(); err != nil {
			return err
		}
	}
}

func (s script) play(r *rig) {
	for r.tape.position < scriptLength && !r.disk.Crashed() {
		i := r.tape.position
		if r.at.wall = t0.Add(time.Duration(i) * time.Second); i%editEvery == 0 {
			r.commit() // so that a crash cannot move the edit to before a reading
			r.apply(s.versions[i/editEvery])
		}
		if i%4 == 0 {
			r.tape.deadline = r.at.wall
		}
		r.play("%s", s.messages[i])
	}
	if r.commit(); !r.disk.Crashed() {
		r.deliver()
	}
}

func noCrash() (int, bool) { return 0, false }

// crashes gives each of steps in turn.
func crashes(steps ...int) func() (int, bool) {
	return func() (int, bool) {
		if len(steps) == 0 {
			return noCrash()
		}
		next := steps[0]
		steps = steps[1:]
		return next, true
	}
}

// crashEverywhere crashes at each stride-th step of a whole run, and then twice more soon after,
// in the recovery. It returns the first difference from the run without crashes.
func crashEverywhere(t *testing.T, seed uint64, stride int, skipSync func(string) bool) error {
	s, calm := newScript(t, seed), newRig(t, seed)
	if err := s.run(calm, false, noCrash); err != nil || len(calm.delivered) < 30 {
		t.Fatalf("without crashes: %d alerts, %v", len(calm.delivered), err)
	}
	want := slices.Sorted(slices.Values(calm.delivered))
	for step := 0; step < calm.disk.Steps(); step += stride {
		r := newRig(t, uint64(step))
		r.disk.SkipSync = skipSync
		if err := s.run(r, step%4 != 3, crashes(step, step%7, step%23)); err != nil {
			return fmt.Errorf("step %d: %w", step, err)
		}
		if got := slices.Sorted(slices.Values(r.delivered)); !slices.Equal(got, want) {
			return fmt.Errorf("step %d:\n got %q\nwant %q", step, got, want)
		}
	}
	return nil
}

func TestACrashAtAnyStepChangesNoAlert(t *testing.T) {
	if err := crashEverywhere(t, 1, 1, nil); err != nil {
		t.Error(err)
	}
}

func TestTheSimulationCatchesAMissingSync(t *testing.T) {
	ofTheLog := func(path string) bool { return strings.Contains(filepath.Base(path), "log") }
	if crashEverywhere(t, 1, 5, ofTheLog) == nil {
		t.Error("the log was never synced, and nothing went wrong")
	}
}
