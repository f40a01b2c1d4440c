package pattern_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"weir/engine/expr"
	"weir/engine/pattern"
)

// BenchmarkLogins sends 100,000 logins a minute over 10,000 keys, three in four of which fit no step.
func BenchmarkLogins(b *testing.B) {
	r := newRig(b, floodRule("skip_past_last", login), pattern.Limits{})
	r.context.Emit = func(*pattern.Match) {}
	keys := make([]pattern.Key, 10_000)
	var values [20][]expr.Value
	for i := range values {
		values[i] = event{Type: append([]int{1, 1, 1, 1, 2}, make([]int, 15)...)[i]}.values(r.program)
	}
	payload := []byte(`{"src_ip":"10.0.12.140","hostname":"host-40","login_type":1,"timestamp":1700000000000}`)
	rng := rand.New(rand.NewPCG(1, 1))
	b.ReportAllocs()
	for now := int64(0); b.Loop(); now += 3 * ms / 5 {
		key := &keys[rng.IntN(len(keys))]
		r.matcher.Add(key, &r.context, now, "", values[rng.IntN(len(values))], payload)
		r.matcher.Advance(key, &r.context, now-2*second)
	}
}

func BenchmarkFlood(b *testing.B) {
	run := func(name, fields string, n int, span time.Duration) {
		b.Run(fmt.Sprintf("%s/%d/%s", name, n, span), func(b *testing.B) {
			events := flood(n, span)
			for b.Loop() {
				r := newRig(b, fields, pattern.Limits{})
				r.context.Emit = func(*pattern.Match) {}
				r.play(events)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/reading")
		})
	}
	run("login", floodRule("skip_past_last", login), 1_000_000, 50*time.Second)
	run("login", floodRule("skip_past_last", login), 1_000_000, 500*time.Second)
	run("skip_to_next", floodRule("skip_to_next", login), 100_000, 50*time.Second)
	for name, steps := range exactFloods {
		run(name, floodRule("skip_past_last", steps), 100_000, 50*time.Second)
	}
	for name, fields := range costlyFloods {
		run("costly "+name, fields, 100_000, 50*time.Second)
		run("costly "+name, fields, 100_000, 100_000*time.Second)
	}
}
