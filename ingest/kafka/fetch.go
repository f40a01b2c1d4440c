package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/ingest/retry"
)

const (
	// fetchBytes is shared out among the partitions, each of which holds at most two fetches.
	// Kafka sends a larger batch all the same, to the first partition in a request that has any records.
	fetchBytes = 2 << 20
	minShare   = 16 << 10
	maxShare   = 512 << 10
	// longPoll is how long the broker may hold a request while there is nothing new.
	longPoll = time.Second
	// fetchGap is the least time between the fetches of a live stream, so that each brings enough to be worth its cost.
	fetchGap = 5 * time.Millisecond
	// recheck is how often idle partitions are asked while others wait for the loop.
	recheck       = 100 * time.Millisecond
	readCommitted = 1
)

// source is a partition as its fetcher sees it.
type source struct {
	*partition
	route
	verified bool // its position has been checked against this leader's log
	strayed  bool // the leader has called its offset out of range
	servedAt time.Time
}

// fetcher reads the partitions that one broker leads.
type fetcher struct {
	in       *Input
	broker   *kgo.Broker
	sources  []*source
	share    int32 // bytes for each partition
	budget   int32 // bytes for a request; less on a link too slow to bring them in time
	hungry   chan struct{}
	troubled chan<- struct{} // asks for fresh metadata
}

func (f *fetcher) run(ctx context.Context) {
	backoff := retry.Backoff{Max: maxBackoff}
	for ctx.Err() == nil {
		start := time.Now()
		f.place(ctx)
		wanting, sated := f.wanting()
		served := len(wanting) > 0 && f.fetch(ctx, wanting, sated)
		f.in.wake()

		switch owed, healthy := f.condition(); {
		case served && owed:
			backoff.Reset()
		case served:
			backoff.Reset()
			time.Sleep(max(fetchGap, f.in.patience()) - time.Since(start))
		case !healthy:
			backoff.Wait(ctx)
		case sated || time.Since(start) < recheck:
			select {
			case <-ctx.Done():
			case <-f.hungry:
			case <-time.After(recheck):
			}
		}
	}
}

// wanting returns the partitions that have room for more, and whether any has not.
// Those that have waited longest come first, so each gets its turn at a batch larger than its share.
func (f *fetcher) wanting() (wanting []*source, sated bool) {
	f.in.mu.Lock()
	defer f.in.mu.Unlock()
	for _, s := range f.sources {
		if slices.ContainsFunc(s.deliveries, func(d delivery) bool { return d.batches != nil }) {
			sated = true
		} else if s.verified {
			wanting = append(wanting, s)
		}
	}
	slices.SortStableFunc(wanting, func(a, b *source) int { return a.servedAt.Compare(b.servedAt) })
	return wanting, sated
}

// condition reports whether any partition has a backlog, and whether any can be read.
func (f *fetcher) condition() (owed, healthy bool) {
	f.in.mu.Lock()
	defer f.in.mu.Unlock()
	for _, s := range f.sources {
		if s.trouble == nil {
			owed, healthy = owed || s.owed(), true
		}
	}
	return owed, healthy
}

func (f *fetcher) request(sources []*source, sated bool) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes, request.MaxBytes, request.IsolationLevel = 1, f.budget, readCommitted
	request.MaxWaitMillis = int32(longPoll.Milliseconds())
	f.in.mu.Lock()
	defer f.in.mu.Unlock()
	for _, s := range sources {
		// A long poll would keep a sated partition waiting when it has room again, or the merge for news of this one.
		if sated || !s.limitKnown {
			request.MaxWaitMillis = 0
		}
		part := kmsg.NewFetchRequestTopicPartition()
		part.Partition, part.CurrentLeaderEpoch, part.FetchOffset, part.PartitionMaxBytes = s.number, s.epoch, s.next.offset, f.share
		i := slices.IndexFunc(request.Topics, func(t kmsg.FetchRequestTopic) bool { return t.Topic == s.topic.name })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.FetchRequestTopic{Topic: s.topic.name, TopicID: s.id})
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, part)
	}
	return request
}

// byName keeps a fetch to the last version that names topics, for a cluster that has given them no ids.
type byName struct{ *kmsg.FetchRequest }

func (byName) MaxVersion() int16 { return 12 }

func (f *fetcher) ask(ctx context.Context, request *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	var versioned kmsg.Request = request
	if slices.ContainsFunc(request.Topics, func(t kmsg.FetchRequestTopic) bool { return t.TopicID == topicID{} }) {
		versioned = byName{request}
	}
	answer, err := f.broker.Request(ctx, versioned)
	if err != nil {
		return nil, err
	}
	response := answer.(*kmsg.FetchResponse)
	return response, kerr.ErrorForCode(response.ErrorCode)
}

// fetch reports whether it brought any records.
func (f *fetcher) fetch(ctx context.Context, sources []*source, sated bool) (served bool) {
	response, err := f.ask(ctx, f.request(sources, sated))
	if err != nil {
		f.budget = max(f.budget/4, minShare)
		f.fail(ctx, err, sources...)
		return false
	}
	f.budget = min(f.budget+f.budget/8, fetchBytes)

	// The loop sees all of an answer or none, or it would pass on one partition's records ahead of another's.
	f.in.mu.Lock()
	defer f.in.mu.Unlock()
	f.in.answers++
	for _, t := range response.Topics {
		for i := range t.Partitions {
			answer := &t.Partitions[i]
			// Newer versions of the response give the topic's id in place of its name.
			at := slices.IndexFunc(sources, func(s *source) bool {
				return s.number == answer.Partition && (s.topic.name == t.Topic || t.Topic == "" && s.id == t.TopicID)
			})
			if at >= 0 && f.take(sources[at], answer) {
				served = true
			}
		}
	}
	if response.ThrottleMillis > 0 {
		f.excuseUntil(time.Now().Add(time.Duration(response.ThrottleMillis) * time.Millisecond))
		return served
	}
	for _, s := range sources {
		s.passedOver = s.passedOver || !served && s.owed()
	}
	return served
}

// excuseUntil keeps a broker that enforces a quota from being taken for stalled. It answers with nothing,
// and franz-go then holds back the next request for as long as it was told. Input.mu must be held.
func (f *fetcher) excuseUntil(resume time.Time) {
	for _, s := range f.sources {
		if s.trouble == nil {
			s.heardAt, s.waitingSince = resume, resume
		}
	}
}

// take needs Input.mu held.
func (f *fetcher) take(s *source, answer *kmsg.FetchResponseTopicPartition) (served bool) {
	if err := kerr.ErrorForCode(answer.ErrorCode); errors.Is(err, kerr.OffsetOutOfRange) {
		s.verified, s.strayed, s.limitKnown = false, true, false
		return false
	} else if err != nil {
		f.mark(s, err)
		return false
	}
	whole := measure(answer.RecordBatches, len(answer.RecordBatches))
	s.trouble, s.heardAt = nil, time.Now()
	s.limit, s.limitKnown = answer.LastStableOffset, true
	if s.limit < 0 {
		s.limit = answer.HighWatermark
	}
	if served = whole.next > s.next.offset; served {
		s.unread += whole.next - s.next.offset
		s.next, s.servedAt = position{s.id, whole.next, whole.epoch}, s.heardAt
		aborted := answer.AbortedTransactions
		slices.SortFunc(aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
			return cmp.Compare(a.FirstOffset, b.FirstOffset)
		})
		s.deliveries = append(s.deliveries, delivery{batches: answer.RecordBatches[:whole.bytes], aborted: aborted, end: s.next})
	}
	if served || !s.owed() {
		s.passedOver, s.waitingSince = false, time.Time{}
	}
	s.behind = s.behind || s.owed()
	return served
}

func (f *fetcher) fail(ctx context.Context, err error, sources ...*source) {
	if ctx.Err() != nil {
		return
	}
	f.in.mu.Lock()
	defer f.in.mu.Unlock()
	for _, s := range sources {
		f.mark(s, err)
	}
}

// mark notes that a partition is unreadable. It will be checked against the leader's log before it is read again.
// Input.mu must be held.
func (f *fetcher) mark(s *source, err error) {
	s.trouble, s.verified, s.limitKnown, s.behind = err, false, false, true
	select {
	case f.troubled <- struct{}{}:
	default:
	}
}
