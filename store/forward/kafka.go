package forward

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/ingest/connect"
	"weir/store/state"
)

// askWhyAfter is how long a produce may be silent before the cluster is asked what is wrong.
const askWhyAfter = 2 * time.Second

// kafkaSender produces to one topic, idempotently and with every in-sync replica's acknowledgement.
type kafkaSender struct {
	config connect.Kafka
	topic  string
	// create lets a cluster that creates topics on first use do so.
	create bool
	client *kgo.Client
}

func (k *kafkaSender) open() error {
	options, err := k.config.Options()
	if err != nil {
		return err
	}
	if k.create {
		options = append(options, kgo.AllowAutoTopicCreation())
	}
	k.client, err = kgo.NewClient(append(options,
		kgo.DefaultProduceTopic(k.topic), kgo.ProducerLinger(0), kgo.MaxBufferedRecords(2*maxWindow),
		kgo.RequestRetries(1), kgo.MetadataMinAge(500*time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return time.Duration(min(tries, 10)) * 100 * time.Millisecond }),
	)...)
	return err
}

// find connects if need be, and asks for the topic.
func (k *kafkaSender) find(ctx context.Context) (*connect.Topic, error) {
	if k.client == nil {
		if err := k.open(); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return connect.FindTopic(ctx, k.client, k.topic, k.create)
}

// probe also tries the topic's permissions and leaders.
func (k *kafkaSender) probe(ctx context.Context) error {
	topic, err := k.find(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return topic.Probe(ctx, kmsg.ACLOperationWrite)
}

// check is no probe: that could keep a record waiting for a dead leader of some other partition.
func (k *kafkaSender) check(ctx context.Context) error {
	_, err := k.find(ctx)
	if err != nil && !errors.Is(err, context.Canceled) {
		k.close()
	}
	return err
}

type produced struct {
	index int
	err   error
}

func (k *kafkaSender) send(ctx context.Context, entries []state.Entry, trouble func(error)) (int, error) {
	if k.client == nil {
		if err := k.check(ctx); err != nil {
			return 0, err
		}
	}
	results := make(chan produced, len(entries))
	records := make([]kgo.Record, len(entries))
	for i := range entries {
		// The timestamp is left to the client: an old one would time the record out, or have retention delete it at once.
		records[i].Key, records[i].Value = kafkaKey(&entries[i]), entries[i].Body
		k.client.Produce(ctx, &records[i], func(_ *kgo.Record, err error) { results <- produced{i, err} })
	}
	accepted, err := k.await(ctx, results, len(entries), trouble)
	switch {
	case err == nil:
	case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge):
		err = refusal{err, 0}
	case errors.Is(err, kerr.InvalidRecord):
		err = refusal{err, fewDoubts}
	}
	if err != nil {
		// Only closing ends what is in flight, and only a new client can use a topic that was made anew.
		k.close()
	}
	return accepted, err
}

// await returns how many of the first records were stored. The client retries for ever and in silence,
// which keeps it from writing a record twice, so the cause of a delay has to be asked for.
func (k *kafkaSender) await(ctx context.Context, results <-chan produced, count int, trouble func(error)) (int, error) {
	stored := make([]bool, count)
	failedAt, failure := count, error(nil)
	cause := errStalled
	ask := time.NewTicker(askWhyAfter)
	defer ask.Stop()
	for left, leftBefore, progress := count, count, time.Now(); left > 0; {
		select {
		case r := <-results:
			left--
			if stored[r.index] = r.err == nil; r.err != nil && r.index < failedAt {
				failedAt, failure = r.index, r.err
			}
		case <-ctx.Done():
			return slices.Index(stored, false), ctx.Err()
		case <-ask.C:
			if left < leftBefore || len(results) > 0 {
				leftBefore, progress = left, time.Now()
			} else if time.Since(progress) > stallTimeout {
				return slices.Index(stored, false), cause
			} else if err := k.probe(ctx); err != nil && ctx.Err() == nil {
				cause = err
				trouble(err)
			}
		}
	}
	return failedAt, failure
}

// kafkaKey keeps the records of one rule and key on one partition, and so in order.
func kafkaKey(e *state.Entry) []byte {
	if len(e.Rule) == 0 || len(e.Key) == 0 {
		return slices.Concat(e.Rule, e.Key)
	}
	return slices.Concat(e.Rule, []byte("/"), e.Key)
}

func (k *kafkaSender) close() {
	if k.client != nil {
		k.client.Close()
		k.client = nil
	}
}
