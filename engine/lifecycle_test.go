package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/engine"
)

// randomRules draws a version of each kind of rule, or leaves it out.
func randomRules(rng *rand.Rand) string {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	common := func() string {
		return pick("", "", "", ", enabled: false", ", repeat: 45s", ", where: t != 5", ", overrides: {a: {enabled: false}}")
	}
	limit := func() string {
		return ", above: " + pick("3", "6") + pick("", ", clear_margin: 2", ", for: 20s", ", clear_for: 20s")
	}
	rules := []string{
		"{id: window, key: id, value: avg(t), window: " + pick("10s", "30s", "30s, slide: 10s") + limit() + common() + "}",
		"{id: reading, key: id, value: t" + limit() + common() + "}",
		"{id: silence, key: id, silent_for: " + pick("20s", "1m", "1m, expect: [c, d]") + common() + "}",
		"{id: pattern, key: id, pattern: [{name: A, where: t < 5, times: 2+}, {name: B, where: t > 7}], within: " + pick("30s", "2m") + common() + "}",
	}
	return strings.Join(slices.DeleteFunc(rules, func(string) bool { return rng.IntN(10) == 0 }), "\n")
}

// randomHistory plays readings, waits, edits, clock steps and operators' actions. restart is asked between them.
func randomHistory(t *testing.T, seed uint64, restart func() bool) *rig {
	rng := rand.New(rand.NewPCG(seed, 0))
	r := newRig(t, randomRules(rng))
	for range 300 {
		key := string(rune('a' + rng.IntN(3)))
		switch n := rng.IntN(100); {
		case n < 60:
			skew := time.Duration(rng.IntN(25)-20) * sec
			if rng.IntN(40) == 0 {
				skew = hour
			}
			reading := fields{"id": key, "t": rng.IntN(10), "timestamp": r.wall.Add(skew).UnixMilli()}
			if key == "c" && rng.IntN(4) > 0 { // a device whose clock is seldom set
				delete(reading, "timestamp")
			}
			r.send(reading)
		case n < 85:
			r.wait(time.Duration(rng.IntN(20)) * sec)
		case n < 89:
			r.edit(randomRules(rng))
		case n < 90:
			r.step(time.Duration(rng.IntN(3)-1) * hour)
		default:
			kinds := []engine.ActionKind{engine.Acknowledge, engine.Shelve, engine.Unshelve, engine.Forget}
			rules := []string{"window", "reading", "silence", "pattern"}
			// Many of these do not apply, and must then change nothing.
			_ = r.Act(engine.Action{Kind: kinds[rng.IntN(4)], Rule: rules[rng.IntN(4)], Key: key, Until: r.wall.Add(minute)})
		}
		r.Apply(r.set) // as after a restart, which expects a forgotten key anew
		if r.wait(0); restart() {
			r.restart()
			r.wait(0)
		}
	}
	return r
}

func TestEachEpisodeStartsOnceAndEndsOnce(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 1))
		r := randomHistory(t, seed, func() bool { return rng.IntN(10) == 0 })
		r.edit("")
		_, active := r.Alarms(1)
		equal(t, "alarms active with no rules", active, 0)
		r.restart()
		equal(t, "records left with no rules", len(r.disk), 1)

		last, ids := map[string]string{}, map[string]bool{}
		for _, a := range r.alerts {
			before := last[a.Alarm]
			if ids[a.ID] || before == "resolved" || a.Status == "resolved" && before == "" {
				t.Fatalf("seed %d: %+v follows %q", seed, a, before)
			}
			if ids[a.ID] = true; a.Rule != "pattern" && (a.Status == "firing" || a.Status == "resolved") {
				last[a.Alarm] = a.Status
			}
		}
		equal(t, "episodes were played", len(last) > 0, true)
		for episode, status := range last {
			equal(t, fmt.Sprintf("seed %d: the end of episode %s", seed, episode), status, "resolved")
		}
	}
}

func TestRestartsChangeNoAlert(t *testing.T) {
	for seed := range uint64(40) {
		var runs [2][]string
		for i := range runs {
			for _, a := range randomHistory(t, seed, func() bool { return i == 1 }).alerts {
				runs[i] = append(runs[i], fmt.Sprint(a.Rule, " ", a.Key["id"], " ", a.brief(), " ", a.Reason))
			}
			slices.Sort(runs[i])
		}
		for i := range max(len(runs[0]), len(runs[1])) {
			if i == min(len(runs[0]), len(runs[1])) || runs[0][i] != runs[1][i] {
				t.Fatalf("seed %d: without restarts %q, with them %q", seed, runs[0][i:min(i+2, len(runs[0]))], runs[1][i:min(i+2, len(runs[1]))])
			}
		}
	}
}
