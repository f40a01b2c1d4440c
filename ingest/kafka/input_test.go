package kafka

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"weir/engine/report"
	"weir/engine/wire"
	"weir/ingest"
	"weir/ingest/connect"
	"weir/ingest/internal/looptest"
	"weir/ingest/servertest"
)

// site is a cluster and a gateway that reads it. The gateway is not started.
type site struct {
	t      *testing.T
	kafka  *servertest.Kafka
	config Config
	disk   looptest.Disk
	*looptest.Loop
}

func newSite(t *testing.T, start string, partitions int32, topics []string, options ...kfake.Opt) *site {
	t.Helper()
	t.Parallel()
	k := servertest.StartKafka(t, append(options, kfake.SeedTopics(partitions, topics...))...)
	return &site{t: t, kafka: k, config: Config{Kafka: connect.Kafka{Brokers: []string{k.Addr}}, Topics: topics, Start: start}}
}

var readings = []string{"readings"}

func (s *site) restart() {
	s.t.Helper()
	if s.Loop != nil {
		s.Kill()
	}
	in, err := New(s.config, ingest.Options{MaxPayload: 1 << 20})
	servertest.Must(s.t, err)
	s.Loop = looptest.Start(s.t, in, &s.disk)
}

func (s *site) admin() *kadm.Client { return kadm.NewClient(s.kafka.Client()) }

func (s *site) create(topic string) {
	s.t.Helper()
	_, err := s.admin().CreateTopic(s.t.Context(), 1, 1, nil, topic)
	servertest.Must(s.t, err)
}

func (s *site) recreate(topic string) {
	s.t.Helper()
	_, err := s.admin().DeleteTopic(s.t.Context(), topic)
	servertest.Must(s.t, err)
	s.create(topic)
}

func (s *site) produce(client *kgo.Client, values ...string) {
	s.t.Helper()
	for _, value := range values {
		servertest.Must(s.t, client.ProduceSync(s.t.Context(), &kgo.Record{Topic: "readings", Value: []byte(value)}).FirstErr())
	}
}

func (s *site) expectLoss(view looptest.View, words string) {
	s.t.Helper()
	if len(view.Lost) != 1 || !strings.Contains(view.Lost[0], words) {
		s.t.Errorf("lost %q, want one report of %q", view.Lost, words)
	}
}

func TestKillsNeitherLoseNorRepeat(t *testing.T) {
	s := newSite(t, Earliest, 1, readings)
	s.kafka.Produce("readings", 0, looptest.Numbers(0, 20_000)...)
	s.restart()
	s.AwaitDurable(20_000)
	s.Set(looptest.Frozen)
	s.kafka.Produce("readings", 0, looptest.Numbers(20_000, 21_000)...)
	s.Expect(looptest.Numbers(0, 21_000)...)
	s.restart()
	s.kafka.Produce("readings", 0, "21000")
	if view := s.Expect(looptest.Numbers(0, 21_001)...); view.Timed > 0 || len(view.Lost) > 0 {
		t.Errorf("one partition cost %d calls of TimeOf, and lost %q", view.Timed, view.Lost)
	}
	s.AwaitCaughtUp()
	if backlog := s.Status().Backlog; backlog != 0 {
		t.Errorf("backlog %d", backlog)
	}
}

func TestLatestIsPinnedBeforeAnyRecordComes(t *testing.T) {
	s := newSite(t, "", 2, readings)
	s.kafka.Produce("readings", 1, "old")
	s.restart()
	s.Await("the topic and both positions", func(v looptest.View) bool { return v.Records == 3 })
	s.Kill()
	s.kafka.Produce("readings", 1, "while down")
	s.restart()
	s.Expect("while down")
}

func TestLaterTopicsAndPartitionsAreReadFromTheirBeginning(t *testing.T) {
	s := newSite(t, Latest, 1, readings)
	s.config.Topics = []string{"readings", "later"}
	s.restart()
	s.AwaitCaughtUp()
	s.AwaitProblem("topic_unreadable", "later: the topic does not exist")
	if err := s.config.Check(t.Context()); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.Errorf("check: got %v", err)
	}
	s.Stop()
	s.create("later")
	s.kafka.Produce("later", 0, "new topic")
	s.restart()
	s.Expect("new topic")
	_, err := s.admin().CreatePartitions(t.Context(), 1, "readings")
	servertest.Must(t, err)
	s.kafka.Produce("readings", 1, "new partition")
	s.Expect("new topic", "new partition")
}

func TestEditingTheBrokersKeepsThePosition(t *testing.T) {
	before := Config{Kafka: connect.Kafka{Brokers: []string{"a:9092"}}}
	after := Config{Kafka: connect.Kafka{Brokers: []string{"b:9093"}}}
	if before.InputName() != after.InputName() {
		t.Errorf("the position is filed under %s, then %s", before.InputName(), after.InputName())
	}
}

func TestPartitionsLimitTheInput(t *testing.T) {
	s := newSite(t, Earliest, 3, readings)
	for partition := range int32(3) {
		s.kafka.Produce("readings", partition, strconv.Itoa(int(partition)))
	}
	s.config.Partitions = []int{0, 2, 7}
	s.restart()
	s.AwaitCaughtUp()
	s.AwaitProblem("topic_unreadable", "no partition 7")
	s.Expect("0", "2")
}

func TestRecreatedTopicIsReportedAndReadFromItsBeginning(t *testing.T) {
	for _, running := range []bool{true, false} {
		t.Run("running="+strconv.FormatBool(running), func(t *testing.T) {
			s := newSite(t, Earliest, 1, readings)
			s.kafka.Produce("readings", 0, "0", "1")
			s.restart()
			s.AwaitDurable(2)
			if !running {
				s.Kill()
			}
			s.recreate("readings")
			s.kafka.Produce("readings", 0, looptest.Numbers(2, 10)...)
			if !running {
				s.restart()
			}
			s.expectLoss(s.Expect(looptest.Numbers(0, 10)...), "made anew")
		})
	}
}

func TestRecreatedTopicOnABrokerWithoutTopicIDs(t *testing.T) {
	s := newSite(t, Earliest, 1, readings, kfake.MaxVersions(kversion.V2_4_0()))
	s.kafka.Produce("readings", 0, "0", "1", "2")
	s.restart()
	s.AwaitDurable(3)
	s.Kill()
	s.recreate("readings")
	s.kafka.Produce("readings", 0, "3")
	s.restart()
	s.expectLoss(s.Expect("0", "1", "2", "3"), "ends before offset 3")
}

func TestRetentionGapIsReported(t *testing.T) {
	s := newSite(t, Earliest, 1, readings)
	s.kafka.Produce("readings", 0, "0", "1")
	s.restart()
	s.AwaitDurable(2)
	s.Kill()
	s.kafka.Produce("readings", 0, looptest.Numbers(2, 8)...)
	var upTo kadm.Offsets
	upTo.AddOffset("readings", 0, 5, -1)
	_, err := s.admin().DeleteRecords(t.Context(), upTo)
	servertest.Must(t, err)
	s.restart()
	s.expectLoss(s.Expect("0", "1", "5", "6", "7"), "offsets 2 to 4")
}

func TestLeaderChangesLoseNothing(t *testing.T) {
	s := newSite(t, Earliest, 1, readings)
	other, _, err := s.kafka.AddNode(-1, 0)
	servertest.Must(t, err)
	s.restart()
	for round, leader := range []int32{other, 0, other} {
		s.kafka.Produce("readings", 0, looptest.Numbers(10*round, 10*round+10)...)
		s.Expect(looptest.Numbers(0, 10*round+10)...)
		servertest.Must(t, s.kafka.MoveTopicPartition("readings", 0, leader))
	}
	s.kafka.Produce("readings", 0, "30")
	if view := s.Expect(looptest.Numbers(0, 31)...); len(view.Lost) > 0 {
		t.Errorf("lost %q", view.Lost)
	}
}

func TestLogCutShortByANewLeaderIsReported(t *testing.T) {
	s := newSite(t, Earliest, 1, readings)
	s.kafka.Produce("readings", 0, "0", "1", "2")
	s.restart()
	s.AwaitDurable(3)
	s.Kill()
	s.kafka.ShufflePartitionLeaders()
	s.kafka.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{
			{Topic: "readings", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 2}}},
		}
		return response, nil, true
	})
	s.restart()
	s.expectLoss(s.Expect("0", "1", "2", "2"), "cut the log short") // what offset 2 holds now is another record
}

func TestBrokerRestartIsShownAndSurvived(t *testing.T) {
	s := newSite(t, Earliest, 1, readings, kfake.DataDir(t.TempDir()))
	s.kafka.Produce("readings", 0, "0")
	s.restart()
	s.Expect("0")
	s.kafka.Stop()
	if status := s.AwaitProblem("input_down", "refused"); status.Up || status.CaughtUp {
		t.Errorf("status %+v", status)
	}
	s.kafka.Start()
	s.kafka.Produce("readings", 0, "1")
	s.Expect("0", "1")
	s.AwaitCaughtUp()
}

// hang makes one broker leave fetches unanswered, until the function returned is called.
func (s *site) hang(node int32) (mend func()) {
	mended, cluster := make(chan struct{}), s.kafka.Cluster
	cluster.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		if cluster.CurrentNode() == node {
			cluster.SleepControl(func() {
				select {
				case <-mended:
				case <-s.t.Context().Done():
				}
			})
		}
		return nil, nil, false
	})
	return func() { close(mended) }
}

func TestSilentBrokerIsNotUp(t *testing.T) {
	s := newSite(t, Earliest, 1, readings)
	s.restart()
	s.AwaitCaughtUp()
	mend := s.hang(0)
	if status := s.AwaitProblem("input_down", "did not answer"); status.Up || status.CaughtUp {
		t.Errorf("status %+v", status)
	}
	mend()
	s.AwaitCaughtUp()
}

func TestAbortedAndOpenTransactionsAreNotRead(t *testing.T) {
	s := newSite(t, Earliest, 1, readings)
	client := s.kafka.Client(kgo.TransactionalID("t"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	var want []string
	for round, commit := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort, kgo.TryAbort, kgo.TryCommit} {
		// Each transaction spans several of the pieces that are decoded at a time.
		values := slices.Repeat([]string{strings.Repeat(strconv.Itoa(round), pieceBytes)}, 3)
		servertest.Must(t, client.BeginTransaction())
		s.produce(client, values...)
		servertest.Must(t, client.EndTransaction(t.Context(), commit))
		if commit {
			want = append(want, values...)
		}
	}
	servertest.Must(t, client.BeginTransaction())
	s.produce(client, "open")
	s.restart()
	s.AwaitCaughtUp()
	if view := s.Expect(want...); len(view.Lost) > 0 {
		t.Errorf("lost %q", view.Lost)
	}
}

func TestEveryCompressionIsRead(t *testing.T) {
	s := newSite(t, Earliest, 1, readings)
	var want []string
	for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		want = append(want, strings.Repeat(strconv.Itoa(i), 1000))
		s.produce(s.kafka.Client(kgo.ProducerBatchCompression(codec)), want[i])
	}
	s.restart()
	s.Expect(want...)
}

func TestOversizedRecordsAndBatchesDoNotBlock(t *testing.T) {
	s := newSite(t, Earliest, 1, readings, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "10000000"}))
	roomy := kgo.ProducerBatchMaxBytes(2 * maxBatchBytes)
	s.produce(s.kafka.Client(roomy, kgo.ProducerBatchCompression(kgo.NoCompression())), strings.Repeat("x", 2*fetchBytes), "0")
	s.produce(s.kafka.Client(roomy, kgo.ProducerBatchCompression(kgo.ZstdCompression())), "1", strings.Repeat("x", maxBatchBytes+1), "2")
	s.restart()
	view := s.Expect("0", "1", "2")
	s.expectLoss(view, "offsets 3 to 3 were skipped")
	if view.Skipped[report.TooLarge] != 1 {
		t.Errorf("skipped %v", view.Skipped)
	}
}

func TestClusterThatDemandsACertificateAndALogin(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			ca := servertest.NewCA(t)
			s := newSite(t, Earliest, 1, readings, kfake.TLS(ca.ServerConfig()), kfake.EnableSASL(), kfake.Superuser(mechanism, "weir", "s3cret"))
			s.config.TLS, s.config.SASL = ca.Client, &connect.SASL{Mechanism: mechanism, Username: "weir", Password: "s3cret"}
			options, err := s.config.Options()
			servertest.Must(t, err)
			s.produce(s.kafka.Client(options...), "secure")
			servertest.Must(t, s.config.Check(t.Context()))
			s.restart()
			s.Expect("secure")
			s.Kill()

			s.config.SASL.Password = "wrong"
			s.restart()
			s.AwaitProblem("input_down", "login")
			s.config.TLS = &connect.TLS{CA: ca.Client.CA}
			s.restart()
			s.AwaitProblem("input_down", "client certificate")
		})
	}
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	in, err := New(Config{Kafka: connect.Kafka{Brokers: []string{"127.0.0.1:1"}}, Topics: readings}, ingest.Options{})
	servertest.Must(t, err)
	if err := in.Restore([]byte("readings/0"), []byte{2}); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}

// The cluster runs in this process, so its share of the CPU time is counted too.
func BenchmarkBacklog(b *testing.B) {
	for _, partitions := range []int{1, 8} {
		b.Run("partitions="+strconv.Itoa(partitions), func(b *testing.B) {
			k := servertest.StartKafka(b, kfake.SeedTopics(int32(partitions), "readings"))
			client := k.Client()
			for i := range b.N {
				client.Produce(b.Context(), &kgo.Record{Topic: "readings", Partition: int32(i % partitions), Value: []byte(looptest.Reading)}, nil)
			}
			servertest.Must(b, client.Flush(b.Context()))
			in, err := New(Config{Kafka: connect.Kafka{Brokers: []string{k.Addr}}, Topics: readings, Start: Earliest}, ingest.Options{})
			servertest.Must(b, err)
			meter := new(looptest.Meter)
			meter.Measure(b, func() { meter.Start(b, in) })
		})
	}
}
