package pattern_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"weir/engine/pattern"
)

const (
	twoOrMoreA = `{name: A, where: type == 1, times: 2+}`
	anyB       = `{name: B, where: type == 2, times: 1+}`
	login      = twoOrMoreA + ", " + anyB
)

func floodRule(afterMatch, steps string) string {
	return fmt.Sprintf("within: 60s, out_of_order: 2s, after_match: %s, pattern: [%s]", afterMatch, steps)
}

// flood returns n readings of type 1 spread over span, each with its own v, and then one of type 2.
func flood(n int, span time.Duration) []event {
	events := make([]event, n+1)
	for i := range events {
		events[i] = event{N: i, Type: 1, V: i, Time: int64(i) * (int64(span) / int64(n))}
	}
	events[n].Type = 2
	return events
}

func (r *rig) play(events []event) {
	r.t.Helper()
	for _, e := range events {
		r.send(e)
	}
	r.finish()
}

// exactFloods raise one alert that holds the whole flood.
var exactFloods = map[string]string{
	"login":     login,
	"ten":       `{name: A, where: type == 1, times: 10+}, ` + anyB,
	"next":      `{name: A, where: type == 1, times: 2+, repeats: next}, {name: B, where: type == 2, follows: next}`,
	"any":       `{name: A, where: type == 1, times: 2+, repeats: any}, {name: B, where: type == 2, follows: any}`,
	"until":     `{name: A, where: type == 1, times: 2+, until: type == 3}, ` + anyB,
	"not":       twoOrMoreA + `, {name: X, where: type == 3, not: true}, ` + anyB,
	"same":      twoOrMoreA + `, {name: B, where: type == 2 and A.type == 1}`,
	"distinct":  twoOrMoreA + `, {name: B, where: type == 2 and v > A.v}`,
	"prev":      `{name: A, where: type == 1 and (not exists(prev.v) or v > prev.v), times: 2+}, ` + anyB,
	"prev in B": twoOrMoreA + `, {name: B, where: type == 2 and v > prev.v}`,
}

func (r *rig) wantFlood(first, last int) {
	r.t.Helper()
	r.wantEvents(fmt.Sprintf(`{"A":%s,"B":[%d]}`, ends(first, last-1), last))
	if len(r.alerts) > 0 && r.alerts[0].Count != int64(last-first+1) {
		r.t.Errorf("count is %d, want %d", r.alerts[0].Count, last-first+1)
	}
}

// 8,000 readings in a second are enough to use up the reserve of work, if the cost is quadratic.
func TestFloodRaisesOneAlertWithTrueCount(t *testing.T) {
	wantExactFloods(t, flood(8000, time.Second), 0)
}

func TestFloodLongerThanWithinStartsAtOldestReadingLeft(t *testing.T) {
	wantExactFloods(t, flood(5000, 250*time.Second), 3801) // 50 ms apart, so 1,200 fall within a minute
}

func wantExactFloods(t *testing.T, events []event, first int) {
	t.Helper()
	for name, steps := range exactFloods {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, floodRule("skip_past_last", steps), pattern.Limits{})
			r.play(events)
			r.wantFlood(first, len(events)-1)
			if r.overflows > 0 {
				t.Error("a limit was met")
			}
		})
	}
}

func TestShuffledFloodIsPutInOrder(t *testing.T) {
	events := flood(100_000, 50*time.Second)
	rng := rand.New(rand.NewPCG(1, 1))
	for from := 0; from < 100_000; from += 2000 {
		part := events[from : from+2001]
		rng.Shuffle(2000, func(i, j int) { part[i], part[j] = part[j], part[i] })
	}
	r := newRig(t, floodRule("skip_past_last", login), pattern.Limits{})
	r.play(events)
	r.wantFlood(0, 100_000)
}

func TestFloodPastTheLimitsKeepsItsAlertAndCount(t *testing.T) {
	for name, limits := range map[string]pattern.Limits{"readings": {Readings: 1000}, "bytes": {Bytes: 100_000}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, floodRule("skip_past_last", login), limits)
			for _, e := range flood(10_000, 50*time.Second) {
				r.send(e)
				if e.N%1701 == 0 {
					r.restart()
				}
				if r.key.Size() > 250_000 {
					t.Fatalf("the key holds %d bytes", r.key.Size())
				}
			}
			r.finish()
			r.wantFlood(0, 10_000)
			if r.overflows == 0 {
				t.Error("the limit was not reported")
			}
		})
	}
}

func TestSlidingFloodPastTheLimitsKeepsNearlyAllOfWithin(t *testing.T) {
	for _, seconds := range []int{65, 90, 140} {
		r := newRig(t, floodRule("skip_past_last", login), pattern.Limits{Readings: 2000})
		r.play(flood(seconds*200, time.Duration(seconds)*time.Second))
		if len(r.alerts) != 1 {
			t.Fatalf("got %d alerts", len(r.alerts))
		}
		if a := r.alerts[0]; a.End-a.Start >= 60*second || a.End-a.Start < 56*second || a.Count != (a.End-a.Start)/(5*ms)+1 {
			t.Errorf("%d s of flood: %d readings from %d to %d", seconds, a.Count, a.Start, a.End)
		}
	}
}

func TestFloodWithOneTimestampIsMatchedEarlyAndInFull(t *testing.T) {
	r := newRig(t, floodRule("skip_past_last", login), pattern.Limits{Readings: 1000})
	for _, e := range flood(20_000, 0) {
		if r.send(e); r.key.Size() > 250_000 {
			t.Fatalf("the key holds %d bytes", r.key.Size())
		}
	}
	r.finish()
	r.wantFlood(0, 20_000)
}

func TestFloodInTheMiddleDoesNotPushOutTheStart(t *testing.T) {
	steps := `{name: S, where: type == 0}, {name: X, where: type == 3, not: true}, ` + login
	events := flood(20_000, 50*time.Second)
	events[0].Type = 0
	r := newRig(t, floodRule("skip_past_last", steps), pattern.Limits{Readings: 1000})
	r.play(events)
	r.wantEvents(fmt.Sprintf(`{"S":[0],"A":%s,"B":[20000]}`, ends(1, 19_999)))
}

func TestThinningDoesNotReviveAVoidMatch(t *testing.T) {
	events := flood(20_000, 50*time.Second)
	events[0].Type, events[5000].Type = 0, 3
	steps := `{name: S, where: type == 0, times: 0..1}, {name: A, where: type == 1, times: 2+, until: type == 3}, ` +
		`{name: B, where: type == 2}`
	r := newRig(t, floodRule("skip_past_last", steps), pattern.Limits{Readings: 1000})
	r.play(events)
	if len(r.alerts) != 1 || r.alerts[0].Count != 5001 {
		t.Errorf("got %v, want one match of S, the 4,999 A's before the until, and B", r.alerts)
	}
}

func TestFloodUnderSkipToNextAlertsForEveryStart(t *testing.T) {
	const n = 8000
	for steps, wantCounts := range map[string]func(i int) int{
		login:                                  func(i int) int { return n + 1 - i },
		exactFloods["distinct"]:                func(i int) int { return n + 1 - i },
		`{name: A, where: type == 1}, ` + anyB: func(int) int { return 2 },
		`{name: A, where: type == 1}, {name: X, where: type == 3, not: true}`: func(int) int { return 1 },
	} {
		r := newRig(t, floodRule("skip_to_next", steps), pattern.Limits{})
		alerts := 0
		r.context.Emit = func(m *pattern.Match) {
			if m.Count != int64(wantCounts(alerts)) {
				t.Fatalf("%s: alert %d has count %d", steps, alerts, m.Count)
			}
			alerts++
		}
		r.play(flood(n, time.Second))
		if want := n + 1 - r.program.Steps[0].Min; alerts != want || r.overflows > 0 {
			t.Errorf("%s: %d alerts and %d overflows, want %d and none", steps, alerts, r.overflows, want)
		}
	}
}

// costlyFloods would take time quadratic or worse in their length to match exactly.
var costlyFloods = map[string]string{
	"any":       floodRule("no_skip", exactFloods["any"]),
	"ranges":    floodRule("no_skip", login),
	"unguarded": floodRule("skip_past_last", twoOrMoreA+`, {name: B, where: type * 1e9 > A.v + 1e9}`),
	"counted":   floodRule("skip_past_last", `{name: A, where: type == 1, times: 1000+}, `+anyB),
	"overlaps":  floodRule("skip_to_next", twoOrMoreA+`, {name: B, where: type == 2}, {name: X, where: type == 3, not: true}`),
}

func TestCostlyFloodSaysSoAndStillAlerts(t *testing.T) {
	for name, fields := range costlyFloods {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, fields, pattern.Limits{})
			r.play(flood(6000, time.Second))
			if len(r.alerts) == 0 || len(r.alerts) > pattern.DefaultNoSkipAttempts || r.overflows == 0 {
				t.Errorf("%d alerts and %d overflows, want some of each", len(r.alerts), r.overflows)
			}
		})
	}
}
