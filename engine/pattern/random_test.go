package pattern_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weir/engine/pattern"
	"weir/engine/rule"
)

var seeds = flag.Uint64("seeds", 300, "how many random rules to compare with the model; make soak tries far more")

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// randomCondition may name the given earlier steps.
func randomCondition(rng *rand.Rand, earlier []string) string {
	kind := fmt.Sprint("type == ", rng.IntN(3))
	choices := []string{kind, kind, kind, "type != 0", "v >= 1", kind + " or v == 2", "not exists(prev.v) or v >= prev.v", kind + " and v != prev.v"}
	for _, name := range earlier {
		choices = append(choices, "v > "+name+".v", "v == "+name+".v", kind+" and v <= "+name+".v")
	}
	return oneOf(rng, choices...)
}

// randomRule is often one that the validator refuses.
func randomRule(rng *rand.Rand) string {
	var steps, earlier []string
	for i := range 1 + rng.IntN(4) {
		name := string(rune('A' + i))
		step := fmt.Sprintf("name: %s, where: %q", name, randomCondition(rng, earlier))
		step += oneOf(rng, "", "", "", "", ", from: a")
		if i > 0 && rng.IntN(4) == 0 {
			steps = append(steps, "{"+step+", not: true"+oneOf(rng, "", "", ", follows: next")+"}")
			continue
		}
		times := oneOf(rng, "1", "1", "1", "1", "2", "3", "1+", "1+", "2+", "3+", "0+", "0..1", "0..2", "1..2", "2..4")
		step += fmt.Sprintf(", times: %q", times)
		if i > 0 {
			step += ", follows: " + oneOf(rng, "eventually", "eventually", "next", "any")
		}
		if times != "1" && times != "0..1" {
			step += ", repeats: " + oneOf(rng, "eventually", "eventually", "next", "any")
		}
		if strings.HasSuffix(times, "+") && rng.IntN(3) == 0 {
			step += fmt.Sprintf(", until: %q", randomCondition(rng, earlier))
		}
		if times[0] != '0' {
			earlier = append(earlier, name)
		}
		steps = append(steps, "{"+step+"}")
	}
	return fmt.Sprintf("from: [a, b], within: %ds, out_of_order: %ds, after_match: %s, pattern: [%s]",
		oneOf(rng, 2, 4, 6, 9), oneOf(rng, 0, 0, 2), oneOf(rng, "skip_past_last", "skip_to_next", "no_skip"), strings.Join(steps, ", "))
}

// randomEvents has ties, disorder and readings exactly on deadlines.
func randomEvents(rng *rand.Rand, n int) []event {
	events := make([]event, n)
	var now int64
	for i := range events {
		now += oneOf[int64](rng, 0, 0, 1, 1, 1, 2) * second
		events[i] = event{
			N: i, Type: rng.IntN(3), V: rng.IntN(4), Topic: oneOf(rng, "a", "a", "b"),
			Time: now - oneOf[int64](rng, 0, 0, 0, 0, 1, 2)*second,
		}
	}
	return events
}

func validRandomRule(rng *rand.Rand) string {
	for {
		fields := randomRule(rng)
		if _, err := rule.ParseRule("test", []byte("{id: r, "+fields+"}")); err == nil {
			return fields
		}
	}
}

// After every reading the alerts so far must be the model's: the right ones, at the right time.
func TestAgreesWithModel(t *testing.T) {
	total := 0
	for seed := range *seeds {
		rng := rand.New(rand.NewPCG(seed, 1))
		fields := validRandomRule(rng)
		r := newRig(t, fields, pattern.Limits{})
		interrupt := oneOf(rng, func() {}, r.restart, func() { r.save() }, func() { r.matcher.Inspect(r.key, &r.context) })
		var arrived []event
		check := func() {
			got, want := slices.Clone(r.alerts), newModel(r.program, arrived, r.clock).alerts()
			if r.program.AfterMatch == rule.NoSkip {
				byEvents := func(a, b alert) int { return strings.Compare(a.Events, b.Events) }
				slices.SortFunc(got, byEvents)
				slices.SortFunc(want, byEvents)
			}
			if r.overflows == 0 && !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s\nreadings %v\n got %v\nwant %v", seed, fields, arrived, got, want)
			}
			if next := r.matcher.Next(r.key, &r.context); next <= r.clock && !r.key.Empty() {
				t.Fatalf("seed %d: Next is %d with the clock at %d", seed, next, r.clock)
			}
		}
		for _, e := range randomEvents(rng, 14) {
			if r.send(e) {
				arrived = append(arrived, e)
			}
			check()
			if rng.IntN(2) == 0 {
				interrupt()
			}
		}
		r.finish()
		check()
		if r.save(); len(r.records) > 1 {
			t.Fatalf("seed %d: %d records are left", seed, len(r.records))
		}
		total += len(r.alerts)
	}
	if total < int(*seeds) {
		t.Errorf("only %d alerts were compared", total)
	}
}

// Streams too long for the model reach the code that merges, seeks and shortens. There no_skip,
// which uses none of it, lists the candidates, and skip_to_next must pick from each start's.
func TestSharedSearchAgreesWithExhaustiveSearch(t *testing.T) {
	compared := 0
	for seed := range *seeds / 5 {
		rng := rand.New(rand.NewPCG(seed, 2))
		fields := strings.NewReplacer("repeats: any", "repeats: eventually", "skip_past_last", "no_skip", "skip_to_next", "no_skip").
			Replace(validRandomRule(rng))
		all := newRig(t, fields, pattern.Limits{Attempts: 300})
		best := newRig(t, strings.Replace(fields, "no_skip", "skip_to_next", 1), pattern.Limits{})
		for _, r := range []*rig{all, best} {
			r.context.Within *= 5
		}
		kind := 0
		for i := 0; i < 90 && all.overflows == 0; i++ {
			if rng.IntN(8) == 0 {
				kind = rng.IntN(3)
			}
			e := event{N: i, Type: kind, V: rng.IntN(12), Topic: "a", Time: int64(i) * second}
			all.send(e)
			best.send(e)
		}
		all.finish()
		best.finish()
		if all.overflows > 0 {
			continue
		}
		compared++
		if got, want := best.alerts, bestOfEachStart(t, all); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s\n got %v\nwant %v", seed, fields, got, want)
		}
	}
	if compared < int(*seeds/10) {
		t.Errorf("only %d rules were compared", compared)
	}
}

func bestOfEachStart(t *testing.T, all *rig) []alert {
	picks := map[string]assignment{}
	for _, a := range all.alerts {
		events := decode[map[string][]int](t, a.Events)
		for step, s := range all.program.Steps {
			for _, n := range events[s.Name] {
				picks[a.Events] = append(picks[a.Events], pick{n, step})
			}
		}
	}
	m := model{program: all.program}
	slices.SortFunc(all.alerts, func(a, b alert) int {
		if a.Start != b.Start {
			return int((a.Start - b.Start) / second)
		}
		return m.rank(picks[a.Events], picks[b.Events])
	})
	return slices.CompactFunc(all.alerts, func(a, b alert) bool { return a.Start == b.Start })
}

// Whatever limits cut away, the matcher and its records must stay sound.
func TestTinyLimitsKeepStateSound(t *testing.T) {
	for seed := range *seeds / 5 {
		rng := rand.New(rand.NewPCG(seed, 3))
		limits := pattern.Limits{Attempts: 1 + rng.IntN(12), Readings: 1 + rng.IntN(24)}
		r := newRig(t, validRandomRule(rng), limits)
		r.context.Within *= 20
		for _, e := range randomEvents(rng, 120) {
			if e.Time >= r.key.Released() {
				r.send(e)
			}
			if rng.IntN(10) == 0 {
				r.restart()
			}
			if len(r.records) > 2*limits.Readings+1 {
				t.Fatalf("seed %d: %d records under %+v", seed, len(r.records), limits)
			}
		}
		r.finish()
		if r.save(); len(r.records) > 1 || r.key.Size() != 0 {
			t.Fatalf("seed %d: %d records and %d bytes are left", seed, len(r.records), r.key.Size())
		}
	}
}
