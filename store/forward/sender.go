package forward

import (
	"context"
	"fmt"
	"time"

	"weir/store/state"
)

const (
	// checkTimeout bounds connecting, and stallTimeout the wait for the next acknowledgement.
	checkTimeout = 15 * time.Second
	stallTimeout = 30 * time.Second
)

var errStalled = fmt.Errorf("no acknowledgement: %w", context.DeadlineExceeded)

// sender is one connection to one destination. It connects when it has to, and anew after a failure.
type sender interface {
	// check reports why the destination could not take a record now. It sends none.
	check(ctx context.Context) error
	// send returns how many of the first entries the destination has for certain: at least one, or an error.
	// If it goes on waiting after it knows of a fault, it tells trouble.
	send(ctx context.Context, entries []state.Entry, trouble func(error)) (int, error)
	close()
}

// refusal is a failure that may be the record's own fault, so that trying again may never help.
type refusal struct {
	error
	// doubts is how many times in a row it must happen before the record is suspected. 0 means that it is certain.
	doubts int
}

func (r refusal) Unwrap() error { return r.error }

const (
	fewDoubts  = 3
	manyDoubts = 60 // about five minutes
)
