package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"weir/ingest/servertest"
)

// epoch is a multiple of five minutes, in the past.
var epoch = time.Date(2025, 10, 9, 9, 0, 0, 0, time.UTC)

const builtInBroker = `broker: {listen: "$BROKER"}` + "\n"

func temperature(sensor string, at time.Duration, degrees float64) string {
	return fmt.Sprintf(`{"sensorId":%q,"temperature":%v,"humidity":40,"timestamp":%d}`, sensor, degrees, epoch.Add(at).UnixMilli())
}

func (a received) brief() string {
	return fmt.Sprintf("%s %s %v-%v %v×%d", a.Status, a.Key["sensorId"], a.Start.Sub(epoch), a.End.Sub(epoch), a.Value, a.Count)
}

func expectBriefs(t *testing.T, alerts []received, want ...string) {
	t.Helper()
	var got []string
	for _, a := range alerts {
		got = append(got, a.brief())
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("alerts:\n got %q\nwant %q", got, want)
	}
}

func startUpstream(t *testing.T, options ...kfake.Opt) *servertest.Kafka {
	t.Helper()
	return servertest.StartKafka(t, append(options, kfake.SeedTopics(1, "alerts", "late", "gateways", "results"))...)
}

func kafkaOutput(k *servertest.Kafka) string {
	return fmt.Sprintf("outputs:\n  - kafka: {brokers: [%q], topic: alerts, late_topic: late}\n", k.Addr)
}

// consumeAlerts reads the alert topic until it holds n different alerts.
func consumeAlerts(t *testing.T, k *servertest.Kafka, n int) (alerts []received) {
	t.Helper()
	for records := n; len(alerts) < n; {
		var text strings.Builder
		consumed := k.Consume("alerts", records)
		for _, r := range consumed {
			text.WriteString(string(r.Value) + "\n")
		}
		alerts = parseAlerts(t, text.String())
		records = len(consumed) + n - len(alerts)
	}
	return alerts
}

func TestTheMainJobFromTheBuiltInBrokerToKafka(t *testing.T) { runTheMainJob(t, weirCommand) }

func runTheMainJob(t *testing.T, command commander) {
	t.Helper()
	upstream := startUpstream(t)
	s := newSite(t, "gateway: gw-17\n"+builtInBroker+kafkaOutput(upstream), string(overheatRule))
	s.Command = command
	s.Start()
	late := temperature("s1", time.Second, 99)
	connectDevice(t, s.Broker).Send("sensors/s1",
		temperature("s1", time.Minute, 31), "not a reading {", temperature("s2", time.Minute, 29),
		temperature("s1", 5*time.Minute+10*time.Second, 20),
		temperature("s1", 4*time.Minute, 33),
		temperature("s1", 5*time.Minute+12*time.Second, 20), late,
		temperature("s1", 11*time.Minute, 20))
	alerts := consumeAlerts(t, upstream, 3)
	expectBriefs(t, alerts, "firing s1 0s-5m0s 31×1", "firing s1 0s-5m0s 32×2", "resolved s1 5m0s-10m0s 20×2")
	var record struct {
		Rule, Reason, Topic string
		Payload             json.RawMessage
	}
	servertest.Must(t, json.Unmarshal(upstream.Consume("late", 1)[0].Value, &record))
	if got := fmt.Sprintf("%s %s %s %s", record.Rule, record.Reason, record.Topic, record.Payload); got != "overheat late sensors/s1 "+late {
		t.Errorf("the late record is %s", got)
	}
	if alerts[0].Gateway != "gw-17" || s.Metric("weir_messages_total") != 8 || s.Metric(`weir_set_aside_total{reason="late"}`) != 1 {
		t.Errorf("gateway %q, metrics:\n%s", alerts[0].Gateway, s.Call(http.MethodGet, "/metrics", ""))
	}
	s.Stop()
}

func TestAnEditFromTheCommandLineStartsWithTheNextWindow(t *testing.T) {
	s := newSite(t, builtInBroker, string(overheatRule))
	s.Start()
	d := connectDevice(t, s.Broker)
	d.Send("sensors", temperature("s1", time.Minute, 35))
	s.Run("rules", "set", "overheat", "above=40", "window=7m")
	servertest.Eventually(t, "the edit", func() bool { return strings.Contains(s.stderr.String(), "tweaks=2") })
	d.Send("sensors", temperature("s1", 4*time.Minute, 35), temperature("s1", 6*time.Minute, 41),
		temperature("s1", 11*time.Minute, 43), temperature("s1", 13*time.Minute, 35), temperature("s1", 20*time.Minute, 35))
	alerts := s.AwaitPrinted(3)
	expectBriefs(t, alerts, "firing s1 0s-5m0s 35×2", "firing s1 5m0s-12m0s 42×2", "resolved s1 12m0s-19m0s 35×1")
	if alerts[0].Above != 30 || alerts[1].Above != 40 {
		t.Errorf("the limits were %v and %v", alerts[0].Above, alerts[1].Above)
	}
}

func TestTheLastWindowOfAQuietSensorFiresEvenAfterAKill(t *testing.T) {
	s := newSite(t, builtInBroker, "rules: [{id: r, key: sensorId, window: 2s, out_of_order: 0s, value: avg(temperature), above: 30}]")
	s.Start()
	connectDevice(t, s.Broker).Send("sensors", temperature("s1", 0, 31))
	s.Kill()
	s.Start()
	expectBriefs(t, s.AwaitPrinted(1), "firing s1 0s-2s 31×1")
}

func TestWeirAlarmsWithEverythingUpstreamDownAndDeliversLater(t *testing.T) {
	upstream := startUpstream(t)
	upstream.Stop()
	dead := servertest.FreeAddr(t)
	s := newSite(t, builtInBroker+kafkaOutput(upstream)+fmt.Sprintf("inputs: [{kafka: {brokers: [%q], topics: [readings]}}]\ncentral: {dsn: 'weir:secret@tcp(%s)/alerting'}", dead, dead),
		"rules: [{id: r, key: sensorId, value: temperature, above: 30}]")
	s.Start()
	connectDevice(t, s.Broker).Send("sensors", temperature("s1", 0, 31), temperature("s1", time.Second, 20), temperature("s1", 2*time.Second, 32))
	if alarms := s.Call(http.MethodGet, "/api/alarms", ""); !strings.Contains(alarms, "s1") {
		t.Errorf("the active alarms are %s", alarms)
	}
	s.Kill()
	s.Start()
	upstream.Start()
	expectBriefs(t, consumeAlerts(t, upstream, 3), "firing s1 0s-0s 31×1", "resolved s1 0s-1s 20×1", "firing s1 2s-2s 32×1")
	if strings.Contains(s.stderr.String()+s.Call(http.MethodGet, "/api/status", ""), "secret") {
		t.Error("the database's password was shown")
	}
}

// Each of the sensors sends 100 readings in each of its windows, while weir is killed again and again.
func TestKillsInMidStreamLeaveEveryCountExact(t *testing.T) {
	const sensors, windows, perWindow, kills = 20, 6, 100, 8
	var readings []string
	for i := range windows*perWindow + 1 {
		for sensor := range sensors {
			readings = append(readings, temperature(fmt.Sprint("s", sensor), time.Duration(i)*time.Hour/perWindow, 31))
		}
	}
	for _, input := range []string{"mqtt", "kafka"} {
		t.Run(input, func(t *testing.T) {
			kcat := servertest.Need(t, "kcat")
			upstream := startUpstream(t, kfake.SeedTopics(1, "readings"))
			config := fmt.Sprintf("inputs: [{kafka: {brokers: [%q], topics: [readings]}}]\n", upstream.Addr)
			send := func(part []string) { upstream.Produce("readings", 0, part...) }
			if input == "mqtt" {
				broker := servertest.StartMosquitto(t, "max_queued_messages 0")
				config = fmt.Sprintf("inputs: [{mqtt: {url: %q, topics: [sensors/#]}}]\n", broker.URL)
				d := connectDevice(t, broker.Addr)
				send = func(part []string) { d.Send("sensors/all", part...) }
			}
			s := newSite(t, config+kafkaOutput(upstream), "rules: [{id: r, key: sensorId, window: 1h, out_of_order: 0s, value: avg(temperature), above: 30}]")
			rng := rand.New(rand.NewPCG(1, 2))
			for i := range kills {
				s.Start()
				process := s.process.Process
				timer := time.AfterFunc(time.Duration(rng.IntN(80))*time.Millisecond, func() { _ = process.Kill() })
				send(readings[i*len(readings)/kills : (i+1)*len(readings)/kills])
				timer.Stop()
				s.Kill()
			}
			s.Start()
			consumeAlerts(t, upstream, sensors*windows)
			s.Stop()

			out, err := exec.CommandContext(t.Context(), kcat, "-b", upstream.Addr, "-t", "alerts", "-C", "-e", "-q").Output()
			servertest.Must(t, err)
			seen := map[string]bool{}
			for _, a := range parseAlerts(t, string(out)) {
				if a.Count != perWindow || seen[a.brief()] {
					t.Errorf("a wrong or second alert: %s", a.brief())
				}
				seen[a.brief()] = true
			}
			if len(seen) != sensors*windows {
				t.Errorf("%d windows alerted, want %d", len(seen), sensors*windows)
			}
		})
	}
}

func TestWithNoFileWeirStartsWithTheOverheatRule(t *testing.T) {
	dir := t.TempDir()
	var log syncBuffer
	cmd := weirCommand("run")
	cmd.Dir, cmd.Stderr = dir, &log
	servertest.Must(t, cmd.Start())
	// The rule is stored before the ports are bound, so this holds even where they are taken.
	servertest.Eventually(t, "weir to start", func() bool {
		return strings.Contains(log.String(), "weir is running") || strings.Contains(log.String(), "in use")
	})
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
	list := weirCommand("rules", "list")
	list.Dir = dir
	if out, err := list.CombinedOutput(); err != nil || !strings.Contains(string(out), "overheat") {
		t.Errorf("weir rules list: %v\n%s", err, out)
	}
}

func TestASecondWeirOnTheFolderIsRefused(t *testing.T) {
	s := newSite(t, "", "")
	s.Start()
	s.AwaitProblem("no_rules")
	second := weirCommand("run", "--config", s.Config)
	if out, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != exitFailed || !strings.Contains(string(out), s.Data) {
		t.Errorf("exit status %d: %s", second.ProcessState.ExitCode(), out)
	}
	s.Apply(string(overheatRule))
	s.AwaitProblem("rule_unfed")
}

func TestTheDemoRaisesAWindowAndAPatternAlert(t *testing.T) {
	t.Parallel()
	var out syncBuffer
	cmd := weirCommand("demo")
	cmd.Stdout = &out
	servertest.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	servertest.Eventually(t, "both alerts", func() bool {
		return strings.Contains(out.String(), `"rule":"overheat"`) && strings.Contains(out.String(), `"rule":"brute-force"`)
	})
	servertest.Must(t, cmd.Process.Signal(os.Interrupt))
	servertest.Must(t, cmd.Wait())
}
