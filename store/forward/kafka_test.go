package forward

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/ingest/connect"
	"weir/ingest/servertest"
	"weir/store/state"
)

func kafkaOutput(addr string) Config {
	return Config{Kafka: &KafkaConfig{Kafka: connect.Kafka{Brokers: []string{addr}}, Topics: Topics{Topic: "alerts"}}}
}

func startKafka(t testing.TB, topics ...string) *servertest.Kafka {
	return servertest.StartKafka(t, kfake.SeedTopics(1, topics...), kfake.DataDir(t.TempDir()))
}

func values(records []*kgo.Record) (texts []string) {
	for _, r := range records {
		texts = append(texts, string(r.Value))
	}
	return texts
}

func TestKafkaGetsEachKindOnItsTopicAndAMissingOneHoldsUpNoAlert(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t, "alerts", "results", "gateways")
	output := kafkaOutput(kafka.Addr)
	output.Kafka.Topics = Topics{Topic: "alerts", LateTopic: "late", ResultsTopic: "results", StatusTopic: "gateways"}
	if err := output.Check(t.Context()); err == nil || connect.Problem("", "", err).Message != "late: the topic does not exist" {
		t.Errorf("Check gave %v", err)
	}
	g := start(t, t.TempDir(), output)
	g.commit(state.Record{Kind: state.Late, Body: []byte("reading")}, state.Record{Kind: state.Result, Rule: "all", Body: []byte("result")})
	g.alert("alert")
	g.Heartbeat([]byte("beat"))
	for topic, wanted := range map[string][]string{"alerts": {"overheat/s1", "alert"}, "results": {"all", "result"}, "gateways": {"gw-17", "beat"}} {
		r := kafka.Consume(topic, 1)[0]
		want(t, []string{string(r.Key), string(r.Value)}, wanted...)
	}
	g.awaitProblem("cannot send late readings to the topic late: the topic does not exist")

	_, err := kadm.NewClient(kafka.Client()).CreateTopic(t.Context(), 1, 1, nil, "late")
	must(t, err)
	want(t, values(kafka.Consume("late", 1)), "reading")
	eventually(t, "no problems", func() bool { return len(g.Problems()) == 0 })
	must(t, output.Check(t.Context()))
}

func TestBootWithKafkaDownQueuesAndDeliversTheBacklogInOrder(t *testing.T) {
	t.Parallel()
	const backlog = 100_000
	kafka := startKafka(t, "alerts")
	kafka.Stop()
	g := start(t, t.TempDir(), kafkaOutput(kafka.Addr))
	g.alert(numbers(0, backlog)...)
	g.awaitProblem("alerts waiting: 100000")
	kafka.Start()
	want(t, values(kafka.Consume("alerts", backlog)), numbers(0, backlog)...)
}

func TestKafkaOutputRecoversFromABrokerRestart(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t, "alerts")
	g := start(t, t.TempDir(), kafkaOutput(kafka.Addr))
	g.alert("0")
	g.awaitDelivery(0)
	kafka.Stop()
	g.alert("1", "2")
	g.awaitProblem("the oldest for")
	kafka.Start()
	g.awaitDelivery(0)
	want(t, firsts(values(kafka.Consume("alerts", 3))), "0", "1", "2")
}

func TestKafkaOutputRecoversFromARecreatedTopic(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t, "alerts")
	g := start(t, t.TempDir(), kafkaOutput(kafka.Addr))
	g.alert("0")
	g.awaitDelivery(0)
	admin := kadm.NewClient(kafka.Client())
	_, err := admin.DeleteTopic(t.Context(), "alerts")
	must(t, err)
	_, err = admin.CreateTopic(t.Context(), 1, 1, nil, "alerts")
	must(t, err)
	g.alert("1")
	want(t, values(kafka.Consume("alerts", 1)), "1")
}

func TestStopDoesNotWaitForAHungKafkaAndKeepsTheAlert(t *testing.T) {
	t.Parallel()
	kafka, dir := startKafka(t, "alerts"), t.TempDir()
	hung := make(chan struct{})
	kafka.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		close(hung)
		return nil, nil, true
	})
	g := start(t, dir, kafkaOutput(kafka.Addr))
	g.alert("0")
	<-hung
	g.stop()
	start(t, dir, kafkaOutput(kafka.Addr))
	want(t, firsts(values(kafka.Consume("alerts", 1))), "0")
}

func TestALeaderThatIsOutOfReachIsNamed(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t, "alerts")
	kafka.Misadvertise()
	output := kafkaOutput(kafka.Addr)
	if err := output.Check(t.Context()); err == nil || !strings.Contains(connect.Problem("", "", err).Remedy, "advertised.listeners") {
		t.Errorf("Check gave %v", err)
	}
	g := start(t, t.TempDir(), output)
	g.alert("0")
	g.awaitProblem("as the topic's broker")
}

func TestRecordTooLargeForKafkaIsParked(t *testing.T) {
	t.Parallel()
	kafka := startKafka(t, "alerts")
	g := start(t, t.TempDir(), kafkaOutput(kafka.Addr))
	g.alert("0", strings.Repeat("x", 1<<20), "1")
	g.awaitDelivery(0)
	want(t, firsts(values(kafka.Consume("alerts", 2))), "0", "1")
	if s := g.Status()[0]; s.Parked != 1 || len(g.parked()) < 1<<20 {
		t.Errorf("status: %+v", s)
	}
}

// BenchmarkKafka is the cost of one alert from Send to Kafka's acknowledgement, kfake's share included.
func BenchmarkKafka(b *testing.B) {
	g := start(b, b.TempDir(), kafkaOutput(servertest.StartKafka(b, kfake.SeedTopics(3, "alerts")).Addr))
	batch := slices.Repeat([]state.Record{{Rule: "overheat", Key: "s1", Body: make([]byte, 350)}}, 1000)
	b.ReportAllocs()
	b.ResetTimer()
	for range b.N / len(batch) {
		g.commit(batch...)
	}
	g.awaitDelivery(0)
}
