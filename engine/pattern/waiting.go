package pattern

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
	for i := len(h) - 1; i > 0 && h[i].before(h[(i-1)/2].order); i = (i - 1) / 2 {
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
		if child+1 < n && h[child+1].before(h[child].order) {
			child++
		}
		if !h[child].before(h[i].order) {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	w.heap = shrink(w.heap)
	return oldest
}
