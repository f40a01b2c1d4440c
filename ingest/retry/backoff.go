// Package retry paces the attempts at something that keeps failing.
package retry

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"
)

// Backoff is the growing pause between attempts. The zero value goes from 100 ms to 5 s.
type Backoff struct {
	Min, Max time.Duration
	last     time.Duration
}

// Next returns the next pause. It is jittered, so that a fleet does not come back in step.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, cmp.Or(b.Min, 100*time.Millisecond)), cmp.Or(b.Max, 5*time.Second))
	return b.last - rand.N(b.last/4+1) // jitter is no secret
}

// Wait sleeps for the next pause, and reports false if ctx ended first.
func (b *Backoff) Wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(b.Next()):
		return true
	}
}

// Reset follows a success: the next pause is the shortest again.
func (b *Backoff) Reset() { b.last = 0 }
