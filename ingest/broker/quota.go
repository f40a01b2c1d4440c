package broker

import (
	"bytes"
	"sync"

	"github.com/mochi-mqtt/server/v2/packets"
)

// quota keeps to an MQTT 5 subscriber's Receive Maximum: the number of messages that it may have to acknowledge
// at a time. Mochi's own loses count once that is reached, and does not apply to the backlog of a resumed session.
type quota struct {
	write func(packet []byte) error
	limit int // zero for none; fixed before the first write

	mu      sync.Mutex
	unacked int
	held    [][]byte // no more than the session has in flight
}

// send writes one whole packet, or holds it back until there is room.
func (q *quota) send(packet []byte) error {
	const qosBits = 0b0110
	if q.limit == 0 || packet[0]>>4 != packets.Publish || packet[0]&qosBits == 0 {
		return q.write(packet)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.unacked >= q.limit {
		q.held = append(q.held, bytes.Clone(packet))
		return nil
	}
	q.unacked++
	return q.write(packet)
}

// acknowledged gives a message's place to the next.
func (q *quota) acknowledged() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.held) == 0 || q.unacked > q.limit {
		q.unacked = max(q.unacked-1, 0)
		return nil
	}
	next := q.held[0]
	q.held[0], q.held = nil, q.held[1:]
	return q.write(next)
}
