package forward

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"weir/ingest/connect"
	"weir/ingest/servertest"
	"weir/store/state"
)

func TestWithNoOutputsAlertsGoToStandardOutputOnce(t *testing.T) {
	dir := t.TempDir()
	g := start(t, dir)
	g.alert("1", "2")
	g.stop()
	want(t, g.stdout.words(), "1", "2")
	if g.Wants(state.Late) || !g.Wants(state.Alert) || g.WantsHeartbeat() {
		t.Error("standard output should want alerts alone")
	}
	g = start(t, dir)
	g.alert("3")
	g.stop()
	want(t, g.stdout.words(), "3")
}

func TestDeadOutputHoldsUpNoOtherAndCatchesUpAfterAnEdit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	live, got := receiver(t, acceptAll)
	g := start(t, dir, kafkaOutput(servertest.FreeAddr(t)), live)
	g.alert(numbers(0, 20)...)
	g.awaitDelivery(1)
	g.awaitProblem("the connection was refused")
	eventually(t, "the oldest alert to age", func() bool { return g.Status()[0].OldestSeconds > 0 })
	if s := g.Status(); s[0].Up || s[0].Backlog != 20 || !s[1].Up || s[1].Sent != 20 {
		t.Errorf("status: %+v", s)
	}
	g.stop()

	kafka := startKafka(t, "alerts")
	g = start(t, dir, live, kafkaOutput(kafka.Addr))
	want(t, values(kafka.Consume("alerts", 20)), numbers(0, 20)...)
	g.stop()
	want(t, got.words(), numbers(0, 20)...)
}

func TestFiltersPassByRuleAndLeastSeverity(t *testing.T) {
	bySeverity, severe := receiver(t, acceptAll)
	bySeverity.Webhook.Severity = []string{"warning"}
	byRule, ruled := receiver(t, acceptAll)
	byRule.Webhook.Rules = []string{"boiler"}
	g := start(t, t.TempDir(), bySeverity, byRule)
	g.commit(
		state.Record{Rule: "boiler", Severity: "info", Body: []byte("a")},
		state.Record{Rule: "door", Severity: "warning", Body: []byte("b")},
		state.Record{Rule: "boiler", Severity: "critical", Body: []byte("c")},
		state.Record{Rule: "door", Severity: "info", Body: []byte("d")},
	)
	g.awaitDelivery(0)
	g.awaitDelivery(1)
	want(t, severe.words(), "b", "c")
	want(t, ruled.words(), "a", "c")
}

func TestRefusedRecordsAreParkedAndBlockNothing(t *testing.T) {
	t.Parallel()
	output, got := receiver(t, func(body string) int {
		return map[byte]int{'o': http.StatusOK, 'b': http.StatusBadRequest, 'h': http.StatusRequestEntityTooLarge}[body[0]]
	})
	g := start(t, t.TempDir(), output)
	g.alert("ok1", "huge", "bad1", "bad2")
	g.awaitProblem("400 Bad Request")
	g.alert("ok2", "ok3")
	g.awaitDelivery(0)
	want(t, got.words(), "ok1", "ok2", "ok3")
	if parked := g.parked(); strings.Count(parked, "\n") != 3 || !strings.Contains(parked, `400 Bad Request","record":"bad2"}`) {
		t.Errorf("parked: %s", parked)
	}
	if s, p := g.Status()[0], g.store.Problems(); s.Parked != 3 || s.Sent != 3 || len(p) == 0 || p[len(p)-1].Code != "records_parked" {
		t.Errorf("status %+v, problems %+v", s, p)
	}
}

func TestOutputThatRefusesEverythingLosesNothing(t *testing.T) {
	t.Parallel()
	// It recovers at the worst moment: just as the third record is offered out of turn.
	var mended atomic.Bool
	output, got := receiver(t, func(body string) int {
		if mended.CompareAndSwap(false, body == "2"); mended.Load() {
			return http.StatusOK
		}
		return http.StatusBadRequest
	})
	g := start(t, t.TempDir(), output)
	g.alert("0", "1", "2", "3")
	g.awaitDelivery(0)
	want(t, got.words(), "2", "0", "1", "2", "3")
	if g.parked() != "" {
		t.Errorf("parked: %s", g.parked())
	}
}

func TestConfigurationMistakesAreNamed(t *testing.T) {
	mqtt := func(topic string) Config { return mqttOutput("tcp://127.0.0.1:1", topic) }
	hook := func(c WebhookConfig) Config { return Config{Webhook: &c} }
	const url = "http://127.0.0.1:1"
	for wanted, configs := range map[string][]Config{
		"exactly one of":     {{}},
		"topic is missing":   {mqtt("")},
		"wildcard":           {mqtt("alerts/#")},
		"unknown hole":       {mqtt("alerts/{sensor}")},
		"same as an earlier": {mqtt("a"), mqtt("a")},
		"late_topic":         {{Kafka: &KafkaConfig{Kafka: connect.Kafka{Brokers: []string{"127.0.0.1:1"}}, Topics: Topics{Topic: "a", LateTopic: "a/b"}}}},
		"http or https":      {hook(WebhookConfig{URL: "hunter2.example/alerts"})},
		"write https://":     {hook(WebhookConfig{URL: url, TLS: &connect.TLS{}})},
		"on one line":        {hook(WebhookConfig{URL: url, Headers: map[string]connect.Secret{"X": "hunter2\r\nY: z"}})},
		"info, warning or":   {hook(WebhookConfig{URL: url, Route: Route{Severity: []string{"high"}}})},
	} {
		if err := CheckDistinct(configs); err == nil || !strings.Contains(err.Error(), wanted) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, wanted)
		}
	}
}
