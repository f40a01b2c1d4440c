package engine

import (
	"math"

	"weir/engine/alarm"
	"weir/engine/pattern"
	"weir/engine/rule"
	"weir/engine/slab"
	"weir/engine/window"
)

const (
	never   = math.MaxInt64
	unheard = math.MinInt64 // the clock of a key before its first reading

	// What a key and its extra cost in memory, apart from names, windows and partial matches.
	keyBytes   = 128
	extraBytes = 320
)

// A job is the state of one rule, for as long as the rule computes the same thing.
type job struct {
	number  uint32
	program *rule.Program
	// retiring marks a replaced window rule. It opens nothing, and goes with its last window.
	retiring bool
	// restored marks a job that Apply has yet to see.
	restored bool
	// hasNotes says that the rule's message names fields of the payload.
	hasNotes bool

	keys   slab.Slab[key]
	names  slab.Names // a name's number is its key's id
	extras map[uint32]*extra

	windows *window.Table
	matcher *pattern.Matcher
	matches slab.Slab[pattern.Key]
	awaited []uint8 // the inputs that feed the pattern and are catching up

	// follows says that its last key had the same name and id as the job before it had just seen.
	follows bool

	timers timers
	hand   uint32 // where the search for a key to evict goes on

	readings int64
	alarms   int
	bytes    int64 // of keys, extras and partial matches
	counted  int64 // the job's share of Engine.size

	stored  bool // its definition has been saved
	listed  bool // it is in Engine.unsaved
	changed []uint32
	removed []string
}

type keyFlags uint16

const (
	stamped  keyFlags = 1 << iota // its last reading took its time from the gateway's clock
	doubtful                      // its clock rests on one reading
	repeated                      // it has had more than one reading
	paused                        // its silence rule is disabled
	hasExtra
	inUse
	changed
	stored
	// A silence rule knows the key only from an earlier definition, which had another where or value.
	oldWhere
	oldValue
	deferred // it has readings that wait for another input to catch up

	inherited   = oldWhere | oldValue
	storedFlags = stamped | doubtful | repeated | paused | hasExtra | inherited | deferred
)

// A key is what every key of every rule needs. It holds no pointer, so that a million cost little.
type key struct {
	clock   int64 // in the key's own time: a reading's time less extra.offset
	last    int64 // the time of its last reading
	arrived int64 // when that reading arrived
	seen    int64 // its input's running time at that moment
	value   float64
	series  window.Series
	input   uint8
	flags   keyFlags
}

func (k *key) has(f keyFlags) bool { return k.flags&f != 0 }

func (k *key) set(f keyFlags, on bool) {
	if k.flags &^= f; on {
		k.flags |= f
	}
}

// An extra is what only a few keys need at a time.
type extra struct {
	alarm alarm.State
	// offset is how far the gateway's clock has stepped under a key that it stamps.
	offset int64
	held   *Reading // a reading far ahead, waiting to be confirmed
	run    lateRun
	notes  map[string]string // the last text of the payload fields in the rule's message
}

func (e *Engine) newJob(number uint32, p *rule.Program) *job {
	j := &job{number: number, extras: map[uint32]*extra{}, timers: timers{next: never}}
	if p.Kind == rule.Window {
		j.windows = window.NewTable(p)
	}
	e.setProgram(j, p)
	return j
}

func (e *Engine) setProgram(j *job, p *rule.Program) {
	j.program, j.hasNotes = p, false
	for _, part := range p.Message {
		j.hasNotes = j.hasNotes || part.Hole != "" && part.Slot >= 0
	}
	switch p.Kind {
	case rule.Window:
		j.windows.SetProgram(p, e.env.Lists)
	case rule.Pattern:
		j.matcher = pattern.New(p, e.options.Limits.Pattern)
	case rule.Reading, rule.Silence:
	}
}

// all yields the id of each key, in a fixed order. The key may be removed meanwhile.
func (j *job) all(yield func(uint32) bool) {
	for id := range j.keys.Len() {
		if j.keys.At(id).has(inUse) && !yield(id) {
			return
		}
	}
}

func (j *job) name(id uint32) string { return j.names.Name(id) }

func (j *job) settings(id uint32) *rule.Settings { return j.program.SettingsFor(j.name(id)) }

// peek returns the key's extra, or nil.
func (j *job) peek(id uint32) *extra {
	if !j.keys.At(id).has(hasExtra) {
		return nil
	}
	return j.extras[id]
}

// extra returns the key's extra, making one if need be. tidy gives it back.
func (j *job) extra(id uint32) *extra {
	x := j.peek(id)
	if x == nil {
		x = new(extra)
		j.extras[id] = x
		j.keys.At(id).set(hasExtra, true)
		j.bytes += extraBytes
	}
	return x
}

// tidy frees the key's extra if it holds nothing.
func (j *job) tidy(id uint32) {
	if x := j.peek(id); x != nil && x.alarm.Idle() && x.offset == 0 && x.held == nil && x.run.count == 0 && x.notes == nil {
		j.dropExtra(id)
	}
}

func (j *job) dropExtra(id uint32) {
	j.release(j.extras[id])
	delete(j.extras, id)
	j.keys.At(id).set(hasExtra, false)
	j.bytes -= extraBytes
}

func (j *job) offset(id uint32) int64 {
	if x := j.peek(id); x != nil {
		return x.offset
	}
	return 0
}

func (e *Engine) addKey(j *job, name string) uint32 {
	id := j.names.Add(name)
	if id == j.keys.Len() {
		j.keys.Grow()
		j.timers.cover(id)
		if j.matcher != nil {
			j.matches.Grow()
		}
	}
	*j.keys.At(id) = key{clock: unheard, value: math.NaN(), series: window.NewSeries(), flags: inUse}
	j.bytes += keyBytes + int64(len(name))
	e.keys++
	return id
}

// removeKey forgets a key and what it holds, and resolves its alarm with reason.
func (e *Engine) removeKey(j *job, id uint32, reason string) {
	e.resolveFor(j, id, reason)
	k, name := j.keys.At(id), j.name(id)
	if k.has(hasExtra) {
		j.dropExtra(id)
	}
	if j.windows != nil {
		j.windows.Drop(&k.series)
	}
	if j.matcher != nil {
		j.renewMatches(id)
	}
	e.unstore(j, id)
	*k = key{}
	j.names.Remove(id)
	j.bytes -= keyBytes + int64(len(name))
	e.keys--
	e.recount(j)
}

// recount brings the job's share of the engine's size up to date.
func (e *Engine) recount(j *job) {
	size := j.bytes
	if j.windows != nil {
		size += j.windows.Size()
	}
	e.size += size - j.counted
	j.counted = size
}

// flush fires or releases all that a key has open, as at the end of its input.
func (e *Engine) flush(j *job, id uint32) {
	switch j.program.Kind {
	case rule.Window:
		e.advanceWindows(j, id, unheard, never, never)
	case rule.Pattern:
		e.advanceMatches(j, id, j.settings(id), never)
	case rule.Reading, rule.Silence:
	}
}
