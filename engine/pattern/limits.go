package pattern

// What Overflow is told.
const (
	tooManyAttempts = "one key has too many partial matches, so some were given up; " +
		"narrow the steps, shorten within, or avoid any and no_skip"
	tooManyAlerts = "one key has too many overlapping matches, so some raised no alert; " +
		"use after_match: skip_past_last"
	tooManyReadings = "one key's partial matches hold too many readings, so some were given up; " +
		"narrow the steps or shorten within"
	tooManyWaiting = "one key has too many readings waiting to be put in order, so some were matched early; " +
		"shorten out_of_order"
)

func (m *Matcher) waitingFull(s *state) bool {
	return len(s.waiting.heap) > m.limits.Readings || s.waiting.bytes > m.limits.Bytes
}

func (m *Matcher) logFull(s *state) bool {
	return s.log.len() > m.limits.Readings || s.log.bytes > m.limits.Bytes
}

// thinLog makes room in the log. Dropping the oldest readings would lose the start of "A, a flood
// of B, then C", so the flood in the middle goes first.
func (m *Matcher) thinLog(s *state, c *Context) {
	if m.settle(s, c); !m.logFull(s) {
		return
	}
	c.Overflow(tooManyReadings)
	enough := s.log.len() - s.log.len()/8
	m.dropRepeats(s, int64(c.Within))
	m.rebuildLive(s, c)
	for m.settle(s, c); s.log.len() > enough || m.logFull(s); m.settle(s, c) {
		s.dropBefore(s.live.oldestStart + 1)
		s.unsettled = true
	}
}

// dropRepeats shortens each stretch of common readings in the middle half of the log. The first
// of each kind stays and stands for the rest, so that a match keeps its count. So does the last
// of the stretch, for the sake of what follows it. A reading stands for only a small share of
// within, because it takes all that it stands for with it when it expires.
func (m *Matcher) dropRepeats(s *state, within int64) {
	const readingsPerShare = 64
	old := s.log.all()
	reach := within / int64(max(len(old)/readingsPerShare, 1))
	from, to := len(old)/4, len(old)-len(old)/4
	common := m.commonAmong(old[from:to])
	kept, firsts := old[:from], map[marks]int{}
	for i := from; i < len(old); i++ {
		r := &old[i]
		if first, ok := firsts[r.marks]; i+1 >= to || !common(r) || !common(&old[i+1]) {
			clear(firsts)
		} else if !ok || r.time-kept[first].time > reach {
			firsts[r.marks] = len(kept)
		} else {
			kept[first].standsFor += 1 + r.standsFor
			kept[first].upToDate = false
			s.forget(r)
			continue
		}
		kept = append(kept, *r)
	}
	clear(old[len(kept):])
	s.log, s.savedTo, s.needsRebuild = readingLog{items: kept}, 0, true
}

// commonAmong returns a test for readings that are like many of the given ones. One that blocked
// an attempt never passes, or a void match would come back.
func (m *Matcher) commonAmong(readings []reading) func(*reading) bool {
	const share = 16
	counts := map[marks]int{}
	for i := range readings {
		counts[readings[i].marks]++
	}
	return func(r *reading) bool {
		return !r.blocks && r.marks&m.takingSteps != 0 && counts[r.marks] > len(readings)/share
	}
}
