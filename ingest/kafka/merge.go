package kafka

import (
	"container/heap"
	"fmt"
	"math"
	"time"

	"weir/engine/report"
	"weir/ingest"
)

const (
	drainRecords = 4096
	// lookahead is how many of the records behind a partition's first are asked whether its time is wild.
	lookahead = 7
	// The merge waits this long for a partition that has more to come, if it has trouble,
	// or if its broker is silent while others answer.
	troubledPatience = time.Second
	silentPatience   = 3 * time.Second
	// timeless records have no place in the order, and go as soon as they come first.
	timeless = math.MinInt64
)

// cursor is the loop's side of a partition.
type cursor struct {
	read  position // after the last record passed on
	moved bool     // read is not yet saved

	current delivery // being decoded
	decoded int64    // the offset after the last record decoded
	records []record
	first   int   // records before it have been passed on
	timed   int   // records before it have their time
	rank    int64 // the time by which records[first] is merged

	waitingSince time.Time // when the merge began to wait for it
	awaited      bool      // more is on its way, and worth waiting for
}

func (c *cursor) buffered() int { return len(c.records) - c.first }

// merge is a heap of the partitions that have records, earliest first.
type merge []*partition

func (m merge) Len() int           { return len(m) }
func (m merge) Less(i, j int) bool { return m[i].rank < m[j].rank }
func (m merge) Swap(i, j int)      { m[i], m[j] = m[j], m[i] }
func (m *merge) Push(p any)        { *m = append(*m, p.(*partition)) }
func (m *merge) Pop() any          { *m = (*m)[:len(*m)-1]; return nil }

// Drain implements ingest.Input. A partition with more to come holds back the others, since its next record
// may be earlier than theirs.
func (in *Input) Drain(sink ingest.Sink) (more bool) {
	for budget := drainRecords; budget > 0; {
		if !in.gather(sink) {
			return false
		}
		if len(in.merge) == 1 {
			budget -= in.passAlone(sink, in.merge[0])
		} else {
			budget -= in.passMerged(sink, budget)
		}
	}
	return true
}

// gather tops up each partition's records, and reports whether any may be passed on.
func (in *Input) gather(sink ingest.Sink) bool {
	in.mu.Lock()
	partitions, decoder := in.partitions, in.decoder
	for _, t := range in.topics {
		if t.unsaved {
			in.pinned = time.Now()
		}
	}
	in.mu.Unlock()

	in.merge = in.merge[:0]
	var lacking *partition
	blocked := false
	for _, p := range partitions {
		for p.buffered() <= lookahead && (len(p.current.batches) > 0 || in.nextDelivery(sink, p)) {
			p.records = append(p.records[:0], p.records[p.first:]...)
			p.timed, p.first = max(p.timed-p.first, 0), 0
			if lost := decoder.decodePiece(p); lost != "" {
				sink.Lost(lost)
			}
		}
		if p.buffered() > 0 {
			in.merge = append(in.merge, p)
		}
		if p.buffered() <= lookahead && p.awaited {
			blocked, lacking = blocked || lacking != nil, p
		}
	}
	// A partition need not wait for itself.
	alone := len(in.merge) == 1 && in.merge[0] == lacking
	return len(in.merge) > 0 && !blocked && (lacking == nil || alone)
}

// nextDelivery makes p's next batches current and applies any jump before them. If there are none,
// it reports false and settles whether to wait for some.
func (in *Input) nextDelivery(sink ingest.Sink, p *partition) bool {
	for {
		d, ok := in.takeDelivery(p)
		if !ok {
			return false
		}
		p.current = d
		if d.batches != nil {
			p.decoded, p.read.id = max(p.decoded, p.read.offset), d.end.id
			return true
		}
		p.read, p.decoded, p.moved, in.pinned = d.end, d.end.offset, true, time.Now()
		if d.lost != "" {
			sink.Lost(d.lost)
		}
	}
}

func (in *Input) takeDelivery(p *partition) (d delivery, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(p.deliveries) == 0 {
		p.current = delivery{}
		if p.buffered() == 0 {
			p.behind, p.unread = p.behind && p.owed(), 0
		}
		p.awaited = p.owed() && in.worthWaiting(p)
		return d, false
	}
	if p.deliveries[0].batches == nil && p.buffered() > 0 {
		p.awaited = false // the records from before a jump go first
		return d, false
	}
	d, p.deliveries[0], p.deliveries = p.deliveries[0], delivery{}, p.deliveries[1:]
	if d.batches != nil {
		p.unread, p.heardAt = p.next.offset-p.read.offset, time.Now()
	}
	p.waitingSince = time.Time{}
	select {
	case p.hungry <- struct{}{}:
	default:
	}
	return d, true
}

// worthWaiting is false once a partition has kept the others waiting too long. If one broker leads them all,
// its silence holds up nothing that it could not contradict. The status is reported each second during a backlog,
// which wakes the loop to ask again.
func (in *Input) worthWaiting(p *partition) bool {
	if len(in.merge) == 0 && !in.anyBuffered() {
		p.waitingSince = time.Time{}
		return true
	}
	if p.waitingSince.IsZero() {
		p.waitingSince = time.Now()
	}
	waited := time.Since(p.waitingSince)
	if p.trouble != nil || in.trouble != nil {
		return waited < troubledPatience
	}
	return waited < silentPatience || in.leaders == 1 && !p.heardAt.After(p.waitingSince)
}

func (in *Input) anyBuffered() bool {
	for _, p := range in.partitions {
		if p.buffered() > 0 {
			return true
		}
	}
	return false
}

// passAlone needs no times, since there is nothing to merge with.
func (in *Input) passAlone(sink ingest.Sink, p *partition) (passed int) {
	for passed = p.buffered(); p.buffered() > 0; {
		in.pass(sink, p)
	}
	return passed
}

// passMerged goes on until a partition runs low that has more to come.
func (in *Input) passMerged(sink ingest.Sink, budget int) (passed int) {
	for _, p := range in.merge {
		in.rank(sink, p)
	}
	heap.Init(&in.merge)
	for len(in.merge) > 1 && passed < budget {
		p := in.merge[0]
		in.pass(sink, p)
		passed++
		switch {
		case p.buffered() == lookahead:
			return passed
		case p.buffered() == 0:
			heap.Pop(&in.merge)
		default:
			in.rank(sink, p)
			heap.Fix(&in.merge, 0)
		}
	}
	return passed
}

// rank is the time of the partition's first record, unless most of those behind it are earlier.
// Then it is out of place, and goes with the earliest of them rather than hold them all up.
func (in *Input) rank(sink ingest.Sink, p *partition) {
	end := min(p.first+1+lookahead, len(p.records))
	for p.timed = max(p.timed, p.first); p.timed < end; p.timed++ {
		r := &p.records[p.timed]
		r.time = timeless
		if r.isMessage && len(r.value) <= in.maxPayload {
			if at, ok := sink.TimeOf(in.messageOf(p, r)); ok {
				r.time = at
			}
		}
	}
	p.rank = p.records[p.first].time
	earliest, votes := p.rank, 0
	for i := p.first + 1; i < end; i++ {
		if at := p.records[i].time; at >= p.rank {
			votes--
		} else if at != timeless {
			earliest, votes = min(earliest, at), votes+1
		}
	}
	if votes > 0 {
		p.rank = earliest
	}
}

func (in *Input) messageOf(p *partition, r *record) *ingest.Message {
	m := &in.message
	m.Topic, m.Key, m.Payload, m.Time = p.topic.name, r.key, r.value, r.stamp
	return m
}

func (in *Input) pass(sink ingest.Sink, p *partition) {
	r := &p.records[p.first]
	p.first++
	p.read.offset, p.read.epoch, p.moved = r.next, r.epoch, true
	switch {
	case !r.isMessage:
	case len(r.value) > in.maxPayload:
		sink.Skip(in.messageOf(p, r), report.TooLarge, fmt.Sprintf("the payload is over the limit of %d bytes", in.maxPayload))
	default:
		sink.Message(in.messageOf(p, r))
	}
}
