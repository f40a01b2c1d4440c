package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"weir/ingest/servertest"
)

const bruteForce = `
rules:
  - id: brute-force
    key: [src_ip, hostname]
    time: create_time
    out_of_order: 2s
    within: 60s
    pattern:
      - {name: A, from: test-topic1, where: login_type == 1, times: 2+}
      - {name: B, from: test-topic2, where: login_type == 2, times: 1+}
    select: {source_ids: all(id)}
`

func loginSite(t *testing.T, rules string) (*site, *servertest.Kafka) {
	t.Helper()
	k := startUpstream(t, kfake.SeedTopics(2, "test-topic1", "test-topic2"))
	input := fmt.Sprintf("inputs: [{kafka: {brokers: [%q], topics: [test-topic1, test-topic2], start: earliest}}]\n", k.Addr)
	return newSite(t, input+kafkaOutput(k), rules), k
}

func login(id int, ip, host, kind string, at time.Duration) string {
	return fmt.Sprintf(`{"id":%d,"src_ip":%q,"hostname":%q,"login_type":%s,"create_time":%d}`, id, ip, host, kind, epoch.Add(at).UnixMilli())
}

func TestTheLoginJobKeepsHostsApartAndSurvivesAKill(t *testing.T) {
	for name, c := range map[string]struct{ from, to, ids string }{
		"event time":    {"", "", "[2 1 7]"},
		"arrival":       {"time: create_time\n    out_of_order: 2s", "time: $arrival", "[1 2 7]"},
		"no time field": {"time: create_time", "time: absent", "[1 2 7]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, k := loginSite(t, strings.Replace(bruteForce, c.from, c.to, 1))
			s.Start()
			k.Produce("test-topic1", 0,
				login(1, "10.0.0.1", "host-1", `"1"`, time.Second), login(2, "10.0.0.1", "host-1", `1`, 0),
				login(3, "ab", "c", `1`, 0), login(4, "ab", "c", `1`, 0))
			k.Produce("test-topic2", 0, login(5, "10.0.0.1", "host-2", `2`, 2*time.Second), login(6, "a", "bc", `2`, 2*time.Second))
			s.AwaitMessages(6)
			s.Kill()
			s.Start()
			k.Produce("test-topic2", 0, login(7, "10.0.0.1", "host-1", `"2"`, 3*time.Second))
			consumeAlerts(t, k, 1)
			s.Stop()
			alerts := consumeAlerts(t, k, 1)
			a := alerts[0]
			if len(alerts) != 1 || a.Key["hostname"] != "host-1" || a.Count != 3 || len(a.Events["A"]) != 2 || fmt.Sprint(a.Fields["source_ids"]) != c.ids {
				t.Errorf("alerts: %+v", alerts)
			}
		})
	}
}

func TestAPatternOverKafkaAndMQTTMatchesLiveAndAfterAnOutage(t *testing.T) {
	const rounds = 20
	k, broker := startUpstream(t, kfake.SeedTopics(1, "test-topic1")), servertest.StartMosquitto(t)
	s := newSite(t, fmt.Sprintf("inputs: [{kafka: {brokers: [%q], topics: [test-topic1], start: earliest}}, {mqtt: {url: %q, topics: [test-topic2]}}]", k.Addr, broker.URL), bruteForce)
	s.Start()
	d := connectDevice(t, broker.Addr)
	for round := range rounds {
		at := time.Duration(round) * 90 * time.Second
		k.Produce("test-topic1", 0, login(1, "a", "b", "1", at), login(2, "a", "b", "1", at+time.Second))
		if round == 0 {
			s.AwaitMessages(2)
		}
		d.Send("test-topic2", login(3, "a", "b", "2", at+5*time.Second))
		if round == 0 {
			s.AwaitPrinted(1)
			s.Stop()
		}
	}
	s.Start()
	s.AwaitPrinted(rounds)
	if late := s.Metric(`weir_set_aside_total{reason="late"}`); late != 0 {
		t.Errorf("%v readings were late", late)
	}
}

func TestAnHoursBacklogOnSeveralPartitionsMakesNothingLate(t *testing.T) {
	const hosts, rounds = 200, 40
	s, k := loginSite(t, bruteForce)
	var failed [2][]string
	var passed []string
	for round := range rounds {
		at := time.Duration(round) * 90 * time.Second
		for i := range 3 {
			for host := range hosts {
				line := login(0, "10.0.0.1", fmt.Sprint(host), fmt.Sprint(1+i/2), at+time.Duration(i)*5*time.Second)
				if i < 2 {
					failed[i] = append(failed[i], line)
				} else {
					passed = append(passed, line)
				}
			}
		}
	}
	k.Produce("test-topic2", 1, passed...) // its partition 0 stays empty
	k.Produce("test-topic1", 0, failed[0]...)
	k.Produce("test-topic1", 1, failed[1]...)
	s.Start()
	for _, a := range consumeAlerts(t, k, hosts*rounds) {
		if a.Count != 3 {
			t.Fatalf("a match of %d readings: %+v", a.Count, a)
		}
	}
	if late := s.Metric(`weir_set_aside_total{reason="late"}`); late != 0 {
		t.Errorf("%v readings were late", late)
	}
}
