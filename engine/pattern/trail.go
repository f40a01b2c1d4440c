package pattern

import "slices"

// link is one reading that an attempt took. Attempts that branch share the links before the branch.
type link struct {
	previous *link
	position int64
	length   int32 // of the trail that ends here
	step     int32
}

func (l *link) then(position int64, step int) *link {
	next := &link{previous: l, position: position, length: 1, step: int32(step)}
	if l != nil {
		next.length = l.length + 1
	}
	return next
}

// beats ranks two trails with the same start and finish: most readings, then the earlier reading
// where they first differ, then the earlier step where they first differ.
func (l *link) beats(other *link, b *budget) bool {
	if other == nil || l.length != other.length || b.overdrawn() {
		return other == nil || l.length > other.length
	}
	var byPosition int64
	var byStep int32
	for ; l != other; l, other = l.previous, other.previous {
		if l.position != other.position {
			byPosition = l.position - other.position
		}
		if l.step != other.step {
			byStep = l.step - other.step
		}
		b.spend(1)
	}
	return byPosition < 0 || byPosition == 0 && byStep < 0
}

// path is a finished trail, laid out for the alert.
type path struct {
	// runs has an entry for each step that took a reading.
	runs  []run
	count int64

	positions []int64
}

// run is the positions of the readings that one step took.
type run struct {
	step      int
	positions []int64
}

func (p *path) layOut(trail *link, log *readingLog) {
	end := int(trail.length)
	p.positions = slices.Grow(shrink(p.positions[:0]), end)[:end]
	p.runs, p.count = p.runs[:0], int64(end)
	for l := trail; l != nil; l = l.previous {
		i := int(l.length) - 1
		p.positions[i] = l.position
		if i+1 < end {
			p.count += log.at(l.position).standsFor
		}
		if l.previous == nil || l.previous.step != l.step {
			p.runs = append(p.runs, run{int(l.step), p.positions[i:end]})
			end = i
		}
	}
	slices.Reverse(p.runs)
}

func (p *path) first() int64 { return p.runs[0].positions[0] }
func (p *path) last() int64  { return p.positions[len(p.positions)-1] }

func (r run) last() int64 { return r.positions[len(r.positions)-1] }

// takenBy returns the positions of one step's readings, or for none those of the whole match.
func (p *path) takenBy(step int) []int64 {
	total := 0
	for _, r := range p.runs {
		if r.step == step {
			return r.positions
		}
		total += len(r.positions)
	}
	if step != none {
		return nil
	}
	return p.positions[len(p.positions)-total:]
}
