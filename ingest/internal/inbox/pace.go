package inbox

import "time"

const (
	// maxHold is the longest that an acknowledgement waits for others to share its commit.
	maxHold = 200 * time.Millisecond
	// maxUnacked ends the wait however large the sender's window is.
	maxUnacked = 8192
	// idleAfter is a pause so long that the sender cannot have been waiting for us.
	idleAfter = maxHold / 2
	// minProbe is the shortest silence that suggests a full window.
	minProbe = time.Millisecond
	// maxTrust is the most rounds between two probes.
	maxTrust = 64
	// leisure is a mean gap between messages that a backlog would not have.
	leisure = 500 * time.Microsecond

	creditEvery = time.Second
	creditBurst = 30
)

// pace decides when one sender's messages need a commit. Each commit wears the flash, so they wait for maxHold,
// unless the sender is blocked because its window of unacknowledged messages is full.
//
// MQTT 3 does not tell the size of that window, so it is learnt. It is at least the most messages ever seen
// in one round, from commit to commit, and with fewer there is no hurry. With that many, a probe waits a little
// longer than the sender's usual pauses. If more come, the window is larger. If none does, it is taken to be full,
// and each such probe doubles the number of rounds that then go without one.
type pace struct {
	window int
	trust  int // the rounds earned by the last probe
	skip   int // those that are left
	stalls int // successive rounds in which the sender seemed blocked below its window

	count       int // messages in this round
	first, last time.Time
	start       time.Time     // when the last round was acknowledged
	pause       time.Duration // the longest in this round
	lastPause   time.Duration
	onCredit    bool // the round began after idleness, yet may be probed
}

func (p *pace) arrived(at time.Time, c *credit) {
	since := p.last
	if p.count == 0 {
		since, p.first = p.start, at
	}
	// Sub saturates, so a new link's first message counts as one after idleness.
	p.pause = max(p.pause, at.Sub(since))
	if p.count == 0 {
		p.onCredit = p.pause >= idleAfter && c.spend(at)
		if p.pause >= idleAfter/2 {
			p.stalls = 0
		} else if p.stalls >= 2 {
			p.window, p.stalls = 0, 0
		}
	}
	p.last = at
	p.count++
	if p.count > p.window {
		p.window, p.trust, p.skip = p.count, 0, 0
	}
}

// probe is how long a silence shows that the window is full.
func (p *pace) probe() time.Duration {
	switch {
	case p.pause < idleAfter:
		// The lesser of two rounds, so that one hiccup does not leave a fast sender's queue to overflow.
		return minProbe + 2*min(p.pause, p.lastPause)
	case p.onCredit, p.window > 1 && p.trust == maxTrust:
		return 2 * minProbe
	}
	return maxHold
}

func (p *pace) due() time.Time {
	due := p.first.Add(maxHold)
	switch {
	case p.count >= maxUnacked, p.count == p.window && p.skip > 0 && p.pause < idleAfter:
		return p.last
	case p.count == p.window && p.last.Add(p.probe()).Before(due):
		return p.last.Add(p.probe())
	}
	return due
}

// leisurely reports whether this round's messages were too far apart to be a backlog.
func (p *pace) leisurely() bool {
	return p.last.Sub(p.first) > min(time.Duration(p.count)*leisure, idleAfter)
}

func (p *pace) released(now time.Time) {
	silence := now.Sub(p.last)
	switch {
	case p.count < p.window && silence >= idleAfter:
		p.stalls++
	case p.count < p.window, p.pause >= idleAfter:
		p.stalls = 0
	case p.skip > 0:
		p.skip--
	case silence >= p.probe():
		p.trust = min(2*p.trust+1, maxTrust)
		p.skip = p.trust
	}
	p.start, p.count, p.pause, p.lastPause = now, 0, 0, p.pause
}

// credit rations the early commits for senders that have just connected or woken, and about which nothing is known.
// A burst then gets going at once, while many slow devices still share their commits.
type credit struct {
	spentUntil time.Time
}

func (c *credit) spend(now time.Time) bool {
	if full := now.Add(-creditBurst * creditEvery); c.spentUntil.Before(full) {
		c.spentUntil = full
	}
	if now.Sub(c.spentUntil) < creditEvery {
		return false
	}
	c.spentUntil = c.spentUntil.Add(creditEvery)
	return true
}
