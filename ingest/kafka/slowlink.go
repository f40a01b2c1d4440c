package kafka

import (
	"context"
	"net"
	"sync"
	"time"
)

// An answer that is still arriving after trickleAfter shows that the link is slow.
const trickleAfter = 500 * time.Millisecond

// patientConn makes a read deadline bound each silence, where franz-go sets one for a whole answer.
// Kafka never splits a batch, so over a slow link a large one would otherwise time out on every try.
type patientConn struct {
	net.Conn
	trickling func() // called as the bytes of a slow answer arrive

	mu      sync.Mutex
	silence time.Duration // the longest allowed; not above zero if the deadline is not to move
	began   time.Time     // when the present answer began to arrive
}

func (c *patientConn) SetReadDeadline(deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.silence, c.began = time.Until(deadline), time.Time{}
	return c.Conn.SetReadDeadline(deadline)
}

func (c *patientConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		return n, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.began.IsZero() {
		c.began = now
	} else if now.Sub(c.began) > trickleAfter {
		c.trickling()
	}
	if c.silence > 0 {
		err = c.Conn.SetReadDeadline(now.Add(c.silence))
	}
	return n, err
}

func (in *Input) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := in.config.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &patientConn{Conn: conn, trickling: func() { in.trickledAt.Store(new(time.Now())) }}, nil
}

// quietFor is how long it is since a time, not counting a wait for a slow link, which all brokers share.
func (in *Input) quietFor(since time.Time) time.Duration {
	if trickled := in.trickledAt.Load(); trickled != nil && trickled.After(since) {
		since = *trickled
	}
	return time.Since(since)
}
