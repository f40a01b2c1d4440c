package main

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest/servertest"
)

const wearSensors = 100

// A route carries readings to weir. connect is called once weir runs, and returns how a sensor sends.
type route struct {
	config  string
	connect func(s *site) func(sensor int, reading string)
}

// mqttRoute gives each sensor a connection of its own, to Mosquitto or else to the built-in broker.
func mqttRoute(qos byte, mosquitto bool) func(*testing.T) route {
	return func(t *testing.T) route {
		config, addr := builtInBroker, ""
		if mosquitto {
			broker := servertest.StartMosquitto(t)
			config, addr = fmt.Sprintf("inputs: [{mqtt: {url: %q, topics: [sensors/#]}}]\n", broker.URL), broker.Addr
		}
		return route{config, func(s *site) func(int, string) {
			if addr == "" {
				addr = s.Broker
			}
			var devices []device
			for range wearSensors {
				devices = append(devices, connectDevice(t, addr))
			}
			return func(sensor int, reading string) {
				devices[sensor].Publish(fmt.Sprint("sensors/s", sensor), qos, false, reading)
			}
		}}
	}
}

func kafkaRoute(t *testing.T) route {
	k := servertest.StartKafka(t, kfake.SeedTopics(1, "readings"))
	return route{fmt.Sprintf("inputs: [{kafka: {brokers: [%q], topics: [readings]}}]\n", k.Addr), func(*site) func(int, string) {
		client := k.Client()
		return func(_ int, reading string) {
			client.Produce(t.Context(), &kgo.Record{Topic: "readings", Value: []byte(reading)}, nil)
		}
	}}
}

// The device's own count takes in the file system's journal, the checkpoints and the page's history.
func TestSoakOfFlashWear(t *testing.T) {
	length := min(soakLength(t), 10*time.Minute)
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	for name, c := range map[string]struct {
		route   func(*testing.T) route
		idle    bool
		gbDaily float64
	}{
		"QoS 0":                     {route: mqttRoute(0, true), gbDaily: 0.3},
		"Kafka":                     {route: kafkaRoute, gbDaily: 0.3},
		"QoS 1 through Mosquitto":   {route: mqttRoute(1, true), gbDaily: 4},
		"QoS 1 to built-in broker":  {route: mqttRoute(1, false), gbDaily: 4},
		"idle with all windows out": {route: mqttRoute(1, true), idle: true},
	} {
		alongside(t, &all, name, func(t *testing.T) {
			gb := float64(wear(t, c.route(t), c.idle, length)) / 1e9 * 24 / length.Hours()
			if t.Logf("%.3f GB a day", gb); gb > c.gbDaily {
				t.Errorf("that is over %v", c.gbDaily)
			}
		})
	}
}

// alongside starts a subtest at once. It is for those that mostly sleep, and need not take turns as parallel tests do.
func alongside(t *testing.T, all *sync.WaitGroup, name string, test func(*testing.T)) {
	all.Go(func() { t.Run(name, test) })
}

// wear is the bytes that reach the card in length, while each sensor reports once a second or, if idle, has stopped.
func wear(t *testing.T, r route, idle bool, length time.Duration) int64 {
	upstream := startUpstream(t)
	s, c := siteOnCard(t, r.config+fmt.Sprintf("outputs: [{kafka: {brokers: [%q], topic: alerts, status_topic: gateways}}]", upstream.Addr))
	s.Apply(string(overheatRule))
	if idle {
		s.Run("rules", "set", "overheat", "window=1s")
	}
	s.Start()
	send, sent := r.connect(s), 0
	report := func(length time.Duration) {
		const gap = time.Second / wearSensors
		for began, before := time.Now(), sent; time.Since(began) < length; sent++ {
			time.Sleep(time.Until(began.Add(time.Duration(sent-before) * gap)))
			sensor := sent % wearSensors
			send(sensor, temperature(fmt.Sprint("s", sensor), time.Since(epoch), float64(2000+rand.IntN(500))/100))
		}
		s.AwaitMessages(sent)
	}
	report(10 * time.Second)
	if idle {
		time.Sleep(90 * time.Second) // until the last windows have fired and are in the history
		report = time.Sleep
	}
	before := c.Flushed()
	report(length)
	return c.Flushed() - before
}

// Sharing commits to spare the flash must not starve senders. TMPDIR chooses the disk.
func BenchmarkThroughADefaultMosquitto(b *testing.B) {
	broker := servertest.StartMosquitto(b, "max_queued_messages 0")
	s := newSite(b, fmt.Sprintf("inputs: [{mqtt: {url: %q, topics: [sensors]}}]", broker.URL), string(overheatRule))
	s.Start()
	s.Stop()
	var readings strings.Builder
	for i := range b.N {
		readings.WriteString(temperature(fmt.Sprint("s", i%wearSensors), time.Duration(i)*time.Millisecond, 20) + "\n")
	}
	publisher := exec.Command(servertest.Need(b, "mosquitto_pub"), "-L", "mqtt://"+broker.Addr+"/sensors", "-q", "1", "-l")
	publisher.Stdin = strings.NewReader(readings.String())
	servertest.Must(b, publisher.Run())
	b.ResetTimer()
	s.Start()
	for s.Metric("weir_messages_total") < float64(b.N) {
		time.Sleep(100 * time.Millisecond)
	}
	reportPace(b, s)
}

func BenchmarkADeviceThatAwaitsEachAcknowledgement(b *testing.B) {
	s := newSite(b, builtInBroker, string(overheatRule))
	s.Start()
	d := &sender{addr: s.Broker, id: "d", patience: time.Minute}
	defer d.Close()
	for at := time.Duration(0); b.Loop(); at += time.Millisecond {
		servertest.Must(b, d.Try("sensors", temperature("s1", at, 20)))
	}
	reportPace(b, s)
}

func reportPace(b *testing.B, s *site) {
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "readings/s")
	b.ReportMetric(s.Metric("weir_commits_total")/b.Elapsed().Seconds(), "commits/s")
}
