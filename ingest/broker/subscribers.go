package broker

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
)

const (
	// Publishers wait for a subscriber that has this many messages not yet written, or not yet acknowledged.
	maxUnsent   = 1024
	maxInflight = 8192
	// maxHeldBytes lowers both when messages are large.
	maxHeldBytes = 8 << 20
	// One subscriber may hold them up for patience in each patiencePeriod. Past that it loses messages,
	// because readings matter more.
	patience       = 3 * time.Second
	patiencePeriod = 30 * time.Second

	maxRetainedBytes = 16 << 20
	// retainedOverhead is roughly what mochi spends on a retained message besides its topic and payload.
	retainedOverhead = 1 << 10
)

// outflow lets a subscriber ride out a burst. Mochi itself drops whatever does not fit its queue.
type outflow struct {
	unsent  atomic.Int64
	unacked atomic.Int64
	limit   atomic.Int64 // on unacked: an MQTT 5 client's Receive Maximum, or zero for none
	acked   chan struct{}

	mu          sync.Mutex
	periodStart time.Time
	waited      time.Duration
}

// sent follows the writing of a message, and holds the writer back while the subscriber can take no more.
func (o *outflow) sent(qos byte, gone <-chan struct{}) {
	o.unsent.Add(-1)
	if qos == 0 {
		return
	}
	o.unacked.Add(1)
	for limit := o.limit.Load(); limit > 0 && o.unacked.Load() >= limit; {
		select {
		case <-o.acked:
		case <-gone:
			return
		}
	}
}

func (o *outflow) acknowledged() {
	o.unacked.Add(-1)
	select {
	case o.acked <- struct{}{}:
	default:
	}
}

// makeRoom waits until the subscriber can take one more message of about that size,
// and reports false if it is away or patience ran out.
func (o *outflow) makeRoom(client *mochi.Client, size int64) bool {
	fit := 1 + maxHeldBytes/max(size, 1)
	behind := func() bool {
		return int64(client.State.Inflight.Len()) >= min(fit, maxInflight) || !client.Closed() && o.unsent.Load() >= min(fit, maxUnsent)
	}
	if behind() && !o.waitWhile(behind, client) {
		return false
	}
	o.unsent.Add(1)
	return true
}

func (o *outflow) waitWhile(behind func() bool, client *mochi.Client) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.periodStart) > patiencePeriod {
		o.periodStart, o.waited = time.Now(), 0
	}
	// Mochi gives no signal of progress, so this polls.
	for behind() {
		if o.waited >= patience || client.Closed() {
			return false
		}
		start := time.Now()
		time.Sleep(time.Millisecond)
		o.waited += time.Since(start)
	}
	return true
}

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
	size := len(topic) + payload + retainedOverhead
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
