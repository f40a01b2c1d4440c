package kafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// topicID tells a topic from an earlier one of the same name. Brokers before Kafka 2.8 leave it zero.
type topicID [16]byte

// replaces reports whether id is known to be another topic than old.
func (id topicID) replaces(old topicID) bool {
	return id != old && id != topicID{} && old != topicID{}
}

// topic is guarded by Input.mu.
type topic struct {
	name       string
	partitions map[int32]*partition
	trouble    error
	// origin is the topic as this input first saw it, or nil before that.
	origin  *origin
	unsaved bool
}

// origin says which partitions the start setting applies to. Any other came later, and is read from its beginning.
type origin struct {
	id         topicID
	partitions int32 // zero if the topic did not exist
}

// position is where reading goes on.
type position struct {
	id     topicID
	offset int64
	epoch  int32 // the leader epoch of the record before offset; -1 if not known
}

// delivery is what a fetcher hands to the loop: record batches, or with none, a jump.
type delivery struct {
	batches []byte
	open    openBatch // the first of them, once the loop has begun it
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
	// end is the position once the delivery has been read.
	end position
	// lost says what a jump leaves out, if anything.
	lost string
}

// partition is shared between its fetcher and the loop.
type partition struct {
	topic  *topic
	number int32

	// These are guarded by Input.mu.
	active       bool // the cluster has it
	placed       bool // next is known
	next         position
	limit        int64 // the offset after the last readable record, as last reported
	limitKnown   bool
	deliveries   []delivery
	hungry       chan struct{} // tells the fetcher that deliveries has been emptied
	trouble      error
	heardAt      time.Time // the last good answer, or when there was again a need or leave to ask
	passedOver   bool      // it was asked for, and the answer had nothing for any partition
	waitingSince time.Time // when the merge began to wait for it
	behind       bool      // a backlog has been seen and is not yet read
	unread       int64     // offsets fetched that the loop has not yet passed on

	// The rest belongs to the loop.
	cursor
}

// owed reports whether the broker has, or may have, records that are not yet fetched.
func (p *partition) owed() bool {
	return p.active && (!p.limitKnown || p.next.offset < p.limit)
}

// partition returns the topic's partition of that number, making it if need be. Input.mu must be held.
func (in *Input) partition(t *topic, number int32) *partition {
	p := t.partitions[number]
	if p == nil {
		p = &partition{topic: t, number: number, behind: true}
		t.partitions[number] = p
		in.partitions = append(in.partitions, p)
	}
	return p
}
