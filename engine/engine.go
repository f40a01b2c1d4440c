// Package engine turns readings and the passing of time into alerts. It does no I/O, starts no
// goroutine and reads no clock, so the same calls always give the same alerts. It is not safe for
// concurrent use.
//
// Each rule runs as a job, which holds the rule's keys. This package owns what all kinds of rule
// share: keys, their clocks and timers, alerts, limits and the stored records. The packages window,
// pattern and alarm hold what is particular to each.
package engine

import (
	"cmp"
	"time"

	"weir/engine/alarm"
	"weir/engine/expr"
	"weir/engine/pattern"
	"weir/engine/report"
	"weir/engine/rule"
)

// The default limits.
const (
	DefaultKeys  = 1_000_000
	DefaultState = 256 << 20
	DefaultIdle  = 7 * 24 * time.Hour
)

// Limits bound the engine's memory. A zero takes the default.
type Limits struct {
	Keys  int           // over all rules
	State int64         // bytes over all rules
	Idle  time.Duration // how long a key with nothing open is remembered
	// Pattern bounds each key of a pattern rule.
	Pattern pattern.Limits
}

// Options configure an Engine.
type Options struct {
	Gateway string
	// Nonce begins every alert's id. A gateway draws a new one at each start.
	Nonce uint64
	// Replay takes the time from the readings instead of from Tick, and trusts every timestamp.
	Replay bool
	Limits Limits
}

// Result is a value that a rule judged: a window's, or a reading's under a reading rule.
type Result struct {
	Program  *rule.Program
	Settings *rule.Settings
	Key      string
	alarm.Sample
	// Firing says that a firing alert was sent for it.
	Firing bool
}

// Sink receives all that the engine produces. An argument is only valid during the call.
type Sink interface {
	Alert(*alarm.Alert)
	Result(*Result)
	Aside(*report.Aside)
}

// Engine runs a set of rules.
type Engine struct {
	options Options
	sink    Sink
	clocks  clocks

	jobs     []*job // in the order of programs
	programs []*rule.Program
	dormant  []*job // jobs of disabled rules, which take no readings
	own      *job   // the engine's own alarms
	lastJob  uint32
	version  uint64

	keys    int
	size    int64
	nextDue int64 // no timer is due before this uptime
	serial  uint64

	unsaved []*job
	dropped []uint32 // jobs whose records are still to be deleted

	// Space that is reused from call to call.
	env      expr.Env
	last     lastKey
	matching matching
	alert    alarm.Alert
	result   Result
	aside    report.Aside
	name     []byte
	record   []byte
}

// New returns an engine with no rules.
func New(o Options, sink Sink) *Engine {
	o.Limits.Keys = cmp.Or(o.Limits.Keys, DefaultKeys)
	o.Limits.State = cmp.Or(o.Limits.State, DefaultState)
	o.Limits.Idle = cmp.Or(o.Limits.Idle, DefaultIdle)
	// One flooded key must thin its readings well before the limit on state would evict it.
	o.Limits.Pattern.Bytes = int(min(int64(cmp.Or(o.Limits.Pattern.Bytes, pattern.DefaultBytes)), o.Limits.State/4))
	e := &Engine{options: o, sink: sink, clocks: newClocks(), nextDue: never}
	e.own = e.newJob(ownJob, ownProgram())
	e.matching.Emit, e.matching.Overflow = e.matched, e.overflowed
	return e
}

// Programs are the rules to decode readings for; Add takes an index into them. They include replaced
// rules whose windows are still open. They change only in Apply and Tick, and Version with them.
func (e *Engine) Programs() []*rule.Program { return e.programs }

// Version changes whenever Programs does.
func (e *Engine) Version() uint64 { return e.version }

// Aside passes on what the decoder set aside, so that the engine can serve as its sink.
func (e *Engine) Aside(a *report.Aside) { e.sink.Aside(a) }

// Finish ends the input: every window closes and every waiting reading is released.
func (e *Engine) Finish() {
	for _, j := range e.jobs {
		for id := range j.all {
			e.flush(j, id)
		}
	}
}

// everyJob yields the jobs of all rules, and the engine's own.
func (e *Engine) everyJob(yield func(*job) bool) {
	for _, jobs := range [...][]*job{e.jobs, e.dormant, {e.own}} {
		for _, j := range jobs {
			if !yield(j) {
				return
			}
		}
	}
}
