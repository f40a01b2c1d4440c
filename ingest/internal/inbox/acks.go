package inbox

import (
	"io"
	"sync"
)

// maxAckBytes holds one acknowledgement for every packet id. A sender that leaves more than that unread
// is not following the protocol, and the excess is dropped.
const maxAckBytes = 4 << 16

// acks carries one link's acknowledgements from the loop to the network, in order, many to a write.
type acks struct {
	held []byte // waiting for the commit; belongs to the loop

	mu    sync.Mutex
	out   []byte
	ready chan struct{}
}

func appendAck(dst []byte, kind byte, id uint16) []byte {
	return append(dst, kind, 2, byte(id>>8), byte(id))
}

func (a *acks) hold(qos byte, id uint16) {
	kind := byte(typePuback)
	if qos == 2 {
		kind = typePubrec
	}
	if len(a.held) < maxAckBytes {
		a.held = appendAck(a.held, kind, id)
	}
}

func (a *acks) release() {
	a.send(a.held)
	a.held = a.held[:0]
}

func (a *acks) send(packets []byte) {
	a.mu.Lock()
	if len(a.out) < maxAckBytes {
		a.out = append(a.out, packets...)
	}
	a.mu.Unlock()
	select {
	case a.ready <- struct{}{}:
	default:
	}
}

// write runs until the link has closed and all that was released is written.
// A failed write is left for the reader to notice, which may still have messages to take.
func (a *acks) write(conn io.Writer, closed <-chan struct{}) {
	var packets []byte
	for last := false; !last; {
		select {
		case <-a.ready:
		case <-closed:
			last = true
		}
		a.mu.Lock()
		packets, a.out = a.out, packets[:0]
		a.mu.Unlock()
		if len(packets) == 0 {
			continue
		}
		if _, err := conn.Write(packets); err != nil {
			return
		}
	}
}
