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

// These limits are small, so that a short flood goes far past them.
const floodKeys, floodState, floodOutbox = 1000, 1 << 20, 1 << 20

func manyRules(n int) string {
	var rules strings.Builder
	for i := range n {
		fmt.Fprintf(&rules, "  - {id: r%d, from: flood, key: sensorId, window: %dm, value: avg(temperature), above: 30}\n", i, i+1)
	}
	return rules.String()
}

type flood struct {
	rules   string
	message func(i int) string
	// A flood of dear messages is shorter by this factor.
	shorter int
	problem string
}

func floods(rules int) map[string]flood {
	const (
		limit   = "  - {id: r, from: flood, key: sensorId, value: temperature, above: 30}\n"
		pattern = "  - {id: r, from: flood, key: sensorId, within: 1h, pattern: [{name: A, where: temperature > 30}, {name: B, where: temperature < 0}]}\n"
	)
	window := manyRules(1)
	cool := func(i int) string { return temperature(fmt.Sprint("s", i), 0, 20) }
	breaching := func(i int) string { return hot(fmt.Sprint("s", i)) }
	longKey := func(i int) string { return temperature(fmt.Sprintf("%0900d", i), 0, 20) }
	junk := func(i int) string { return fmt.Sprintf("{\"f%d\": \x00\xff%s", i, strings.Repeat("[", i%200)) }
	newField := func(i int) string { return fmt.Sprintf(`{"temperature":1,"f%d":1}`, i) }
	flapping := func(i int) string { return temperature("s", time.Duration(i)*time.Second, float64(20+i%2*20)) }
	return map[string]flood{
		"new keys":             {window, cool, 1, "evicted"},
		"new keys in alarm":    {limit, breaching, 2, "evicted"},
		"new keys in patterns": {pattern, breaching, 2, "evicted"},
		"long keys":            {window, longKey, 4, "evicted"},
		"junk":                 {window, junk, 1, "bad_payload"},
		"new fields":           {window, newField, 1, "no_key"},
		"alerts":               {limit, flapping, 1, "outbox_full"},
		"many rules":           {manyRules(rules), breaching, rules, "evicted"},
	}
}

func TestFloodsAreBoundedAndStopNoOtherAlert(t *testing.T) { floodTrial(t, 1200, 30) }

func TestSoakOfFloods(t *testing.T) {
	soakLength(t)
	floodTrial(t, 250_000, 1000)
}

// Each flood comes in rounds, with the output down. Memory must stop growing, and the page,
// a quiet connection and another rule's alerts must all live.
func floodTrial(t *testing.T, perRound, rules int) {
	t.Parallel()
	const rounds = 4
	for name, flood := range floods(rules) {
		t.Run(name, func(t *testing.T) {
			siren := servertest.StartMosquitto(t)
			alerts := subscribeTo(t, siren.Addr)
			s := newSite(t, builtInBroker+fmt.Sprintf("limits: {keys: %d, state: %dKiB, outbox: %dKiB}\n", floodKeys, floodState>>10, floodOutbox>>10)+fmt.Sprintf(
				"outputs: [{webhook: {url: 'http://%s'}}, {mqtt: {url: %q, topic: alerts, rules: [boiler]}}]", servertest.FreeAddr(t), siren.URL),
				"rules:\n  - {id: boiler, from: boiler, key: sensorId, value: temperature, above: 30}\n"+flood.rules)
			s.Start()
			flooder, boiler := &sender{addr: s.Broker, id: "flood", patience: time.Minute}, connectDevice(t, s.Broker)
			defer flooder.Close()
			var resident []float64
			for round, sent := 0, 0; round < rounds; round++ {
				for end := sent + perRound/flood.shorter; sent < end; {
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
			// A short flood is still filling the limits and warming the heap in its second round, so it shows no trend.
			if perRound >= 100*floodKeys && resident[rounds-1] > 1.5*resident[1] {
				t.Error("memory goes on growing")
			}
			if keys, state, outbox := s.Metric("weir_keys"), s.Metric("weir_state_bytes"), s.Metric("weir_outbox_bytes"); keys > floodKeys || state > floodState || outbox > floodOutbox {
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
