package kafka

import (
	"strconv"
	"strings"
	"time"

	"weir/engine"
	"weir/engine/wire"
)

// Save implements ingest.Input. Each record's value begins with the topic's id.
//
//	TOPIC            its origin: the number of partitions
//	TOPIC/PARTITION  a position: the next offset, the leader epoch
func (in *Input) Save(w engine.Writer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	var value []byte
	for _, t := range in.topics {
		if t.unsaved {
			value = wire.AppendInt(wire.AppendBytes(value[:0], t.origin.id[:]), int64(t.origin.partitions))
			w.Put([]byte(t.name), value)
			t.unsaved = false
		}
	}
	for _, p := range in.partitions {
		if p.moved {
			value = wire.AppendInt(wire.AppendInt(wire.AppendBytes(value[:0], p.read.id[:]), p.read.offset), int64(p.read.epoch))
			w.Put([]byte(p.topic.name+"/"+strconv.Itoa(int(p.number))), value)
			p.moved = false
		}
	}
	in.pinned = time.Time{}
}

// Restore implements ingest.Input. The records of a topic that is no longer configured stay stored,
// so that it resumes if it comes back.
func (in *Input) Restore(key, value []byte) error {
	name, suffix, isPosition := strings.Cut(string(key), "/")
	t := in.topics[name]
	if t == nil {
		return nil
	}
	r := wire.NewReader(value)
	var id topicID
	copy(id[:], r.Bytes())
	if !isPosition {
		t.origin = &origin{id, int32(r.Int())}
		return r.Done()
	}
	at := position{id, r.Int(), int32(r.Int())}
	number, err := strconv.ParseInt(suffix, 10, 32)
	if err != nil {
		r.Fail()
	}
	if err := r.Done(); err != nil {
		return err
	}
	p := in.partition(t, int32(number))
	p.placed, p.next, p.read = true, at, at
	return nil
}
