package gateway

import (
	"time"

	"weir/engine/report"
	"weir/ingest"
)

const (
	// catchUpPatience is the longest that timers and patterns wait for an input to catch up.
	catchUpPatience = 5 * time.Minute
	// connectPatience is the longest that patterns wait for an input to connect or to fail.
	connectPatience = 5 * time.Second
)

// A source is an input as the loop knows it, and the sink for its messages.
type source struct {
	ingest.Input
	loop    *loop
	number  uint8
	records *namespace

	status   ingest.Status
	behind   bool
	joined   bool          // it has caught up since it last connected
	waited   time.Duration // how much longer it has been behind than caught up, lately
	downFor  time.Duration
	messages int64
	now      int64
}

func (s *source) drain() (more bool) {
	s.now, _ = s.loop.nanoseconds()
	before := s.messages
	more = s.Drain(s)
	if s.messages != before {
		s.loop.pace.changed(s.loop.now.uptime)
	}
	s.status = s.Status()
	s.behind = more || s.status.Up && !s.status.CaughtUp
	s.joined = s.status.Up && (s.joined || !s.behind || s.waited == catchUpPatience)
	s.loop.engine.SetCatchingUp(s.number, !s.joined && len(s.status.Problems) == 0 && (s.status.Up || s.downFor < connectPatience))
	return more
}

// flowed accounts for the time since the last drain, and reports whether a key's silence
// during it meant anything.
func (s *source) flowed(passed time.Duration) bool {
	if !s.status.Up {
		s.downFor += passed
		return false
	}
	if s.downFor = 0; !s.behind {
		s.waited = max(0, s.waited-passed)
		return true
	}
	s.waited = min(s.waited+passed, catchUpPatience)
	return s.waited == catchUpPatience
}

// Message implements ingest.Sink.
func (s *source) Message(m *ingest.Message) {
	if s.loop.emitter.isOwn(m) {
		s.Skip(m, report.OwnAlert, "")
		return
	}
	s.messages++
	s.loop.decoder.Decode(m, s.number, s.now)
}

// Skip implements ingest.Sink.
func (s *source) Skip(m *ingest.Message, reason report.Reason, detail string) {
	if reason == report.TooLarge {
		s.messages++
	}
	s.loop.asides.Add(&report.Aside{Reason: reason, Detail: detail, Topic: m.Topic, Payload: m.Payload}, s.loop.now.wall)
}

// TimeOf implements ingest.Sink.
func (s *source) TimeOf(m *ingest.Message) (int64, bool) { return s.loop.decoder.TimeOf(m) }

// Lost implements ingest.Sink.
func (s *source) Lost(detail string) {
	s.loop.reportLoss(readingsLost, s.Name(), detail)
	s.loop.remember(s.Name(), detail)
}
