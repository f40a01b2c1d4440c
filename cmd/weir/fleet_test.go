package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/twmb/franz-go/pkg/kfake"

	"weir/ingest/servertest"
)

func TestTwoGatewaysOnHalvesOfATopicGiveTheAlertsOfOne(t *testing.T) {
	k := servertest.StartKafka(t, kfake.SeedTopics(4, "readings"))
	const sensors, minutes = 12, 31
	for sensor := range sensors {
		var readings []string
		for minute := range minutes {
			readings = append(readings, temperature(fmt.Sprint("s", sensor), time.Duration(minute)*time.Minute, float64(26+(sensor+minute/5)%8)))
		}
		k.Produce("readings", int32(sensor%4), readings...)
	}
	run := func(partitions string, messages int) (briefs []string) {
		s := newSite(t, fmt.Sprintf("inputs: [{kafka: {brokers: [%q], topics: [readings], start: earliest%s}}]", k.Addr, partitions), string(overheatRule))
		s.Start()
		s.AwaitMessages(messages)
		s.Stop()
		for _, a := range s.Printed() {
			briefs = append(briefs, a.brief())
		}
		return briefs
	}
	one := run("", sensors*minutes)
	two := slices.Concat(run(", partitions: [0, 1]", sensors*minutes/2), run(", partitions: [2, 3]", sensors*minutes/2))
	slices.Sort(one)
	slices.Sort(two)
	if len(one) < sensors || !slices.Equal(one, two) {
		t.Errorf("one gateway: %q\ntwo: %q", one, two)
	}
}

func TestLocalOutputsFlowWhileKafkaIsDeadAndNoAlertComesBackIn(t *testing.T) {
	k := startUpstream(t)
	k.Stop()
	var posted, published syncBuffer
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = posted.Write(append(body, '\n'))
	}))
	defer hook.Close()
	// With no key and no from, this rule would take the value in its own alerts.
	s := newSite(t, builtInBroker+kafkaOutput(k)+fmt.Sprintf("  - mqtt: {url: 'tcp://$BROKER', topic: 'alerts/{rule}'}\n  - webhook: {url: %q}", hook.URL),
		"rules: [{id: r, value: value, above: 30}]")
	s.Start()
	siren := connectDevice(t, s.Broker)
	siren.await(siren.Subscribe("alerts/r", 1, func(_ paho.Client, m paho.Message) { _, _ = published.Write(append(m.Payload(), '\n')) }))
	var want []string
	for i := range 6 {
		siren.Send("boiler", fmt.Sprintf(`{"value":%d,"timestamp":%d}`, 40-i%2*20, epoch.UnixMilli()))
		want = append(want, []string{"firing  0s-0s 40×1", "resolved  0s-0s 20×1"}[i%2])
	}
	for _, local := range []*syncBuffer{&posted, &published} {
		servertest.Eventually(t, "a local output", func() bool { return len(parseAlerts(t, local.String())) == len(want) })
		expectBriefs(t, parseAlerts(t, local.String()), want...)
	}
	k.Start()
	expectBriefs(t, consumeAlerts(t, k, len(want)), want...)
	if n := s.Metric("weir_messages_total"); n != 6 {
		t.Errorf("%v messages were taken in, want 6", n)
	}
}
