package pattern

import (
	"math"
	"slices"

	"weir/engine/expr"
)

// Key is the state of one key. The zero value is ready to use.
type Key struct {
	// state is nil while the key holds nothing.
	state *state
	// waitingSince and loggedSince (times, or never) and size are copied from state. Most readings
	// leave nothing to do, and that is found out here without a cache miss.
	waitingSince, loggedSince int64
	size                      int
	// released is Released with its sign bit flipped, so that zero means the least time.
	released int64
	dirty    bool
}

// Released returns the time of the newest reading or deadline that has been acted on.
// An older reading is late.
func (k *Key) Released() int64 { return k.released ^ math.MinInt64 }

// release moves Released up to time, and returns by how much.
func (k *Key) release(time int64) int64 {
	before := k.Released()
	k.released = max(time, before) ^ math.MinInt64
	return max(time-before, 0)
}

// Empty reports whether the key has no waiting reading and no partial match.
func (k *Key) Empty() bool { return k.state == nil || k.state.empty() }

// NewestWaiting returns the time of the newest reading that has yet to be matched, if there is one.
func (k *Key) NewestWaiting() (newest int64, found bool) {
	if k.state == nil {
		return 0, false
	}
	for i := range k.state.waiting.heap {
		newest = max(newest, k.state.waiting.heap[i].time)
	}
	return newest, len(k.state.waiting.heap) > 0
}

// Size estimates the bytes that the key holds.
func (k *Key) Size() int { return k.size }

// Add takes a reading that is not older than Released, and copies what it needs.
// Nothing is matched until Advance passes the reading's time.
func (m *Matcher) Add(k *Key, c *Context, time int64, topic string, values []expr.Value, payload []byte) {
	m.env.Values, m.env.Params, m.env.Lists = values, c.Params, c.Lists
	found := m.mark(&m.env, topic)
	if found == 0 && !m.needsEveryReading {
		return
	}
	s := m.open(k)
	r := reading{order: order{time, s.nextArrival}, marks: found}
	s.nextArrival++
	if found&m.takingSteps != 0 {
		r.payload = slices.Clone(payload)
	}
	if found != 0 {
		r.details = m.copyDetails(&m.env)
	}
	s.waiting.push(&r)
	k.waitingSince, k.size, k.dirty = min(k.waitingSince, time), s.size(), true
	if m.waitingFull(s) {
		k.waitingSince = math.MinInt64
	}
}
