package gateway

import (
	"math"
	"time"
)

const (
	never = time.Duration(math.MaxInt64)
	// While a backlog is read, alerts wait so that commits take about one part in backlogShare
	// of the time, but never longer than backlogHold.
	backlogShare = 20
	backlogHold  = time.Second
	// retryInterval spaces the commits that only find out whether a failed disk is back.
	retryInterval = time.Second
)

// pace decides when to commit. Each commit costs a sync and wears the flash, so there is one only
// for an alert, for a sender that waits, or after the interval; and none when idle.
type pace struct {
	interval time.Duration
	// pending says that there have been changes, the first of them at since.
	pending  bool
	since    time.Duration
	alerting bool
	behind   bool
	failing  bool
	// The last commit's end and length.
	ended, took time.Duration
}

func (p *pace) changed(now time.Duration) {
	if !p.pending {
		p.pending, p.since = true, now
	}
}

// commitAt is the uptime at which the next commit is due.
func (l *loop) commitAt() time.Duration {
	p := &l.pace
	if l.engine.Unsaved() || l.store.Dirty() {
		p.changed(l.now.uptime)
	}
	at := never
	if p.pending {
		at = p.since + p.interval
		if p.since < p.ended+p.interval/2 {
			// Under steady input, commit a little early. ext4 journals the log's new time 5 s after
			// a write, which costs three times the commit itself; this way two commits share that.
			at = p.ended + p.interval/20*19
		}
	}
	for _, s := range l.sources {
		if deadline, waiting := s.Deadline(); waiting {
			// A deadline may have been set during this turn, so it is held against a fresh clock.
			at = min(at, l.now.uptime+deadline.Sub(l.clock().wall))
		}
	}
	switch {
	case p.alerting && p.behind:
		return min(at, p.ended+min(backlogShare*p.took, backlogHold))
	case p.alerting:
		return l.now.uptime
	case p.failing:
		return p.ended + retryInterval
	}
	return at
}

// commit stores the state, the inputs' positions and the new alerts as one, and only then lets
// the inputs acknowledge.
func (l *loop) commit() {
	began := l.clock().uptime
	l.save()
	err := l.store.Commit()
	for _, s := range l.sources {
		s.Committed(err == nil)
	}
	ended := l.clock().uptime
	l.pace = pace{interval: l.pace.interval, failing: err != nil, ended: ended, took: ended - began}
	l.watchDisk(err)
}
