package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"weir/ingest/servertest"
)

// overloadLimits are small, so that a flood of a few seconds goes far past them.
const overloadLimits = "limits: {keys: 5000, state: 4MiB, outbox: 2MiB}\n"

func manyRules(n int) string {
	var rules strings.Builder
	for i := range n {
		fmt.Fprintf(&rules, "  - {id: r%d, from: flood, key: sensorId, window: %dm, value: avg(temperature), above: 30}\n", i, i+1)
	}
	return rules.String()
}

var floods = map[string]struct {
	rules   string
	message func(i int) string
	// share is the part of the usual number of messages that it gets.
	share   int
	problem string
}{
	"new keys": {manyRules(1), func(i int) string { return temperature(fmt.Sprint("s", i), 0, 20) }, 1, "evicted"},
	"new keys in alarm": {"  - {id: r, from: flood, key: sensorId, value: temperature, above: 30}\n",
		func(i int) string { return hot(fmt.Sprint("s", i)) }, 2, "evicted"},
	"new keys in patterns": {"  - {id: r, from: flood, key: sensorId, within: 1h, pattern: [{name: A, where: temperature > 30}, {name: B, where: temperature < 0}]}\n",
		func(i int) string { return hot(fmt.Sprint("s", i)) }, 2, "evicted"},
	"long keys":  {manyRules(1), func(i int) string { return temperature(fmt.Sprintf("%0900d", i), 0, 20) }, 5, "evicted"},
	"junk":       {manyRules(1), func(i int) string { return fmt.Sprintf("{\"f%d\": \x00\xff%s", i, strings.Repeat("[", i%200)) }, 1, "bad_payload"},
	"new fields": {manyRules(1), func(i int) string { return fmt.Sprintf(`{"temperature":1,"f%d":1}`, i) }, 1, "no_key"},
	"alerts": {"  - {id: r, from: flood, key: sensorId, value: temperature, above: 30}\n",
		func(i int) string { return temperature("s", time.Duration(i)*time.Second, float64(20+i%2*20)) }, 2, "outbox_full"},
	"a thousand rules": {manyRules(1000), func(i int) string { return temperature(fmt.Sprint("s", i%100), time.Duration(i)*time.Second, 35) }, 800, "evicted"},
}

func TestFloodsAreBoundedAndStopNoOtherAlert(t *testing.T) { floodTrial(t, 8000) }

func TestSoakOfFloods(t *testing.T) {
	soakLength(t)
	floodTrial(t, 250_000)
}

// Each flood comes in rounds, with the output down. Memory must stop growing, and the page,
// a quiet connection and another rule's alerts must all live.
func floodTrial(t *testing.T, perRound int) {
	t.Parallel()
	const rounds = 4
	for name, flood := range floods {
		t.Run(name, func(t *testing.T) {
			siren := servertest.StartMosquitto(t)
			alerts := subscribeTo(t, siren.Addr)
			s := newSite(t, builtInBroker+overloadLimits+fmt.Sprintf(
				"outputs: [{webhook: {url: 'http://%s'}}, {mqtt: {url: %q, topic: alerts, rules: [boiler]}}]", servertest.FreeAddr(t), siren.URL),
				"rules:\n  - {id: boiler, from: boiler, key: sensorId, value: temperature, above: 30}\n"+flood.rules)
			s.Start()
			flooder, boiler := &sender{addr: s.Broker, id: "flood", patience: time.Minute}, connectDevice(t, s.Broker)
			defer flooder.Close()
			var resident []float64
			for round, sent := 0, 0; round < rounds; round++ {
				for end := sent + perRound/flood.share; sent < end; {
					var batch []string
					for ; len(batch) < 5000 && sent < end; sent++ {
						batch = append(batch, flood.message(sent))
					}
					servertest.Must(t, flooder.Try("flood", batch...))
				}
				sensor := fmt.Sprint("boiler-", round)
				boiler.Send("boiler", hot(sensor))
				servertest.Eventually(t, "the alert of "+sensor, func() bool { return strings.Contains(alerts.String(), sensor) })
				s.Call(http.MethodGet, "/api/alarms", "")
				resident = append(resident, s.holdings()["MiB resident"])
			}
			s.AwaitProblem(flood.problem)
			t.Logf("MiB resident after each round: %.0f", resident)
			if resident[rounds-1] > 1.5*resident[1] {
				t.Error("memory goes on growing")
			}
			if keys, state, outbox := s.Metric("weir_keys"), s.Metric("weir_state_bytes"), s.Metric("weir_outbox_bytes"); keys > 5000 || state > 4<<20 || outbox > 2<<20 {
				t.Errorf("%v keys, %v bytes of state and %v in the outbox", keys, state, outbox)
			}
			if lines := strings.Count(s.stderr.String(), "\n"); lines > 20 {
				t.Errorf("%d lines were logged", lines)
			}
		})
	}
}

// subscribeTo gathers all that is published on a broker.
func subscribeTo(t *testing.T, addr string) *syncBuffer {
	heard, d := new(syncBuffer), connectDevice(t, addr)
	d.await(d.Subscribe("#", 1, func(_ paho.Client, m paho.Message) { fmt.Fprintf(heard, "%s\n", m.Payload()) }))
	return heard
}
