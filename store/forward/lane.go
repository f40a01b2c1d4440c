package forward

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"weir/ingest/connect"
	"weir/store/state"
)

const (
	// maxWindow bounds the entries that are sent at once.
	maxWindow = 2048
	// checkEvery is how often an idle lane makes sure that it could deliver.
	checkEvery = 30 * time.Second
	// maxLookAhead bounds the bytes read while looking for a record that a refusing output accepts.
	maxLookAhead = 4 << 20
)

// lane delivers one kind of record to one output. Each has its own connection, so a missing
// topic for late readings, or a backlog of them, holds up no alert.
type lane struct {
	*link
	filter filter
	reader *state.Reader

	queue  []state.Entry // read, wanted and not yet delivered
	spare  []state.Entry // the whole of queue's array, for reuse
	window int           // how many to send at once; one after a failure, to find whose it is
	trial  trial

	oldest       atomic.Pointer[time.Time] // when the first of queue joined the outbox
	sent, parked atomic.Int64
}

// trial decides whether a refusal is the record's fault or the output's. An output that refuses
// everything must lose nothing, so a record is parked only if one behind it has been accepted.
type trial struct {
	refusals int // of the first in the queue, in a row
	tried    int // how many behind the first have been offered
	accepted int // the place in the queue of the one that was taken; 0 if none was
}

// run delivers until stop ends. Then it goes on until the outbox is empty, an attempt fails or work ends.
func (l *lane) run(stop, work context.Context) {
	defer l.sender.close()
	l.window = maxWindow
	idle := time.NewTimer(0)
	defer idle.Stop()
	for work.Err() == nil {
		stopping := stop.Err() != nil
		err := l.fill()
		if err == nil && len(l.queue) > 0 {
			if err = l.deliver(work); err == nil {
				continue
			}
		}
		switch {
		case stopping || work.Err() != nil:
			return
		case err != nil:
			l.note(err)
			l.rest(stop)
		default:
			l.await(stop, idle)
		}
	}
}

// rest pauses after a failure. A record under suspicion does not keep the next one waiting.
func (l *lane) rest(stop context.Context) {
	var news <-chan struct{}
	if t := l.trial; t.refusals > 0 && t.tried == len(l.queue) && queueBytes(l.queue) <= maxLookAhead {
		news = l.reader.Ready()
	}
	select {
	case <-stop.Done():
	case <-news:
	case <-time.After(l.pause.Next()):
	}
}

// await returns when there may be more to deliver.
func (l *lane) await(stop context.Context, idle *time.Timer) {
	select {
	case <-stop.Done():
	case <-l.reader.Ready():
	case <-idle.C:
		err := l.sender.check(stop)
		if stop.Err() != nil {
			return
		}
		if l.note(err); err != nil {
			idle.Reset(l.pause.Next())
		} else {
			l.pause.Reset()
			idle.Reset(checkEvery)
		}
	}
}

// fill reads until the queue holds something, or the outbox nothing more.
func (l *lane) fill() error {
	for len(l.queue) == 0 {
		clear(l.spare)
		l.queue = l.spare[:0]
		more, err := l.read()
		l.spare = l.queue
		if l.advance(0); !more {
			return err
		}
	}
	return nil
}

// read adds the next records that the output wants to the queue, and says whether the outbox had any.
func (l *lane) read() (more bool, err error) {
	had := len(l.queue)
	l.queue, err = l.reader.Read(l.queue)
	more = len(l.queue) > had
	wanted := slices.DeleteFunc(l.queue[had:], func(e state.Entry) bool { return !l.filter.passes(&e) })
	l.queue = l.queue[:had+len(wanted)]
	return more, err
}

// advance takes the first n off the queue.
func (l *lane) advance(n int) {
	l.queue = l.queue[n:]
	l.reader.Ack(l.queue)
	if len(l.queue) == 0 {
		l.oldest.Store(nil)
	} else {
		l.oldest.Store(new(l.reader.Queued(&l.queue[0])))
	}
}

// deliver makes one attempt on the front of the queue. On nil the next can follow at once.
func (l *lane) deliver(ctx context.Context) error {
	batch := l.queue[:min(len(l.queue), l.window)]
	n, err := l.sender.send(ctx, batch, l.note)
	if n > 0 {
		l.sent.Add(int64(n))
		l.advance(n)
		l.trial = trial{}
	}
	if err == nil {
		l.window = min(2*l.window, maxWindow)
		l.pause.Reset()
		l.note(nil)
		return nil
	}
	l.window = 1
	refused, ok := errors.AsType[refusal](err)
	switch {
	case !ok:
		l.trial.refusals = 0
		return err
	case len(batch) > 1:
		return nil // a whole batch may be refused for one record in it
	}
	return l.judge(ctx, refused)
}

// judge deals with a refusal of the first in the queue.
func (l *lane) judge(ctx context.Context, refused refusal) error {
	t := &l.trial
	t.refusals++
	switch {
	case refused.doubts == 0, t.accepted > 0 && t.refusals >= fewDoubts:
		l.park(refused)
		return nil
	case t.accepted == 0 && t.refusals >= refused.doubts && l.offerLater(ctx):
		t.refusals = 0
		l.pause.Reset()
	}
	return refused
}

// offerLater offers each record behind the first, once, until one is accepted. If the first then goes
// through after all, that one is sent again in its turn, so the last word on each key is still the newest.
func (l *lane) offerLater(ctx context.Context) bool {
	t := &l.trial
	for t.tried = max(t.tried, 1); ; t.tried++ {
		for t.tried >= len(l.queue) {
			if queueBytes(l.queue) > maxLookAhead {
				return false
			}
			if more, _ := l.read(); !more { // the next fill meets any error again
				return false
			}
		}
		_, err := l.sender.send(ctx, l.queue[t.tried:][:1], l.note)
		if err == nil {
			t.accepted = t.tried
			return true
		}
		if !errors.As(err, &refusal{}) {
			return false
		}
	}
}

func queueBytes(queue []state.Entry) (n int) {
	for i := range queue {
		n += len(queue[i].Body)
	}
	return n
}

func (l *lane) park(refused refusal) {
	reason, _ := connect.Explain(refused.error)
	l.reader.Park(&l.queue[0], reason)
	if l.parked.Add(1) == 1 {
		l.log.Warn("output refused a record for good; it and any more like it are parked", "output", l.name, "cause", reason)
	}
	accepted := l.trial.accepted
	l.trial = trial{accepted: max(accepted-1, 0)}
	if l.advance(1); accepted == 1 {
		l.sent.Add(1)
		l.advance(1)
	}
	l.pause.Reset()
	l.note(nil)
}

// age is how long the oldest undelivered record has waited.
func (l *lane) age() time.Duration {
	if queued := l.oldest.Load(); queued != nil {
		return time.Since(*queued)
	}
	return 0
}
