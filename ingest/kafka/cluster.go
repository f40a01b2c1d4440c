package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/ingest/retry"
)

const (
	// surveyEvery is how soon a new partition is noticed. Trouble is looked into sooner.
	surveyEvery    = 5 * time.Second
	maxBackoff     = time.Second
	requestTimeout = 15 * time.Second
	// maxBatchBytes bounds a batch once decompressed. A larger one is skipped and reported.
	maxBatchBytes = 32 << 20
	// firstWithSoundEpochs is the Metadata version of Kafka 2.4. Earlier brokers may report a stale leader epoch,
	// and then refuse every fetch that quotes it.
	firstWithSoundEpochs = 9
)

func (c Config) newClient(more ...kgo.Opt) (*kgo.Client, error) {
	options, err := c.Options()
	if err != nil {
		return nil, err
	}
	// Failures come straight back, since the caller retries and must be able to tell what is wrong.
	options = append(options, kgo.RequestRetries(1), kgo.RequestTimeoutOverhead(requestTimeout), kgo.MaxDecompressBatchBytes(maxBatchBytes))
	return kgo.NewClient(append(options, more...)...)
}

func (c Config) metadata(ctx context.Context, client *kgo.Client) ([]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range c.Topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if response.Version < firstWithSoundEpochs {
		for _, t := range response.Topics {
			for i := range t.Partitions {
				t.Partitions[i].LeaderEpoch = noEpoch
			}
		}
	}
	return response.Topics, nil
}

// usable reports why a topic cannot be read as configured.
func (c Config) usable(t *kmsg.MetadataResponseTopic) error {
	if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
		return err
	}
	for _, number := range c.Partitions {
		if number >= len(t.Partitions) {
			return fmt.Errorf("there is no partition %d; the highest is %d", number, len(t.Partitions)-1)
		}
	}
	return nil
}

// route says where a partition is to be fetched from.
type route struct {
	id     topicID
	leader int32
	epoch  int32
}

// Run implements ingest.Input.
func (in *Input) Run(ctx context.Context, wake func()) {
	in.mu.Lock()
	in.wake = wake
	in.mu.Unlock()
	var reporter sync.WaitGroup
	defer reporter.Wait()
	reporter.Go(func() { in.report(ctx) })

	backoff := retry.Backoff{Max: maxBackoff}
	for {
		err := in.read(ctx, &backoff)
		if ctx.Err() != nil {
			return
		}
		in.mu.Lock()
		in.trouble = err
		in.mu.Unlock()
		in.logStatus()
		if !backoff.Wait(ctx) {
			return
		}
	}
}

// read keeps one fetcher running for each leader, until the cluster cannot be reached.
// The next client reads the password and certificate files anew.
func (in *Input) read(ctx context.Context, backoff *retry.Backoff) error {
	client, err := in.config.newClient(kgo.Dialer(in.dial))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := in.useDecoder(client); err != nil {
		return err
	}

	var routes map[*partition]route
	stop := func() {}
	defer func() { stop() }()
	troubled := make(chan struct{}, 1)
	for {
		topics, err := in.config.metadata(ctx, client)
		if err != nil {
			return err
		}
		found, complete := in.survey(topics)
		if !maps.Equal(found, routes) {
			stop()
			routes, stop = found, in.startFetchers(ctx, client, found, troubled)
		}
		in.wake()
		if complete {
			select {
			case <-ctx.Done():
			case <-troubled:
			case <-time.After(surveyEvery):
				backoff.Reset()
				continue
			}
		}
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
	}
}

// survey takes in the cluster's metadata. It returns the partitions that can be fetched, and whether that is all.
func (in *Input) survey(topics []kmsg.MetadataResponseTopic) (routes map[*partition]route, complete bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.trouble != nil {
		in.trouble = nil
		for _, p := range in.partitions {
			p.waitingSince = time.Time{} // the backlog of the outage is merged like any other
		}
	}
	routes, complete = map[*partition]route{}, true
	for i := range topics {
		found := &topics[i]
		if found.Topic == nil || in.topics[*found.Topic] == nil {
			continue
		}
		t := in.topics[*found.Topic]
		t.trouble = in.config.usable(found)
		complete = complete && t.trouble == nil
		if t.origin == nil && (found.ErrorCode == 0 || errors.Is(t.trouble, kerr.UnknownTopicOrPartition)) {
			t.origin, t.unsaved = &origin{found.TopicID, int32(len(found.Partitions))}, true
		}
		if t.origin == nil {
			continue
		}
		for _, p := range t.partitions {
			p.active = false
		}
		for _, part := range found.Partitions {
			if !in.config.takes(part.Partition) {
				continue
			}
			p := in.partition(t, part.Partition)
			p.active = true
			if part.Leader < 0 {
				p.trouble, complete = kerr.LeaderNotAvailable, false
			} else {
				routes[p] = route{found.TopicID, part.Leader, part.LeaderEpoch}
			}
		}
	}
	return routes, complete
}

// startFetchers returns a function that stops them and waits.
func (in *Input) startFetchers(ctx context.Context, client *kgo.Client, routes map[*partition]route, troubled chan<- struct{}) func() {
	fetchers := map[int32]*fetcher{}
	in.mu.Lock()
	for p, r := range routes {
		f := fetchers[r.leader]
		if f == nil {
			f = &fetcher{
				in: in, broker: client.Broker(int(r.leader)), hungry: make(chan struct{}, 1), troubled: troubled,
				share: int32(min(max(fetchBytes/len(routes), minShare), maxShare)), budget: fetchBytes,
			}
			fetchers[r.leader] = f
		}
		f.sources = append(f.sources, &source{partition: p, route: r})
		p.hungry = f.hungry
	}
	in.leaders = len(fetchers)
	in.mu.Unlock()

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, f := range fetchers {
		running.Go(func() { f.run(ctx) })
	}
	return func() { cancel(); running.Wait() }
}
