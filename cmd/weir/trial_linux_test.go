package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest"
	"weir/ingest/servertest"
)

// The indexes of a trial's links, and of the feeds whose readings cross them.
const (
	toMosquitto = iota
	toWeir
	toKafka
	toWebhook
)

// A trial feeds the real weir through all three kinds of input while faults strike it,
// and at the end demands every alert, exactly as a run without faults would give it.
type trial struct {
	*site
	card *card // nil if the data is in an ordinary folder
	rng  *rand.Rand

	mosquitto *servertest.Mosquitto
	kafka     *servertest.Kafka
	webhook   *webhook
	// Everything between weir and the world passes through links.
	links []*servertest.Proxy

	feeds   []*feed
	feeding sync.WaitGroup
	enough  chan struct{}

	outage  time.Duration // the longest
	startup time.Duration // how long the last start took
	// Edits are numbered. The last may or may not have been stored; one that was confirmed must have been.
	lastEdit, confirmedEdit int
	faults                  map[string]int
}

// newTrial starts the servers. It neither starts weir nor gives it rules.
func newTrial(s *site, c *card, mosquittoSettings ...string) *trial {
	t := s.t
	t.Helper()
	seed, _ := strconv.ParseUint(os.Getenv("WEIR_SEED"), 10, 64) // 0 unless it is set
	tr := &trial{site: s, card: c, rng: rand.New(rand.NewPCG(seed, 7)), enough: make(chan struct{}), faults: map[string]int{}}
	// On an address of its own, no other test can take weir's ports between two runs.
	ownAddress := strings.NewReplacer("127.0.0.1", "127.0.0.7")
	s.Web, s.Broker = ownAddress.Replace(s.Web), ownAddress.Replace(s.Broker)

	tr.mosquitto = servertest.StartMosquitto(t, append(mosquittoSettings, "max_queued_messages 0", "persistence true")...)
	tr.webhook = startWebhook(t)
	tr.links = []*servertest.Proxy{
		toMosquitto: servertest.StartProxy(t, tr.mosquitto.Addr), toWeir: servertest.StartProxy(t, s.Broker),
		toKafka: tr.startKafka(), toWebhook: servertest.StartProxy(t, tr.webhook.addr),
	}
	s.Configure(builtInBroker + fmt.Sprintf(`inputs:
  - mqtt: {url: "tcp://%s", topics: [sensors/#]}
  - kafka: {brokers: [%q], topics: [readings], start: earliest}
outputs:
  - kafka: {brokers: [%[2]q], topic: alerts}
  - webhook: {url: "http://%s"}`, tr.links[toMosquitto].Addr, tr.links[toKafka].Addr, tr.links[toWebhook].Addr))

	// Mosquitto would take a second copy for a second reading, so its device never gives up on a connection.
	tr.feeds = []*feed{tr.mqttFeed("mosquitto", tr.mosquitto.Addr, time.Hour), tr.mqttFeed("broker", tr.links[toWeir].Addr, 3*time.Second), tr.kafkaFeed()}
	return tr
}

// advertised is a listener that makes Kafka name another address as its own.
type advertised struct {
	net.Listener
	addr net.Addr
}

func (a advertised) Addr() net.Addr { return a.addr }

func (tr *trial) startKafka() (link *servertest.Proxy) {
	listen := func(network, address string) (net.Listener, error) {
		if link == nil {
			link = servertest.StartProxy(tr.t, address)
		}
		addr, err := net.ResolveTCPAddr(network, link.Addr)
		if err != nil {
			return nil, err
		}
		listener, err := net.Listen(network, address)
		return advertised{listener, addr}, err
	}
	tr.kafka = servertest.StartKafka(tr.t, kfake.ListenFn(listen), kfake.DataDir(tr.t.TempDir()), kfake.SeedTopics(2, "readings", "alerts"))
	return link
}

// kafkaClient bypasses the link that the faults strike.
func (tr *trial) kafkaClient(options ...kgo.Opt) *kgo.Client {
	return tr.kafka.Client(append(options, kgo.Dialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, tr.kafka.Addr)
	}))...)
}

func (tr *trial) mqttFeed(name, addr string, patience time.Duration) *feed {
	device := &sender{addr: addr, id: name, patience: patience}
	tr.t.Cleanup(device.Close)
	return &feed{name: name, deliver: func(ctx context.Context, _ int, readings []string) error {
		return device.Deliver(ctx, "sensors/"+name, readings...)
	}}
}

func (tr *trial) kafkaFeed() *feed {
	client := tr.kafkaClient(kgo.ProducerLinger(0))
	return &feed{name: "kafka", deliver: func(ctx context.Context, from int, readings []string) error {
		var records []*kgo.Record
		for i, reading := range readings {
			records = append(records, &kgo.Record{Topic: "readings", Partition: int32((from + i) % 2), Value: []byte(reading)})
		}
		return client.ProduceSync(ctx, records...).FirstErr()
	}}
}

// Begin applies the rules, starts weir, and has each feed send a reading every gap.
func (tr *trial) Begin(gap time.Duration) {
	tr.Apply(trialRules)
	tr.Resume()
	tr.awaitInputs()
	for _, f := range tr.feeds {
		tr.feeding.Go(func() {
			if err := f.run(tr.t.Context(), gap, tr.enough); err != nil && !tr.t.Failed() {
				tr.t.Errorf("feeding %s: %v", f.name, err)
			}
		})
	}
	tr.t.Cleanup(tr.feeding.Wait)
}

// Resume starts weir unless it is running, and checks that it has every confirmed edit.
func (tr *trial) Resume() {
	if tr.process == nil {
		began := time.Now()
		tr.Start()
		tr.startup = time.Since(began)
		tr.checkEdits()
	}
}

// awaitInputs waits until weir has every input up, with no backlog.
func (tr *trial) awaitInputs() {
	servertest.Eventually(tr.t, "the inputs to catch up", func() bool {
		var status struct{ Inputs []ingest.Status }
		servertest.Must(tr.t, json.Unmarshal([]byte(tr.Call(http.MethodGet, "/api/status", "")), &status))
		return !slices.ContainsFunc(status.Inputs, func(in ingest.Status) bool { return !in.CaughtUp })
	})
}
