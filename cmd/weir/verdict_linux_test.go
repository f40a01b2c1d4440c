package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest/servertest"
)

// deliveries is what one output has received, without repeats. A repeat must be the same to the byte.
type deliveries struct {
	t       testing.TB
	mu      sync.Mutex
	bodies  map[string]string // by id
	ofRules map[string][]string
	ofWeir  []received
	repeats int
}

func newDeliveries(t testing.TB) *deliveries {
	return &deliveries{t: t, bodies: map[string]string{}, ofRules: map[string][]string{}}
}

func (d *deliveries) add(body []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var a received
	if err := json.Unmarshal(body, &a); err != nil {
		d.t.Errorf("%v in %s", err, body)
	}
	first, seen := d.bodies[a.ID]
	d.bodies[a.ID] = string(body)
	switch key := a.Rule + " " + a.Key["sensorId"]; {
	case seen && first != string(body):
		d.t.Errorf("two alerts have one id:\n%s\n%s", first, body)
	case seen:
		d.repeats++
	case a.Rule == "weir":
		d.ofWeir = append(d.ofWeir, a)
	default:
		d.ofRules[key] = append(d.ofRules[key], a.numbered())
	}
}

// count leaves out weir's alerts about itself.
func (d *deliveries) count() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.bodies) - len(d.ofWeir)
}

func (d *deliveries) expect(output string, due map[string][]string, problems []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, a := range d.ofWeir {
		if !slices.Contains(problems, a.Key["problem"]) {
			d.t.Errorf("%s: weir raised an alert about itself: %s", output, a.Message)
		}
	}
	for key, want := range due {
		got := d.ofRules[key]
		if at := mismatch(got, want); at >= 0 {
			d.t.Errorf("%s: %s has %d alerts of %d; from number %d:\n got %q\nwant %q",
				output, key, len(got), len(want), at, got[at:min(at+3, len(got))], want[at:min(at+3, len(want))])
		}
	}
}

// mismatch is the first index at which a and b differ, or -1.
func mismatch[T comparable](a, b []T) int {
	for i := range max(len(a), len(b)) {
		if i >= len(a) || i >= len(b) || a[i] != b[i] {
			return i
		}
	}
	return -1
}

// webhook is a trial's second output. While it is down, its backlog must outlast the faults.
type webhook struct {
	*deliveries
	addr string
	down atomic.Bool
}

func startWebhook(t testing.TB) *webhook {
	hook := &webhook{deliveries: newDeliveries(t)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err != nil || hook.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			hook.add(body)
		}
	}))
	t.Cleanup(server.Close)
	hook.addr = server.Listener.Addr().String()
	return hook
}

// End lets the feeds finish, and compares the alerts at each output with those that are due.
// Of weir's alerts about itself, it allows only those about the given problems.
func (tr *trial) End(problems ...string) {
	tr.webhook.down.Store(false)
	tr.Resume()
	close(tr.enough)
	tr.feeding.Wait()
	due, alerts, readings := map[string][]string{}, 0, 0
	for _, f := range tr.feeds {
		readings += f.sent
		for rule, ofOneSensor := range dueAlerts(f.sent/feedSensors - 1) {
			for i := range feedSensors {
				due[rule+" "+f.sensor(i)] = ofOneSensor
				alerts += len(ofOneSensor)
			}
		}
	}
	inKafka := tr.collect(alerts)
	inKafka.expect("Kafka", due, problems)
	tr.webhook.expect("the webhook", due, problems)
	tr.t.Logf("%d readings, %d alerts and %d repeats in Kafka, after %v", readings, alerts, inKafka.repeats, tr.faults)
}

// collect waits until each output has n alerts or no more come, stops weir, and returns all that is in Kafka.
func (tr *trial) collect(n int) *deliveries {
	client, inKafka := tr.kafkaClient(kgo.ConsumeTopics("alerts"), kgo.FetchMaxWait(100*time.Millisecond)), newDeliveries(tr.t)
	poll := func() (more bool) {
		ctx, cancel := context.WithTimeout(tr.t.Context(), 300*time.Millisecond)
		defer cancel()
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { inKafka.add(r.Value) })
		return ctx.Err() == nil
	}
	const patience = 45 * time.Second
	for had, since := 0, time.Now(); min(inKafka.count(), tr.webhook.count()) < n && time.Since(since) < patience; poll() {
		if has := inKafka.count() + tr.webhook.count(); has > had {
			had, since = has, time.Now()
		}
	}
	tr.Stop()
	servertest.Eventually(tr.t, "the end of the topic", func() bool { return !poll() })
	return inKafka
}
