package kafka

import (
	"container/heap"
	"fmt"
	"math"
	"slices"
	"time"

	"weir/engine/report"
	"weir/ingest"
)

const (
	drainRecords = 4096
	// lookahead is how many of the records behind a partition's first are asked whether its time is wild.
	lookahead = 7
	// patience is how long the merge waits for a partition that may be stalled. It covers a fetcher's longest backoff.
	patience = 3 * maxBackoff / 2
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
}

func (c *cursor) buffered() int { return len(c.records) - c.first }

// compact drops the records that have been passed on, which would keep whole fetches in memory.
func (c *cursor) compact() {
	c.records = slices.Delete(c.records, 0, c.first)
	c.timed, c.first = max(c.timed-c.first, 0), 0
}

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
	defer in.mu.Unlock()
	for _, t := range in.topics {
		if t.unsaved {
			in.pinned = time.Now()
		}
	}
	// The lock is let go while decoding, and an answer taken in meanwhile may be for a partition already passed.
	for seen := int64(-1); seen != in.answers; {
		seen, in.merge = in.answers, in.merge[:0]
		for _, p := range in.partitions {
			if in.topUp(sink, p); p.buffered() > 0 {
				in.merge = append(in.merge, p)
			}
		}
	}
	ready := len(in.merge) > 0
	for _, p := range in.partitions {
		othersReady := len(in.merge) > 1 || len(in.merge) == 1 && in.merge[0] != p
		if othersReady && p.buffered() <= lookahead && len(p.deliveries) == 0 && p.owed() && in.worthWaiting(p) {
			ready = false
		}
	}
	return ready
}

// topUp decodes until p has records to look ahead at, or nothing more has been fetched. Input.mu must be held.
func (in *Input) topUp(sink ingest.Sink, p *partition) {
	for p.buffered() <= lookahead {
		p.compact()
		var lost string
		switch {
		case len(p.current.batches) > 0:
			decoder := in.decoder
			in.mu.Unlock()
			lost = decoder.decodePiece(p)
			in.mu.Lock()
		case len(p.deliveries) == 0:
			p.current = delivery{}
			if p.buffered() == 0 {
				p.behind, p.unread = p.behind && (p.owed() || !p.limitKnown), 0
			}
			return
		case p.deliveries[0].batches == nil && p.buffered() > 0:
			return // the records from before a jump go first
		default:
			lost = in.takeDelivery(p)
		}
		if lost != "" {
			in.mu.Unlock()
			sink.Lost(lost)
			in.mu.Lock()
		}
	}
}

// takeDelivery makes p's next batches current, or makes its next jump. Input.mu must be held.
func (in *Input) takeDelivery(p *partition) (lost string) {
	d := p.deliveries[0]
	p.current, p.deliveries = d, slices.Delete(p.deliveries, 0, 1)
	if d.batches == nil {
		p.read, p.decoded, p.moved, in.pinned = d.end, d.end.offset, true, time.Now()
		return d.lost
	}
	p.decoded, p.read.id = max(p.decoded, p.read.offset), d.end.id
	p.unread = p.next.offset - p.read.offset
	if now := time.Now(); now.After(p.heardAt) {
		p.heardAt = now
	}
	select {
	case p.hungry <- struct{}{}:
	default:
	}
	return ""
}

// worthWaiting is false once a partition has kept the others waiting too long, until it is heard from again.
// The status is reported each second during a backlog, which wakes the loop to ask again. Input.mu must be held.
func (in *Input) worthWaiting(p *partition) bool {
	if in.leaders == 1 && p.trouble == nil && in.trouble == nil && !p.passedOver {
		return true // the one link is slow, for all partitions alike
	}
	if p.waitingSince.IsZero() {
		p.waitingSince = time.Now()
	}
	if p.trouble == nil {
		return in.quietFor(p.waitingSince) < patience
	}
	return time.Since(p.waitingSince) < patience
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
