package looptest

import (
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"weir/engine/report"
	"weir/ingest"
	"weir/ingest/servertest"
)

// Meter is a loop for benchmarks: it only counts, and its commits take no time.
type Meter struct {
	messages, commits atomic.Int64
}

// Start runs input until the benchmark ends.
func (m *Meter) Start(b *testing.B, input ingest.Input) {
	b.Cleanup(Drive(input, func() time.Duration {
		if input.Drain(m) {
			return 0
		}
		deadline, waiting := input.Deadline()
		if waiting && time.Until(deadline) > 0 {
			return time.Until(deadline)
		}
		if waiting {
			input.Save(m)
			input.Committed(true)
			m.commits.Add(1)
		}
		return time.Second
	}))
}

// Measure reports the process's CPU time and the commits, from calling send until b.N messages have come.
func (m *Meter) Measure(b *testing.B, send func()) {
	cpu := func() int64 {
		var usage syscall.Rusage
		servertest.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	b.ResetTimer()
	start := cpu()
	send()
	servertest.Eventually(b, "every message", func() bool { return m.messages.Load() >= int64(b.N) })
	b.StopTimer()
	b.ReportMetric(float64(cpu()-start)/float64(b.N), "cpu-ns/op")
	b.ReportMetric(float64(b.N)/float64(max(m.commits.Load(), 1)), "messages/commit")
}

// Message implements ingest.Sink.
func (m *Meter) Message(*ingest.Message) { m.messages.Add(1) }

// Skip implements ingest.Sink.
func (m *Meter) Skip(*ingest.Message, report.Reason, string) {}

// TimeOf implements ingest.Sink.
func (m *Meter) TimeOf(message *ingest.Message) (int64, bool) { return message.Time, true }

// Lost implements ingest.Sink.
func (m *Meter) Lost(string) {}

// Put implements engine.Writer.
func (m *Meter) Put(_, _ []byte) {}

// Delete implements engine.Writer.
func (m *Meter) Delete([]byte) {}

// DeletePrefix implements engine.Writer.
func (m *Meter) DeletePrefix([]byte) {}
