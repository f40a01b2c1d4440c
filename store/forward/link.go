package forward

import (
	"log/slog"
	"sync"
	"time"

	"weir/engine/report"
	"weir/ingest/connect"
	"weir/ingest/retry"
)

// logEvery spaces out the log lines of a link that keeps coming and going.
const logEvery = time.Minute

// link is a sender, and how it is faring.
type link struct {
	sender sender
	name   string // of the output
	what   string // what it carries, and to which topic
	log    *slog.Logger
	pause  retry.Backoff

	mu       sync.Mutex
	tried    bool
	err      error
	logged   bool // the present failure is in the log
	loggedAt time.Time
}

// note records how the last attempt went.
func (l *link) note(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tried, l.err = true, err
	switch {
	case err == nil && l.logged:
		l.logged = false
		l.log.Info("output is working again", "output", l.name, "for", l.what)
	case err != nil && !l.logged && time.Since(l.loggedAt) >= logEvery:
		l.logged, l.loggedAt = true, time.Now()
		cause, remedy := connect.Explain(err)
		l.log.Warn("output is failing; weir keeps trying", "output", l.name, "for", l.what, "cause", cause, "remedy", remedy)
	}
}

// condition says whether the link is known to work, and if it is known not to, why.
func (l *link) condition() (up bool, problem *report.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		return l.tried, nil
	}
	p := connect.Problem("output_down", l.name, l.err)
	p.Message = "cannot send " + l.what + ": " + p.Message
	return false, &p
}
