package pattern

import "math/bits"

// waitingRoom is a heap of the readings that the clock has not passed yet.
// It is written out because container/heap would allocate for each reading.
type waitingRoom struct {
	heap  []reading
	bytes int
}

func (w *waitingRoom) push(r *reading) {
	w.bytes += r.size()
	w.heap = push(w.heap, r)
	h := w.heap
	for i := len(h) - 1; i > 0 && h[i].before(h[(i-1)/2].place); i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
}

func (w *waitingRoom) pop() reading {
	n := len(w.heap) - 1
	oldest := w.heap[0]
	w.heap[0], w.heap[n] = w.heap[n], reading{}
	w.heap = w.heap[:n]
	w.bytes -= oldest.size()
	for h, i, child := w.heap, 0, 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && h[child+1].before(h[child].place) {
			child++
		}
		if !h[child].before(h[i].place) {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	w.heap = shrink(w.heap)
	return oldest
}

// push appends an item. An array that is outgrown may be part of a state, and so stay in memory:
// it must not keep its contents alive.
func push[T any](s []T, item *T) []T {
	grown := append(s, *item) //nolint:gocritic // s is still needed.
	if len(s) == cap(s) {
		clear(s)
	}
	return grown
}

// shrink gives back the room that a flood left behind.
func shrink[T any](s []T) []T {
	if cap(s) <= 64 || len(s) > cap(s)/8 {
		return s
	}
	return append([]T(nil), s...)
}

// readingLog is a queue of released readings. A reading keeps its position while older ones leave.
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
