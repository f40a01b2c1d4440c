package pattern

import (
	"slices"

	"weir/engine/expr"
	"weir/engine/rule"
)

// Rough sizes in memory, for Key.Size.
const (
	stateSize   = 1024
	readingSize = 80
	detailsSize = 112
	valueSize   = 48
	attemptSize = 128
	linkSize    = 32
)

// order is a reading's rank in its key's sequence: by time, then by arrival.
type order struct {
	time, arrival int64
}

func (p order) before(q order) bool {
	return p.time < q.time || p.time == q.time && p.arrival < q.arrival
}

// reading is what a key keeps of a reading.
type reading struct {
	order
	marks   marks
	payload []byte
	// details is nil if the rule needs no more than marks and payload.
	details *details
	// standsFor counts the like readings after this one that were dropped to stay within Limits.
	standsFor int64
	// links counts the trail links that the live search made for this reading.
	links int32
	// starts says that a match can begin here, and blocks that a not-step or an until held here.
	starts, blocks bool
	// stored says that the reading has a record, and upToDate that the record is up to date.
	stored, upToDate bool
}

// details are the fields that are read after a reading has arrived.
type details struct {
	values []expr.Value // by slot
	// params are those in force on arrival, and lookups what the lists said then, so that a later
	// change of either cannot undo what was matched.
	params  []float64
	lookups []byte
	notes   []note
	size    int
}

// note is a field for the rule's message. It goes by name, as editing the message moves its slot.
type note struct {
	hole, text string
}

// longestNote is the most bytes of one field that a message shows.
const longestNote = 256

func (r *reading) size() int {
	n := readingSize + cap(r.payload) + int(r.links)*linkSize
	if r.details != nil {
		n += r.details.size
	}
	return n
}

func (r *reading) values() []expr.Value {
	if r.details == nil {
		return nil
	}
	return r.details.values
}

// mark judges a reading against every step, as far as that can be done without earlier readings.
func (p *plan) mark(env *expr.Env, topic string) marks {
	var found marks
	for i := range p.steps {
		s := &p.steps[i]
		if fromTopic(s.From, topic) && (s.Where == nil || s.Where.MayBeTrue(env)) {
			found |= s.where.mark
		}
		if s.Until != nil && s.Until.MayBeTrue(env) {
			found |= s.until.mark
		}
	}
	return found
}

// fromTopic is true for input without topics, to which from is not applied.
func fromTopic(filters []rule.Filter, topic string) bool {
	for i := range filters {
		if filters[i].Match(topic) {
			return true
		}
	}
	return len(filters) == 0 || topic == ""
}

// readsFields reports whether conditions or select read a reading after it has arrived.
func (p *plan) readsFields() bool { return len(p.slots) > 0 }

func (p *plan) newDetails(params []float64) *details {
	d := &details{params: params}
	if p.readsFields() {
		d.values = make([]expr.Value, p.slots[len(p.slots)-1]+1)
	}
	return d
}

// copyDetails keeps the fields that conditions, select and the message will read, if there are any.
func (p *plan) copyDetails(env *expr.Env) *details {
	if !p.readsFields() && len(p.messageFields) == 0 {
		return nil
	}
	d, values := p.newDetails(env.Params), env.Values
	for _, slot := range p.slots {
		d.values[slot] = values[slot]
		d.values[slot].Text = slices.Clone(values[slot].Text)
	}
	for i := range p.steps {
		for e := range p.steps[i].lookBacks {
			d.lookups = e.AppendLookups(d.lookups, env)
		}
	}
	for _, part := range p.messageFields {
		if v := values[part.Slot]; v.Kind != expr.None {
			text := v.AppendText(nil)
			d.notes = append(d.notes, note{part.Hole, string(text[:min(len(text), longestNote)])})
		}
	}
	d.measure()
	return d
}

func (d *details) measure() {
	d.size = detailsSize + cap(d.lookups)
	for _, v := range d.values {
		d.size += valueSize + cap(v.Text)
	}
	for _, n := range d.notes {
		d.size += valueSize + len(n.text)
	}
}
