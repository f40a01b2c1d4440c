// Package looptest stands in for the gateway's loop and its disk, in the tests of inputs.
package looptest

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/engine/report"
	"weir/ingest"
	"weir/ingest/servertest"
)

const commitInterval = 300 * time.Millisecond

// Disk is what outlasts a Loop. The zero value is empty.
type Disk struct {
	records  map[string][]byte
	payloads []string
}

// Mode is how a Loop's commits go.
type Mode int

// The modes.
const (
	Working Mode = iota
	Frozen       // no commit is tried, as just before a crash
	Mute         // commits reach the disk but the input is not told, as just before a crash
	Failing      // the disk is full
)

// View is what a Loop has seen so far.
type View struct {
	// Payloads are those on the disk at the start, then those drained since. Durable is how many are on the disk now.
	Payloads []string
	Durable  int
	Topics   []string // of the messages drained
	Skipped  map[report.Reason]int
	Lost     []string
	Commits  int // those that wrote something
	Timed    int // calls of TimeOf
	Records  int // on the disk
}

// Loop drives one input.
type Loop struct {
	t     testing.TB
	input ingest.Input
	stop  func()

	mu      sync.Mutex
	mode    Mode
	disk    *Disk
	open    map[string][]byte // the changes not yet durable; nil deletes
	view    View
	savedAt time.Time
}

// Start restores input from disk and runs it until Stop, Kill or the end of the test.
func Start(t testing.TB, input ingest.Input, disk *Disk) *Loop {
	t.Helper()
	if disk.records == nil {
		disk.records = map[string][]byte{}
	}
	for _, key := range slices.Sorted(maps.Keys(disk.records)) {
		servertest.Must(t, input.Restore([]byte(key), disk.records[key]))
	}
	l := &Loop{t: t, input: input, disk: disk, open: map[string][]byte{}, savedAt: time.Now()}
	l.view = View{Payloads: slices.Clone(disk.payloads), Skipped: map[report.Reason]int{}}
	l.stop = Drive(input, l.turn)
	t.Cleanup(l.Kill)
	return l
}

// Drive runs input, and calls turn whenever it wakes the loop or the wait that turn returned is over.
// The function returned ends the turns, then the input.
func Drive(input ingest.Input, turn func() time.Duration) (stop func()) {
	wake := make(chan struct{}, 1)
	turning, endTurns := context.WithCancel(context.Background())
	running, endRun := context.WithCancel(context.Background())
	var turns, run sync.WaitGroup
	run.Go(func() {
		input.Run(running, func() {
			select {
			case wake <- struct{}{}:
			default:
			}
		})
	})
	turns.Go(func() {
		timer := time.NewTimer(0)
		defer timer.Stop()
		for turning.Err() == nil {
			timer.Reset(turn())
			select {
			case <-wake:
			case <-timer.C:
			case <-turning.Done():
			}
		}
	})
	return func() { endTurns(); turns.Wait(); endRun(); run.Wait() }
}

func (l *Loop) turn() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	more := l.input.Drain((*sink)(l))
	if time.Until(l.due()) <= 0 {
		l.commit()
	}
	if more {
		return 0
	}
	return time.Until(l.due())
}

func (l *Loop) due() time.Time {
	due := l.savedAt.Add(commitInterval)
	if deadline, ok := l.input.Deadline(); ok && deadline.Before(due) && (l.mode == Working || l.mode == Failing) {
		return deadline
	}
	return due
}

func (l *Loop) commit() {
	l.savedAt = time.Now()
	if l.mode == Frozen {
		return
	}
	l.input.Save((*sink)(l))
	if l.mode != Failing {
		if len(l.open) > 0 || len(l.view.Payloads) > len(l.disk.payloads) {
			l.view.Commits++
		}
		maps.Copy(l.disk.records, l.open)
		for key, value := range l.open {
			if value == nil {
				delete(l.disk.records, key)
			}
		}
		clear(l.open)
		l.disk.payloads = l.view.Payloads
	}
	if l.mode != Mute {
		l.input.Committed(l.mode == Working)
	}
}

// Set changes how commits go from now on.
func (l *Loop) Set(mode Mode) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mode = mode
}

// Stop commits and ends the input.
func (l *Loop) Stop() {
	l.mu.Lock()
	l.commit()
	l.mu.Unlock()
	l.Kill()
}

// Kill ends the input, and loses what was not committed.
func (l *Loop) Kill() { l.stop() }

// View returns what the loop has seen. Its slices must not be changed.
func (l *Loop) View() View {
	l.mu.Lock()
	defer l.mu.Unlock()
	view := l.view
	view.Skipped, view.Durable, view.Records = maps.Clone(view.Skipped), len(l.disk.payloads), len(l.disk.records)
	return view
}

// Status is the input's.
func (l *Loop) Status() ingest.Status { return l.input.Status() }

// Await returns the first view that done accepts.
func (l *Loop) Await(what string, done func(View) bool) (view View) {
	l.t.Helper()
	defer func() {
		if l.t.Failed() {
			l.t.Logf("%d payloads, skipped %v, lost %v, status %+v", len(view.Payloads), view.Skipped, view.Lost, l.input.Status())
		}
	}()
	servertest.Eventually(l.t, what, func() bool { view = l.View(); return done(view) })
	return view
}

// Expect waits for as many payloads as want has, and fails the test unless they are those, in that order.
func (l *Loop) Expect(want ...string) View {
	l.t.Helper()
	view := l.Await(strconv.Itoa(len(want))+" payloads", func(v View) bool { return len(v.Payloads) >= len(want) })
	for i, got := range view.Payloads {
		if i >= len(want) || got != want[i] {
			l.t.Fatalf("got %d payloads, want %d; from number %d they are %.40q, want %.40q",
				len(view.Payloads), len(want), i, view.Payloads[i:min(i+5, len(view.Payloads))], want[i:min(i+5, len(want))])
		}
	}
	return view
}

// AwaitDurable waits until count payloads are on the disk.
func (l *Loop) AwaitDurable(count int) View {
	l.t.Helper()
	return l.Await(strconv.Itoa(count)+" durable payloads", func(v View) bool { return v.Durable >= count })
}

// AwaitCaughtUp waits until the input is up and has no backlog.
func (l *Loop) AwaitCaughtUp() {
	l.t.Helper()
	l.Await("the input to catch up", func(View) bool { s := l.input.Status(); return s.Up && s.CaughtUp })
}

// AwaitProblem waits for a problem with that code, whose message or remedy has those words.
func (l *Loop) AwaitProblem(code, words string) ingest.Status {
	l.t.Helper()
	var status ingest.Status
	l.Await("the problem "+code+": "+words, func(View) bool {
		status = l.input.Status()
		return slices.ContainsFunc(status.Problems, func(p report.Problem) bool {
			return p.Code == code && strings.Contains(p.Message+" "+p.Remedy, words)
		})
	})
	return status
}

// Numbers returns the texts of the integers from first up to, and without, end.
func Numbers(first, end int) []string {
	var texts []string
	for n := first; n < end; n++ {
		texts = append(texts, strconv.Itoa(n))
	}
	return texts
}

// sink is a Loop as its input sees it. A payload that is an integer is its own event time.
type sink Loop

func (s *sink) Message(m *ingest.Message) {
	s.view.Payloads, s.view.Topics = append(s.view.Payloads, string(m.Payload)), append(s.view.Topics, m.Topic)
}

func (s *sink) Skip(_ *ingest.Message, reason report.Reason, _ string) { s.view.Skipped[reason]++ }

func (s *sink) TimeOf(m *ingest.Message) (int64, bool) {
	s.view.Timed++
	at, err := strconv.ParseInt(string(m.Payload), 10, 64)
	return at, err == nil
}

func (s *sink) Lost(detail string)    { s.view.Lost = append(s.view.Lost, detail) }
func (s *sink) Put(key, value []byte) { s.open[string(key)] = slices.Clone(value) }
func (s *sink) Delete(key []byte)     { s.open[string(key)] = nil }
func (s *sink) DeletePrefix([]byte)   { s.t.Error("no input is expected to delete by prefix") }
