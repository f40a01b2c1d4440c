package servertest

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka is a one-broker kfake cluster.
type Kafka struct {
	*kfake.Cluster
	// Addr is the broker's host:port.
	Addr string

	t       testing.TB
	options []kfake.Opt
}

// StartKafka runs a cluster. Topics come from kfake.SeedTopics; with kfake.DataDir they outlast Stop.
func StartKafka(t testing.TB, options ...kfake.Opt) *Kafka {
	t.Helper()
	port := FreePort(t)
	k := &Kafka{Addr: loopback(port), t: t, options: append([]kfake.Opt{kfake.Ports(port)}, options...)}
	t.Cleanup(k.Stop)
	k.Start()
	return k
}

// Start runs a stopped cluster again, on the same port.
func (k *Kafka) Start() {
	k.t.Helper()
	cluster, err := kfake.NewCluster(k.options...)
	Must(k.t, err)
	k.Cluster = cluster
}

// Stop ends the cluster.
func (k *Kafka) Stop() {
	if k.Cluster != nil {
		k.Close()
		k.Cluster = nil
	}
}

// Client returns a client that lasts until the test ends. It produces to each record's own Partition.
func (k *Kafka) Client(options ...kgo.Opt) *kgo.Client {
	k.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(k.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner())}, options...)...)
	Must(k.t, err)
	k.t.Cleanup(client.Close)
	return client
}

// Misadvertise has the cluster give, from now on, an address for its broker that nothing listens on.
func (k *Kafka) Misadvertise() {
	k.t.Helper()
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(k.t.Context(), k.Client())
	Must(k.t, err)
	metadata.Brokers[0].Port = int32(FreePort(k.t))
	cluster := k.Cluster
	cluster.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := *metadata
		response.Version = request.GetVersion()
		return &response, nil, true
	})
}

// Produce appends values to one partition.
func (k *Kafka) Produce(topic string, partition int32, values ...string) {
	k.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}
	}
	client := k.Client()
	defer client.Close()
	Must(k.t, client.ProduceSync(k.t.Context(), records...).FirstErr())
}

// Consume reads a topic from its beginning until it has at least count records.
func (k *Kafka) Consume(topic string, count int) []*kgo.Record {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(k.t.Context(), patience)
	defer cancel()
	client := k.Client(kgo.ConsumeTopics(topic))
	defer client.Close()
	var records []*kgo.Record
	for len(records) < count {
		if ctx.Err() != nil {
			k.t.Fatalf("topic %s has %d records, want %d", topic, len(records), count)
		}
		records = append(records, client.PollFetches(ctx).Records()...)
	}
	return records
}
