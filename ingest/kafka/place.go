package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// What ListOffsets takes in place of a timestamp.
const (
	newest = -1
	oldest = -2
)

const noEpoch = -1

// place decides where to read each partition that is new to this fetcher or has had trouble.
func (f *fetcher) place(ctx context.Context) {
	for i, s := range f.sources {
		if s.verified {
			continue
		}
		f.in.mu.Lock()
		at, placed, first := s.next, s.placed, *s.topic.origin
		f.in.mu.Unlock()

		var jump *delivery
		var err error
		if placed {
			jump, err = f.verify(ctx, s, at)
		} else {
			jump, err = f.begin(ctx, s, first)
		}
		if _, answered := errors.AsType[*kerr.Error](err); answered {
			f.fail(ctx, err, s)
			continue
		} else if err != nil {
			f.fail(ctx, err, f.sources[i:]...) // each of the rest would wait for the same timeout
			return
		}
		s.verified, s.strayed = true, false
		if jump != nil {
			f.in.mu.Lock()
			s.placed, s.next, s.limitKnown, s.deliveries = true, jump.end, false, append(s.deliveries, *jump)
			s.heardAt = time.Time{}
			f.in.mu.Unlock()
			f.in.wake()
		}
	}
}

// begin places a partition that has never been read.
func (f *fetcher) begin(ctx context.Context, s *source, first origin) (*delivery, error) {
	var from int64 = oldest
	if f.in.config.Start != Earliest && s.number < first.partitions && !s.id.replaces(first.id) {
		from = newest
	}
	offset, err := f.listOffset(ctx, s, from)
	return &delivery{end: position{s.id, offset, noEpoch}}, err
}

// verify returns a jump if the leader's log no longer goes on from at.
func (f *fetcher) verify(ctx context.Context, s *source, at position) (*delivery, error) {
	jump := func(offset int64, what string) *delivery {
		return &delivery{
			end:  position{s.id, offset, noEpoch},
			lost: fmt.Sprintf("Kafka topic %s, partition %d: %s; reading goes on from offset %d", s.topic.name, s.number, what, offset),
		}
	}
	if s.id.replaces(at.id) {
		start, err := f.listOffset(ctx, s, oldest)
		return jump(start, fmt.Sprintf("the topic was deleted and made anew, and any records from offset %d of the old one are gone", at.offset)), err
	}
	// A new leader may lack the last records of the old one, and then reuses their offsets.
	if at.epoch != noEpoch && at.epoch < s.epoch {
		end, err := f.epochEnd(ctx, s, at.epoch)
		if err != nil || end >= 0 && end < at.offset {
			return jump(end, fmt.Sprintf("a new leader has cut the log short of offset %d", at.offset)), err
		}
	}
	if !s.strayed {
		return nil, nil
	}
	start, err := f.listOffset(ctx, s, oldest)
	if err != nil || at.offset < start {
		return jump(start, fmt.Sprintf("retention removed offsets %d to %d before they were read", at.offset, start-1)), err
	}
	end, err := f.listOffset(ctx, s, newest)
	if err != nil || at.offset <= end {
		return nil, err
	}
	if s.id != at.id || s.id == (topicID{}) {
		end = start // nothing shows that this is the same topic, so none of it counts as read
	}
	return jump(end, fmt.Sprintf("the log now ends before offset %d, which had been reached", at.offset)), nil
}

var errNoAnswer = errors.New("the broker's answer leaves out the partition")

func (f *fetcher) listOffset(ctx context.Context, s *source, which int64) (int64, error) {
	part := kmsg.NewListOffsetsRequestTopicPartition()
	part.Partition, part.CurrentLeaderEpoch, part.Timestamp = s.number, s.epoch, which
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: s.topic.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{part}}}
	response, err := request.RequestWith(ctx, f.broker)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// epochEnd returns the offset after the last record of a leader epoch, or -1 if the leader cannot tell.
func (f *fetcher) epochEnd(ctx context.Context, s *source, epoch int32) (int64, error) {
	part := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	part.Partition, part.CurrentLeaderEpoch, part.LeaderEpoch = s.number, s.epoch, epoch
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{
		{Topic: s.topic.name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{part}},
	}
	response, err := request.RequestWith(ctx, f.broker)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	return answer.EndOffset, kerr.ErrorForCode(answer.ErrorCode)
}
