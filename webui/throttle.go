package webui

import (
	"maps"
	"time"
)

const (
	freeFailures = 5
	failureCost  = time.Second
	// An attempt that would wait longer than this for its turn is refused unchecked.
	longestWait  = 3 * time.Second
	maxAddresses = 1024
)

// throttle slows each address to one password a second after a few wrong ones. It never locks
// anyone out: the right password waits its turn like any other. It is not safe for concurrent use.
type throttle struct {
	paidUntil map[string]time.Time // when each address's failures will have been served
}

// wait is how long an attempt from address must wait before it is checked.
func (t *throttle) wait(address string, now time.Time) time.Duration {
	until, ok := t.paidUntil[t.account(address, now)]
	if !ok {
		return 0
	}
	return max(until.Sub(now)-(freeFailures-1)*failureCost, 0)
}

func (t *throttle) charge(address string, now time.Time) {
	account := t.account(address, now)
	until := t.paidUntil[account]
	if until.Before(now) {
		until = now
	}
	t.paidUntil[account] = until.Add(failureCost)
}

func (t *throttle) refund(address string, now time.Time) {
	account := t.account(address, now)
	if until, ok := t.paidUntil[account]; ok {
		t.paidUntil[account] = until.Add(-failureCost)
	}
}

// account is the address itself, or one shared by all that find the table full.
func (t *throttle) account(address string, now time.Time) string {
	if _, ok := t.paidUntil[address]; ok || len(t.paidUntil) < maxAddresses {
		return address
	}
	maps.DeleteFunc(t.paidUntil, func(_ string, until time.Time) bool { return until.Before(now) })
	if len(t.paidUntil) < maxAddresses {
		return address
	}
	return ""
}
