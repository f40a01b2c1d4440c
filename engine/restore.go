package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"weir/engine/alarm"
	"weir/engine/expr"
	"weir/engine/rule"
	"weir/engine/wire"
)

var errOrphan = errors.New("the record that it belongs to is missing")

// Restorer rebuilds a new engine from the records that Save wrote.
type Restorer struct {
	engine   *Engine
	programs map[identity]*rule.Program
	jobs     map[uint32]*job
}

// Restore begins to rebuild e, which must be new. set holds the rules that will be applied;
// they only spare the work of compiling the stored ones.
func (e *Engine) Restore(set *rule.Set) *Restorer {
	r := &Restorer{engine: e, programs: map[identity]*rule.Program{}, jobs: map[uint32]*job{ownJob: e.own}}
	e.env.Lists = set.Lists
	for _, p := range set.Programs {
		r.programs[identify(p)] = p
	}
	return r
}

// Record takes one record; they must come in ascending order of key. After an error,
// that record is left out and the rest can still be given.
func (r *Restorer) Record(key, value []byte) error {
	const header = 6 // 'j', the job's number and the kind of record
	if len(key) == 1 && key[0] == clocksRecord {
		return r.engine.clocks.readRecord(value)
	}
	if len(key) < header || key[0] != jobRecords {
		return wire.ErrMalformed
	}
	number, kind, rest := binary.BigEndian.Uint32(key[1:]), key[header-1], key[header:]
	r.engine.lastJob = max(r.engine.lastJob, number)
	j := r.jobs[number]
	switch {
	case kind == definitionRecord && j == nil:
		return r.definition(number, value)
	case j == nil:
		return errOrphan
	case kind == termsRecord && j.windows != nil && len(rest) == 4:
		return j.windows.RestoreTerms(binary.BigEndian.Uint32(rest), value)
	case kind == keyRecord:
		return r.key(j, wire.NewReader(rest), value)
	}
	return wire.ErrMalformed
}

// Done follows the last record, and comes before any other use of the engine.
// Its error tells of keys whose partial matches had to be dropped.
func (r *Restorer) Done() error {
	e := r.engine
	var failed error
	for j := range e.everyJob {
		if j.windows != nil {
			j.windows.Restored()
		}
		for id := range j.all {
			if j.matcher != nil {
				failed = errors.Join(failed, e.restoredMatches(j, id))
			}
		}
		e.wakeAll(j)
		e.recount(j)
	}
	return failed
}

func (e *Engine) restoredMatches(j *job, id uint32) error {
	matches := j.matches.At(id)
	size := matches.Size()
	err := j.matcher.Restored(matches)
	j.bytes += int64(matches.Size() - size)
	if err != nil {
		j.renewMatches(id)
		e.unstore(j, id)
		e.touch(j, id)
	}
	return err
}

func (c *clocks) readRecord(record []byte) error {
	r := wire.NewReader(record)
	wall, inputs := r.Span(), make([]inputClock, r.Count())
	for i := range inputs {
		inputs[i] = inputClock{name: r.Text(), running: r.Span()}
	}
	if len(inputs) == 0 || len(inputs) > math.MaxUint8+1 || r.Done() != nil {
		return wire.ErrMalformed
	}
	c.wall, c.inputs = wall, inputs
	return nil
}

func (r *Restorer) definition(number uint32, record []byte) error {
	fields := wire.NewReader(record)
	stored, definition := identity{fields.Text(), fields.Text()}, fields.Bytes()
	if err := fields.Done(); err != nil {
		return err
	}
	p := r.programs[stored]
	if p == nil {
		parsed, err := rule.ParseRule("stored rule", definition)
		if err == nil {
			p, err = rule.Compile(parsed, nil)
		}
		if err != nil {
			return fmt.Errorf("rule %s: %w", stored.id, err)
		}
		// Whatever tweak had enabled it is not stored, and its keys show that it was running.
		p.Settings.Enabled = true
	}
	j := r.engine.newJob(number, p)
	j.stored, j.restored = true, true
	r.jobs[number], r.engine.jobs = j, append(r.engine.jobs, j)
	return nil
}

func (r *Restorer) key(j *job, key *wire.Reader, record []byte) error {
	name, part := key.Bytes(), key.Rest()
	if err := key.Done(); err != nil {
		return err
	}
	id, known := j.names.FindBytes(name)
	switch {
	case len(part) == 0 && !known:
		return r.engine.readKey(j, string(name), wire.NewReader(record))
	case !known || j.matcher == nil:
		return errOrphan
	}
	return j.matcher.Restore(j.matches.At(id), part, record)
}

func (e *Engine) readKey(j *job, name string, r *wire.Reader) error {
	id := e.addKey(j, name)
	k := j.keys.At(id)
	flags, input := keyFlags(r.Uint())&storedFlags, r.Uint()
	k.flags |= flags&^hasExtra | stored
	k.last = r.Span()
	k.clock, k.arrived, k.seen, k.value = k.last+r.Span(), k.last+r.Span(), r.Span(), r.Float()
	// Both bounds only matter if the record of the clocks was lost.
	if input < uint64(len(e.clocks.inputs)) {
		k.input = uint8(input)
	}
	k.seen = min(k.seen, e.clocks.inputs[k.input].running)
	if j.windows != nil {
		k.series = j.windows.ReadSeries(r, k.last, j.settings(id))
	}
	if flags&hasExtra != 0 {
		j.readExtra(j.extra(id), k.input, r)
	}
	err := r.Done()
	if x := j.peek(id); err != nil {
		j.extra(id).alarm = alarm.State{}
		e.removeKey(j, id, "")
	} else if x != nil && x.alarm.Active {
		j.alarms++
	}
	return err
}

func (j *job) readExtra(x *extra, input uint8, r *wire.Reader) {
	x.alarm, x.offset = alarm.ReadState(r), r.Span()
	if count := r.Int(); count > 0 {
		x.run = lateRun{count: count, first: r.Span(), arrived: r.Span(), latest: r.Span()}
	}
	if count := r.Count(); count > 0 {
		x.notes = make(map[string]string, count)
		for range count {
			hole := r.Text()
			x.notes[hole] = r.Text()
		}
	}
	if r.Bool() {
		held := Reading{Time: r.Span(), Arrival: r.Span(), Topic: r.Text(), Payload: r.Bytes(), Input: input}
		held.Values = make([]expr.Value, r.Count())
		for i := range held.Values {
			held.Values[i] = expr.ReadValue(r)
		}
		j.hold(x, &held)
	}
}
