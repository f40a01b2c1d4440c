// Package inbox is what the MQTT input and the built-in broker have in common. It takes PUBLISH packets
// off their connections, queues them for the loop, recognises redeliveries, decides when a commit is due,
// and acknowledges after it. All other packets pass through to the library that keeps the session.
package inbox

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"weir/engine"
	"weir/engine/report"
	"weir/ingest"
)

const (
	// queueBytes is how much may wait for the loop before connections are no longer read.
	queueBytes = 256 << 10
	// itemBytes is roughly what a queued message costs besides its topic and payload.
	itemBytes = 80
	// retryAfter spaces out commits while they fail.
	retryAfter = time.Second
)

// Excuse says why a message is acknowledged but kept from the rules.
// One without a Reason is not even counted.
type Excuse struct {
	Reason report.Reason
	Detail string
}

// item is a queued message, whose bytes lie in its batch, or a task.
type item struct {
	task    func(ingest.Sink)
	link    *Link // nil for a message that came over no connection
	excuse  *Excuse
	arrival time.Time
	topic   int
	payload int
	id      uint16
	qos     byte
	dup     bool
}

type batch struct {
	items []item
	data  []byte
}

func (b *batch) size() int { return len(b.data) + len(b.items)*itemBytes }

// Inbox joins any number of links to the loop. Its Restore, Drain, Deadline, Save and Committed
// are those of ingest.Input. Its records' keys begin with "i".
type Inbox struct {
	maxPayload int
	tooLarge   Excuse
	patience   func() time.Duration

	mu       sync.Mutex
	filling  batch
	emptied  chan struct{} // closed when the loop takes filling; nil unless a link waits for that
	told     bool          // the loop has been woken for filling
	links    uint64        // how many were ever opened
	wake     func()
	stopping <-chan struct{}

	// The rest belongs to the loop.
	draining batch
	message  ingest.Message
	ledger   ledger
	waiting  []*Link // those with acknowledgements held back
	soonest  *Link   // the one of them that is due first; nil if that is not known
	credit   credit
	failedAt time.Time // of the last commit, if it failed
}

// New returns an inbox that sets aside payloads longer than o.MaxPayload. o must have its defaults.
func New(o ingest.Options) *Inbox {
	return &Inbox{
		maxPayload: o.MaxPayload,
		patience:   o.Patience,
		tooLarge:   Excuse{report.TooLarge, fmt.Sprintf("the payload is over the limit of %d bytes", o.MaxPayload)},
		ledger:     ledger{senders: map[senderID]*sender{}},
	}
}

// Start must precede Open, Add and Do. Once ctx ends, links no longer wait for the loop, and take no more.
func (in *Inbox) Start(ctx context.Context, wake func()) {
	in.wake, in.stopping = wake, ctx.Done()
}

// Add queues a message that needs no acknowledgement and came over no link, unless the input is stopping.
func (in *Inbox) Add(topic string, payload []byte) {
	select {
	case <-in.stopping:
		return
	default:
	}
	in.push(nil, &Publish{Topic: []byte(topic), Payload: payload}, time.Time{})
	in.announce()
}

// Do runs task on the loop, after the messages queued so far and before all later ones.
func (in *Inbox) Do(task func(ingest.Sink)) {
	in.mu.Lock()
	in.filling.items = append(in.filling.items, item{task: task})
	in.mu.Unlock()
	in.announce()
}

// Forget drops what is known of a sender's messages, once its session is over and none can come again.
func (in *Inbox) Forget(sender string) {
	in.Do(func(ingest.Sink) { in.ledger.forget(idOf(sender)) })
}

// Backlog is the number of messages that wait for the loop, and whether that is holding senders back.
func (in *Inbox) Backlog() (messages int64, full bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return int64(len(in.filling.items)), in.emptied != nil
}

func (in *Inbox) push(from *Link, p *Publish, arrival time.Time) {
	in.mu.Lock()
	defer in.mu.Unlock()
	b := &in.filling
	b.data = append(append(b.data, p.Topic...), p.Payload...)
	b.items = append(b.items, item{
		link: from, excuse: p.Excuse, arrival: arrival,
		topic: len(p.Topic), payload: len(p.Payload), id: p.ID, qos: p.QoS, dup: p.Dup,
	})
}

// announce wakes the loop, once for each batch.
func (in *Inbox) announce() {
	in.mu.Lock()
	news := !in.told && len(in.filling.items) > 0
	in.told = in.told || news
	in.mu.Unlock()
	if news {
		in.wake()
	}
}

// room returns nil, or if the queue is full, a channel that closes when it has been emptied.
// Every waiting link then gets one more read, so a flood on one cannot shut out the others.
func (in *Inbox) room() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.emptied == nil && in.filling.size() >= queueBytes {
		in.emptied = make(chan struct{})
	}
	return in.emptied
}

func (in *Inbox) swap() {
	if cap(in.draining.data) > 4*queueBytes {
		in.draining = batch{}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.filling, in.draining = batch{in.draining.items[:0], in.draining.data[:0]}, in.filling
	in.told = false
	if in.emptied != nil {
		close(in.emptied)
		in.emptied = nil
	}
}

// Discard drops all that is queued, unacknowledged.
func (in *Inbox) Discard() { in.swap() }

// Drain passes on all that is queued. Whatever arrives meanwhile wakes the loop again.
func (in *Inbox) Drain(sink ingest.Sink) (more bool) {
	in.swap()
	data := in.draining.data
	for i := range in.draining.items {
		it := &in.draining.items[i]
		if it.task != nil {
			it.task(sink)
			continue
		}
		content := data[:it.topic+it.payload]
		data = data[len(content):]
		in.deliver(sink, it, content)
	}
	clear(in.draining.items)
	return false
}

func (in *Inbox) deliver(sink ingest.Sink, it *item, content []byte) {
	m := &in.message
	if topic := content[:it.topic]; m.Topic != string(topic) {
		m.Topic = string(topic)
	}
	m.Payload = slices.Clip(content[it.topic:])
	if it.qos > 0 {
		in.hold(it)
	}
	switch {
	case it.excuse != nil:
		if it.excuse.Reason != "" {
			sink.Skip(m, it.excuse.Reason, it.excuse.Detail)
		}
	case it.qos > 0 && it.link.sender != nobody && in.ledger.repeats(it, content):
		sink.Skip(m, report.Redelivery, "sent again because its acknowledgement did not arrive")
	default:
		sink.Message(m)
	}
}

// hold keeps a message's acknowledgement for after the commit.
func (in *Inbox) hold(it *item) {
	l := it.link
	if l.pace.count == 0 {
		in.waiting = append(in.waiting, l)
	}
	l.pace.arrived(it.arrival, &in.credit)
	if l == in.soonest {
		in.soonest = nil
	} else if in.soonest != nil && l.pace.due().Before(in.soonest.pace.due()) {
		in.soonest = l
	}
	l.acks.hold(it.qos, it.id)
}

// Deadline is the earliest time at which a link needs its acknowledgements.
func (in *Inbox) Deadline() (deadline time.Time, waiting bool) {
	if !in.failedAt.IsZero() {
		return in.failedAt.Add(retryAfter), true
	}
	if len(in.waiting) == 0 {
		return time.Time{}, false
	}
	if in.soonest == nil {
		in.soonest = slices.MinFunc(in.waiting, func(a, b *Link) int { return a.pace.due().Compare(b.pace.due()) })
	}
	return in.soonest.pace.due(), true
}

// Restore reads back one record that Save wrote.
func (in *Inbox) Restore(key, value []byte) error { return in.ledger.restore(key, value) }

// Save writes the identities of the messages drained since the last Save.
func (in *Inbox) Save(w engine.Writer) { in.ledger.save(w) }

// Committed releases the acknowledgements if the commit is durable.
func (in *Inbox) Committed(durable bool) {
	now := time.Now()
	in.soonest = nil
	if !durable {
		in.failedAt = now
		in.waiting = slices.DeleteFunc(in.waiting, (*Link).isClosed)
		return
	}
	in.failedAt = time.Time{}
	for _, l := range in.waiting {
		l.release(now)
	}
	clear(in.waiting)
	in.waiting = in.waiting[:0]
}
