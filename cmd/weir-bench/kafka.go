package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The Kafka topics. The second is the MQTT topic of alerts too.
const (
	readingsTopic = "readings"
	alertsTopic   = "alerts"
)

type kafkaServer struct {
	address string
	fetched atomic.Bool // the subject has asked for readings
}

func (t *trial) startKafka() (*kafkaServer, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(max(t.workload.partitions, 1), readingsTopic), kfake.SeedTopics(1, alertsTopic))
	if err != nil {
		return nil, err
	}
	t.onClose(cluster.Close)
	server := &kafkaServer{address: cluster.ListenAddrs()[0]}
	readingsID := cluster.TopicInfo(readingsTopic).TopicID
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, topic := range request.(*kmsg.FetchRequest).Topics {
			if topic.Topic == readingsTopic || topic.TopicID == readingsID {
				server.fetched.Store(true)
			}
		}
		return nil, nil, false
	})
	return server, nil
}

func (t *trial) kafkaClient(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(t.kafka.address))...)
	if err == nil {
		t.onClose(client.Close)
	}
	return client, err
}

type kafkaSender struct {
	client  *kgo.Client
	keyed   bool
	failure atomic.Pointer[error]
}

func (t *trial) kafkaSender() (sender, error) {
	keyed, codec := t.workload.partitions > 0, kgo.NoCompression()
	if keyed {
		codec = kgo.ZstdCompression()
	}
	client, err := t.kafkaClient(kgo.DefaultProduceTopic(readingsTopic), kgo.ProducerBatchCompression(codec),
		kgo.RecordDeliveryTimeout(patience))
	return &kafkaSender{client: client, keyed: keyed}, err
}

func (s *kafkaSender) send(m message) error {
	record := kgo.SliceRecord(m.payload)
	if s.keyed {
		record.Key = fmt.Append(nil, m.key)
	}
	s.client.Produce(context.Background(), record, s.sent)
	return nil
}

func (s *kafkaSender) sent(_ *kgo.Record, err error) {
	if err != nil {
		failure := err // only a failure moves to the heap
		s.failure.Store(&failure)
	}
}

func (s *kafkaSender) flush() error {
	err := s.client.Flush(context.Background())
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return err
}

func (t *trial) collectFromKafka(ctx context.Context) error {
	client, err := t.kafkaClient(kgo.ConsumeTopics(alertsTopic))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for ctx.Err() == nil { // a failed fetch is tried again, and a lasting failure shows in the counts
			client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { t.alerts.add(r.Value) })
		}
	})
	t.onClose(func() {
		cancel()
		reader.Wait()
	})
	return nil
}
