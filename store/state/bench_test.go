package state_test

import (
	"fmt"
	"testing"

	"weir/store/state"
)

const benchLog = 2 << 20

func benchKeys(n int) [][]byte {
	keys := make([][]byte, n)
	for i := range keys {
		keys[i] = fmt.Appendf(nil, "overheat/sensor%d", i*7919%n)
	}
	return keys
}

func commitAll(b *testing.B, s *state.Store, keys [][]byte) {
	value := make([]byte, 50)
	for _, key := range keys {
		s.Put(key, value)
	}
	must(b, s.Commit())
}

// BenchmarkCommit rewrites every key in each commit. Its time includes the folds.
func BenchmarkCommit(b *testing.B) {
	for _, n := range []int{1, 100, 100_000} {
		b.Run(fmt.Sprint(n, " keys"), func(b *testing.B) {
			s, keys := open(b, b.TempDir(), state.Options{LogBytes: benchLog}), benchKeys(n)
			b.ReportAllocs()
			for b.Loop() {
				commitAll(b, s, keys)
				s.Settle()
			}
			b.ReportMetric(float64(s.Status().WrittenBytes)/float64(b.N), "written-B/op")
		})
	}
}

// BenchmarkStartAfterKill loads 100,000 keys from a checkpoint and a nearly full log.
func BenchmarkStartAfterKill(b *testing.B) {
	dir, keys := b.TempDir(), benchKeys(100_000)
	s := open(b, dir, state.Options{LogBytes: benchLog})
	for range 8 {
		commitAll(b, s, keys)
		s.Settle()
	}
	for b.Loop() {
		b.StopTimer()
		copied := killed(b, s, dir)
		b.StartTimer()
		again := open(b, copied, state.Options{LogBytes: benchLog})
		must(b, again.Load(func(_, _ []byte) error { return nil }))
		b.StopTimer()
		must(b, again.Close())
		b.StartTimer()
	}
}

// BenchmarkOutbox is the cost of one alert from Send to its acknowledgement, in commits of 100.
func BenchmarkOutbox(b *testing.B) {
	s := open(b, b.TempDir(), state.Options{LogBytes: benchLog})
	reader := follow(s, "out")[0]
	alert := &state.Record{Rule: "overheat", Severity: "warning", Key: "s1", Body: make([]byte, 350)}
	var entries []state.Entry
	b.ReportAllocs()
	for i := 1; b.Loop(); i++ {
		if s.Send(alert); i%100 == 0 {
			must(b, s.Commit())
			var err error
			entries, err = reader.Read(entries[:0])
			must(b, err)
			reader.Ack(nil)
		}
	}
}
