package broker

import (
	"slices"
	"sync"
	"time"

	"weir/engine/report"
)

// troubleLasts is how long an event, such as a refused login, stays among the problems.
const troubleLasts = 5 * time.Minute

// troubles turns events into problems, keeping the latest of each code.
type troubles struct {
	mu     sync.Mutex
	recent []trouble
}

type trouble struct {
	report.Problem
	at time.Time
}

// note reports whether the problem is of a kind that was not current.
func (t *troubles) note(p report.Problem) (isNew bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expire()
	others := len(t.recent)
	t.recent = slices.DeleteFunc(t.recent, func(old trouble) bool { return old.Code == p.Code })
	isNew = len(t.recent) == others
	t.recent = append(t.recent, trouble{p, time.Now()})
	return isNew
}

func (t *troubles) current() []report.Problem {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expire()
	var problems []report.Problem
	for _, recent := range t.recent {
		problems = append(problems, recent.Problem)
	}
	return problems
}

func (t *troubles) expire() {
	t.recent = slices.DeleteFunc(t.recent, func(old trouble) bool { return time.Since(old.at) > troubleLasts })
}
