package pattern

import "math/bits"

// readingLog is a queue of the readings that partial matches depend on. A reading keeps its position while older ones leave.
type readingLog struct {
	items []reading
	// base is the position of items[0], and head that of the oldest reading still held.
	base, head int64
	bytes      int
	// unmarked remembers for each mark a stretch of positions without it.
	unmarked *[64]span
}

func (l *readingLog) at(position int64) *reading { return &l.items[position-l.base] }
func (l *readingLog) end() int64                 { return l.base + int64(len(l.items)) }
func (l *readingLog) len() int                   { return int(l.end() - l.head) }
func (l *readingLog) all() []reading             { return l.items[l.head-l.base:] }

func (l *readingLog) push(r *reading) {
	l.items = push(l.items, r)
	l.bytes += r.size()
}

func (l *readingLog) pop() {
	r := l.at(l.head)
	l.bytes -= r.size()
	*r = reading{}
	l.head++
	if held := l.all(); 2*len(held) <= len(l.items) {
		n := copy(l.items, held)
		clear(held)
		l.items, l.base = shrink(l.items[:n]), l.head
	}
}

// seek returns the first position from the given one on whose reading has a wanted mark, or the
// end. Searches from many starts cross the same stretch, and only the first pays for it.
func (l *readingLog) seek(from int64, wanted marks) (position, scanned int64) {
	const near = 16
	position = l.end()
	for p := from; p < from+near; p++ {
		if p >= position || l.at(p).marks&wanted != 0 {
			return min(p, position), 0
		}
	}
	if l.unmarked == nil {
		l.unmarked = new([64]span)
	}
	for ; wanted != 0; wanted &= wanted - 1 {
		bit := bits.TrailingZeros64(uint64(wanted))
		known := &l.unmarked[bit]
		if from < known.from || from > known.to {
			*known = span{from, from}
		}
		for known.to < position && l.at(known.to).marks&(1<<bit) == 0 {
			known.to++
			scanned++
		}
		position = min(position, known.to)
	}
	return position, scanned
}
