package broker

import (
	"fmt"
	"sync"
)

const (
	maxRetainedBytes = 16 << 20
	// messageOverhead is roughly what mochi spends on keeping a message, besides its topic and payload.
	messageOverhead = 1 << 10
)

// retained bounds the memory that retained messages take.
type retained struct {
	mu    sync.Mutex
	sizes map[string]int // by topic
	total int
}

// fits accounts for a topic's new retained payload, if there is room. An empty one clears the topic.
func (r *retained) fits(topic string, payload int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	others := r.total - r.sizes[topic]
	if payload == 0 {
		delete(r.sizes, topic)
		r.total = others
		return true
	}
	size := len(topic) + payload + messageOverhead
	if others+size > maxRetainedBytes {
		return false
	}
	if r.sizes == nil {
		r.sizes = map[string]int{}
	}
	r.sizes[topic], r.total = size, others+size
	return true
}

func (in *Input) mayRetain(topic string, payload int) bool {
	if in.retained.fits(topic, payload) {
		return true
	}
	in.trouble("retained_full", fmt.Sprintf("retained messages have reached their limit of %d MiB; new ones are delivered but not kept", maxRetainedBytes>>20),
		"clear old ones by publishing empty retained messages")
	return false
}
