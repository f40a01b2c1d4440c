package pattern

import (
	"cmp"
	"time"

	"weir/engine/expr"
	"weir/engine/rule"
)

// The limits that apply where Limits has a zero.
const (
	DefaultAttempts = 250_000
	// DefaultNoSkipAttempts is lower because under no_skip every attempt can become an alert.
	DefaultNoSkipAttempts = 10_000
	DefaultReadings       = 250_000
	DefaultBytes          = 64 << 20
)

// Limits bounds one key. Readings and Bytes bound the waiting readings and the log, each.
type Limits struct {
	Attempts, Readings, Bytes int
}

// Context is what a key is matched under, and where its matches go.
type Context struct {
	Within time.Duration
	// Params is kept with the readings that were judged by it, so it must never be changed in place.
	Params []float64
	Lists  expr.Lists
	Emit   func(*Match)
	// Overflow is told, in words, whenever a limit makes the matcher give something up.
	Overflow func(detail string)
}

// Match is one match of the pattern. It is valid until Emit returns.
type Match struct {
	// Start and End are the times of the first and last reading. Count is the number of readings.
	Start, End, Count int64
	// Events is a JSON object with the payloads that each step took.
	Events []byte
	// Fields is the JSON object that select describes, or nil.
	Fields []byte
	// Notes has the text of each payload field in the rule's message, from the latest step that has it.
	Notes map[string]string
}

// Matcher matches one rule, a key at a time. It is not safe for concurrent use.
type Matcher struct {
	plan
	limits Limits

	// The rest is scratch space, shared by all keys.
	env      expr.Env
	admitted reading
	pass     pass
	retrace  search // from one start, over the log
	path     path
	match    Match
	record   []byte
	spare    []*state // that keys have finished with
}

// New returns a matcher for a pattern rule. Keys stay valid across matchers of equal Shape.
func New(p *rule.Program, limits Limits) *Matcher {
	attempts := DefaultAttempts
	if p.AfterMatch == rule.NoSkip {
		attempts = DefaultNoSkipAttempts
	}
	m := &Matcher{plan: newPlan(p), limits: Limits{
		Attempts: cmp.Or(limits.Attempts, attempts),
		Readings: cmp.Or(limits.Readings, DefaultReadings),
		Bytes:    cmp.Or(limits.Bytes, DefaultBytes),
	}}
	m.match.Notes = map[string]string{}
	m.pass.plan, m.pass.maxAttempts = &m.plan, m.limits.Attempts
	m.retrace = search{mode: keepBest, queues: make([]queue, len(m.gates))}
	return m
}
