package kafka

import (
	"bufio"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"weir/ingest/connect"
	"weir/ingest/internal/looptest"
	"weir/ingest/servertest"
)

// A broker that enforces a quota answers at once with no partitions, and says how long to stay away.
func TestAThrottledInputIsNeitherDownNorOutOfOrder(t *testing.T) {
	s := newSite(t, Earliest, 2, readings)
	const count = 20_000
	s.scatter(count, func(at int) (string, int32) { return "readings", int32(at % 50 / 49) })
	fetches := 0
	s.kafka.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if fetches++; fetches != 3 {
			return nil, nil, false
		}
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = int32((silentAfter + time.Second).Milliseconds())
		return response, nil, true
	})
	s.restart()
	s.expectWithoutProblems(looptest.Numbers(0, count))
}

func (s *site) expectWithoutProblems(want []string) {
	s.t.Helper()
	s.Await("the backlog", func(v looptest.View) bool {
		if problems := s.Status().Problems; len(problems) > 0 {
			s.t.Fatalf("problems: %+v", problems)
		}
		return len(v.Payloads) >= len(want)
	})
	s.Expect(want...)
}

// A cluster that is being upgraded can offer the fetches that need topic ids before its topics have any.
func TestNewBrokersWhoseTopicsHaveNoIDs(t *testing.T) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Metadata.Int16(), firstWithSoundEpochs)
	s := newSite(t, Earliest, 1, readings, kfake.MaxVersions(versions))
	s.kafka.Produce("readings", 0, "0", "1")
	s.restart()
	s.Expect("0", "1")
}

func TestOldBrokers(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"0.11": kversion.V0_11_0(), "1.1": kversion.V1_1_0(), "2.2": kversion.V2_2_0()} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, Earliest, 1, readings, kfake.MaxVersions(versions))
			s.kafka.Produce("readings", 0, "0", "1")
			servertest.Must(t, s.config.Check(t.Context()))
			s.restart()
			s.AwaitDurable(2)
			s.Kill()
			s.kafka.ShufflePartitionLeaders()
			s.kafka.Produce("readings", 0, "2")
			s.restart()
			s.Expect("0", "1", "2")
		})
	}
}

func (s *site) expectCheck(words string) {
	s.t.Helper()
	err := s.config.Check(s.t.Context())
	if err == nil {
		s.t.Fatal("the check passed")
	}
	if cause, remedy := connect.Explain(err); !strings.Contains(cause+"; "+remedy, words) {
		s.t.Errorf("got %q and %q, want %q", cause, remedy, words)
	}
}

func TestCheckFindsATopicThatMayBeSeenButNotRead(t *testing.T) {
	user := func(name string, may kmsg.ACLOperation) kfake.Opt {
		return kfake.User("PLAIN", name, "s3cret", kfake.ACL{
			Resource: kmsg.ACLResourceTypeTopic, Name: "readings", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: may, Allow: true,
		})
	}
	s := newSite(t, Earliest, 1, readings, kfake.EnableSASL(), kfake.EnableACLs(),
		user("reader", kmsg.ACLOperationRead), user("writer", kmsg.ACLOperationWrite))
	s.config.SASL = &connect.SASL{Mechanism: "plain", Username: "reader", Password: "s3cret"}
	servertest.Must(t, s.config.Check(t.Context()))
	s.config.SASL.Username = "writer"
	s.expectCheck("readings: this user may not")
}

func TestCheckFindsALeaderThatIsOutOfReach(t *testing.T) {
	s := newSite(t, Earliest, 1, readings)
	s.kafka.Misadvertise()
	s.expectCheck("advertised.listeners")
}

// kfake shares franz-go's author. The cluster and the producer in kcat are librdkafka's, and share nothing.
func TestEveryCompressionFromLibrdkafkasCluster(t *testing.T) {
	t.Parallel()
	kcat := servertest.Need(t, "kcat")
	cluster := exec.CommandContext(t.Context(), kcat, "-b", "127.0.0.1:1", "-X", "test.mock.num.brokers=3", "-C", "-t", "idle")
	log, err := cluster.StderrPipe()
	servertest.Must(t, err)
	servertest.Must(t, cluster.Start())
	t.Cleanup(func() { _ = cluster.Wait() }) // it reports being killed
	line, err := bufio.NewReader(log).ReadString('\n')
	servertest.Must(t, err)
	_, brokers, _ := strings.Cut(strings.TrimSpace(line), "replaced with ")

	var want []string
	for i, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		values := looptest.Numbers(1000*i, 1000*i+1000)
		producer := exec.CommandContext(t.Context(), kcat, "-b", brokers, "-P", "-t", "readings", "-z", codec)
		producer.Stdin = strings.NewReader(strings.Join(values, "\n") + "\n")
		servertest.Must(t, producer.Run())
		want = append(want, values...)
	}
	s := &site{t: t, config: Config{Kafka: connect.Kafka{Brokers: []string{brokers}}, Topics: readings, Start: Earliest}}
	servertest.Must(t, s.config.Check(t.Context()))
	s.restart()
	s.AwaitCaughtUp()
	if got := s.View().Payloads; !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %d payloads, want %d; lost %q", len(got), len(want), s.View().Lost)
	}
}
