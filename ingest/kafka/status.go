package kafka

import (
	"context"
	"time"

	"weir/engine/report"
	"weir/ingest"
	"weir/ingest/connect"
)

// silentAfter is several long polls. A link that has gone dead gives no other sign until a request times out.
const silentAfter = 5 * time.Second

// Status implements ingest.Input. The input is up while any partition can be read, and caught up while all can
// and none has a backlog.
func (in *Input) Status() ingest.Status {
	in.mu.Lock()
	defer in.mu.Unlock()
	status := ingest.Status{Name: in.Name(), Kind: kind, Address: in.address, Topics: in.config.Topics, CaughtUp: true}
	if in.trouble != nil {
		status.CaughtUp, status.Problems = false, []report.Problem{connect.Problem("input_down", status.Name, in.trouble)}
		return status
	}
	var unreadable error
	for _, p := range in.partitions {
		if !p.active {
			continue
		}
		trouble := p.trouble
		if trouble == nil && len(p.deliveries) == 0 && !p.heardAt.IsZero() && in.quietFor(p.heardAt) > silentAfter {
			trouble = context.DeadlineExceeded
		}
		if trouble != nil && unreadable == nil {
			unreadable = &connect.TopicError{Topic: p.topic.name, Err: trouble}
		}
		status.Up = status.Up || trouble == nil && p.limitKnown
		status.CaughtUp = status.CaughtUp && trouble == nil && !p.behind
		status.Backlog += p.unread + max(p.limit-p.next.offset, 0)
	}
	status.CaughtUp = status.CaughtUp && status.Up
	if unreadable != nil {
		code := "input_down"
		if status.Up {
			code = "partition_unreadable"
		}
		status.Problems = append(status.Problems, connect.Problem(code, status.Name, unreadable))
	}
	for _, name := range in.config.Topics {
		if err := in.topics[name].trouble; err != nil {
			status.Problems = append(status.Problems, connect.Problem("topic_unreadable", status.Name, &connect.TopicError{Topic: name, Err: err}))
		}
	}
	return status
}

// report wakes the loop when the status changes, which a silent broker makes it do with nothing else happening.
func (in *Input) report(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			in.logStatus()
		}
	}
}

func (in *Input) logStatus() {
	now := in.Status()
	in.mu.Lock()
	was := in.logged
	in.logged = now
	in.mu.Unlock()
	ingest.LogChange(in.log, was, now)
	if now.Up != was.Up || !now.CaughtUp && now.Up || len(now.Problems) != len(was.Problems) {
		in.wake()
	}
}
