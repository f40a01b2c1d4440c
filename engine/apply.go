package engine

import (
	"slices"

	"weir/engine/rule"
)

// The reasons for which an alarm is resolved other than by its readings.
const (
	ruleDeleted  = "the rule was deleted"
	ruleChanged  = "the rule was changed"
	ruleDisabled = "the rule was disabled"
	keyForgotten = "the key was forgotten"
	keyEvicted   = "the key gave way to a limit"
	notExpected  = "the key is no longer expected"
)

// identity is what a rule must keep for its job to go on.
type identity struct{ id, shape string }

func identify(p *rule.Program) identity { return identity{p.ID, p.Shape} }

// Apply makes set the running rules. A rule that computes the same thing keeps all its state.
// One that computes something else starts afresh, while its open windows finish as they were.
func (e *Engine) Apply(set *rule.Set) {
	e.env.Lists = set.Lists
	before := slices.Concat(e.jobs, e.dormant)
	unclaimed := make(map[identity]*job, len(before))
	for _, j := range before {
		unclaimed[identify(j.program)] = j
	}
	e.jobs, e.dormant = nil, nil
	successors := make(map[string]*rule.Program, len(set.Programs))
	heirs := map[string]*job{}
	for _, p := range set.Programs {
		successors[p.ID] = p
		j := unclaimed[identify(p)]
		delete(unclaimed, identify(p))
		if j == nil {
			e.lastJob++
			j = e.newJob(e.lastJob, p)
			heirs[p.ID] = j
		}
		e.edit(j, p)
		e.await(j)
		if enabled(p) {
			e.jobs = append(e.jobs, j)
		} else {
			e.dormant = append(e.dormant, j)
		}
	}
	for _, j := range before {
		if unclaimed[identify(j.program)] != j {
			continue
		}
		if heir := heirs[j.program.ID]; heir != nil {
			e.inherit(heir, j)
		}
		e.supersede(j, successors[j.program.ID])
	}
	e.publish()
}

// enabled reports whether the rule is on for any key.
func enabled(p *rule.Program) bool {
	for _, s := range p.Overrides {
		if s.Enabled {
			return true
		}
	}
	return p.Settings.Enabled
}

// edit carries a job over to p, which has the job's shape.
func (e *Engine) edit(j *job, p *rule.Program) {
	if j.program != p || j.retiring || j.restored {
		j.stored = j.stored && j.program.Rule == p.Rule
		j.retiring, j.restored = false, false
		e.setProgram(j, p)
		e.revisit(j)
	} else if j.windows != nil {
		j.windows.SetProgram(p, e.env.Lists)
	}
	if !j.stored {
		e.list(j)
	}
	if p.Kind == rule.Silence {
		e.expect(j)
	}
}

// supersede ends a job that no rule claims. successor is the rule that now has its id, if any.
func (e *Engine) supersede(j *job, successor *rule.Program) {
	switch {
	case successor == nil:
		e.dropJob(j, ruleDeleted)
	case !enabled(successor):
		e.dropJob(j, ruleDisabled)
	case j.windows == nil || j.names.Len() == 0:
		e.dropJob(j, ruleChanged)
	default:
		j.retiring = true
		j.windows.SetProgram(j.program, e.env.Lists)
		e.jobs = append(e.jobs, j)
		e.revisit(j)
	}
}

func (e *Engine) dropJob(j *job, reason string) {
	for id := range j.all {
		e.removeKey(j, id, reason)
	}
	e.unsaved = slices.DeleteFunc(e.unsaved, func(other *job) bool { return other == j })
	e.dropped = append(e.dropped, j.number)
}

// dropRetired lets go of the replaced rules whose last window has fired.
func (e *Engine) dropRetired() {
	count := len(e.jobs)
	e.jobs = slices.DeleteFunc(e.jobs, func(j *job) bool {
		done := j.retiring && j.names.Len() == 0
		if done {
			e.dropJob(j, ruleChanged)
		}
		return done
	})
	if len(e.jobs) != count {
		e.publish()
	}
}

func (e *Engine) publish() {
	e.programs = make([]*rule.Program, len(e.jobs))
	for i, j := range e.jobs {
		e.programs[i] = j.program
	}
	e.version++
}

// revisit has every key of a job looked at again, after a change of its settings.
func (e *Engine) revisit(j *job) {
	for id := range j.all {
		if s := j.settings(id); j.program.Kind == rule.Silence {
			e.pauseSilence(j, id, !s.Enabled)
		} else if !s.Enabled {
			e.removeKey(j, id, ruleDisabled)
		}
	}
	e.wakeAll(j)
}
