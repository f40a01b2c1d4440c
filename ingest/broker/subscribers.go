package broker

import (
	"sync"
	"sync/atomic"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
)

const (
	// Publishers wait for a subscriber that has this many messages not yet written, or not yet acknowledged.
	// Every connection, subscriber or not, pays 16 bytes for each of maxUnsent.
	maxUnsent   = 256
	maxInflight = 8192
	// maxHeldBytes lowers both when messages are large.
	maxHeldBytes = 8 << 20
	// One subscriber may hold them up for patience in each patiencePeriod. Past that it loses messages,
	// because readings matter more.
	patience       = 3 * time.Second
	patiencePeriod = 30 * time.Second
)

// outflow lets a subscriber ride out a burst. Mochi itself drops whatever does not fit its queue.
type outflow struct {
	unsent  atomic.Int64
	resumed atomic.Bool // the login is answered, and the session's backlog written

	mu          sync.Mutex
	periodStart time.Time
	waited      time.Duration
}

// makeRoom waits until the subscriber can take one more message of about that size,
// and reports false if it is away or patience ran out.
func (o *outflow) makeRoom(client *mochi.Client, size int64) bool {
	fit := 1 + maxHeldBytes/max(size, 1)
	behind := func() bool {
		busy := !o.resumed.Load() || o.unsent.Load() >= min(fit, maxUnsent)
		return int64(client.State.Inflight.Len()) >= min(fit, maxInflight) || busy && !client.Closed()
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
