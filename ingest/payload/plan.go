package payload

import (
	"cmp"
	"fmt"
	"slices"

	"weir/engine/expr"
	"weir/engine/rule"
)

// plan says how to decode the messages of all topics that the same rules read.
// It has three tiers, so that rules share whatever they have in common:
// a group is one pass over the payload, a timing one reading of the time, a view one list of values.
type plan struct {
	groups []*group
}

// group is the rules that have the same format and the same each.
type group struct {
	// transcode fills the batch from a message that is not JSON.
	transcode func(*Decoder, *group) error
	fields    fieldSet
	each      expr.Path
	eachSlot  int
	envelope  []envelopeField
	// takesText says that some rule has a use for a payload of plain words, such as ON.
	takesText bool
	timings   []*timing
	values    []expr.Value // the reading in hand, by the slots of fields
	sampled   bool
}

// envelopeField is a field that comes from around the payload.
type envelopeField struct {
	slot  int
	level int // of the topic, or one of the two below
}

const (
	wholeTopic = -1
	recordKey  = -2
)

// timing is the rules of a group that take their time from the same field, in the same zone.
type timing struct {
	slot     int // noSlot for the arrival time
	timeline *timeline
	views    []*view
}

// view is the rules of a timing that name the same fields.
type view struct {
	slots    []int // in the group, for each of the rules' own slots
	values   []expr.Value
	inPlace  bool  // values is the start of the group's, so there is nothing to copy
	awaited  []int // the rules' slots that no reading has filled yet
	started  bool  // there has been a reading
	programs []int
}

func (d *Decoder) newPlan(matches []match) *plan {
	p := &plan{}
	groups := map[[2]string]*group{}
	views := map[string]*view{}
	for _, m := range matches {
		program := d.programs[m.program]
		id := [2]string{cmp.Or(program.Format, "json"), program.Each.String()}
		g := groups[id]
		if g == nil {
			g = &group{transcode: transcoder(program.Format), each: program.Each}
			groups[id] = g
			p.groups = append(p.groups, g)
		}
		slots := g.bind(program, m.captures)
		t := d.timingFor(g, program, slots)
		viewID := fmt.Sprintf("%p %v", t, slots)
		if views[viewID] == nil {
			views[viewID] = &view{slots: slots}
			t.views = append(t.views, views[viewID])
		}
		views[viewID].programs = append(views[viewID].programs, m.program)
	}
	for _, g := range p.groups {
		g.allocate()
	}
	return p
}

func transcoder(format string) func(*Decoder, *group) error {
	switch format {
	case "influx":
		return (*Decoder).readInflux
	case "senml":
		return (*Decoder).readSenML
	case "sparkplug":
		return (*Decoder).readSparkplug
	}
	return nil
}

// bind gives each of a rule's fields a slot in the group.
func (g *group) bind(p *rule.Program, captures []rule.Capture) []int {
	slots := make([]int, len(p.Fields))
	needsObject := false
	for i, path := range p.Fields {
		if level, ok := envelopeLevel(path, captures); ok {
			slots[i] = g.envelopeSlot(level)
			continue
		}
		slots[i] = g.fields.add(path)
		g.takesText = g.takesText || slices.Equal(path, expr.Field(bareField))
		needsObject = needsObject || i != p.Time
	}
	g.takesText = g.takesText || !needsObject || p.Kind == rule.Silence
	return slots
}

func envelopeLevel(path expr.Path, captures []rule.Capture) (int, bool) {
	if len(path) != 1 {
		return 0, false
	}
	switch path[0].Name {
	case expr.TopicField:
		return wholeTopic, true
	case expr.KeyField:
		return recordKey, true
	}
	for _, c := range captures {
		if c.Name == path[0].Name {
			return c.Level, true
		}
	}
	return 0, false
}

func (g *group) envelopeSlot(level int) int {
	for _, f := range g.envelope {
		if f.level == level {
			return f.slot
		}
	}
	slot := g.fields.newSlot()
	g.envelope = append(g.envelope, envelopeField{slot, level})
	return slot
}

func (d *Decoder) timingFor(g *group, p *rule.Program, slots []int) *timing {
	slot, line := noSlot, d.timelineOf(p)
	if p.Time >= 0 {
		slot = slots[p.Time]
	} else if d.options.Replay {
		slot = g.fields.add(expr.Field(rule.DefaultTime))
	}
	for _, t := range g.timings {
		if t.slot == slot && t.timeline == line {
			return t
		}
	}
	t := &timing{slot: slot, timeline: line}
	g.timings = append(g.timings, t)
	return t
}

// allocate makes room for the values, once all slots are known.
func (g *group) allocate() {
	g.eachSlot = noSlot
	if len(g.each) > 0 {
		g.eachSlot = g.fields.add(g.each)
	}
	g.values = make([]expr.Value, g.fields.slots)
	for _, t := range g.timings {
		for _, v := range t.views {
			for i := range v.slots {
				v.awaited = append(v.awaited, i)
			}
			if v.inPlace = slices.Equal(v.slots, v.awaited); v.inPlace {
				v.values = g.values[:len(v.slots):len(v.slots)]
			} else {
				v.values = make([]expr.Value, len(v.slots))
			}
		}
	}
}
