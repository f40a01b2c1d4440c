package kafka

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest/internal/looptest"
	"weir/ingest/servertest"
)

// scatter produces times 0 to count, each to a partition that pick chooses, padded so that they take many fetches.
func (s *site) scatter(count int, pick func(at int) (topic string, partition int32)) {
	client := s.kafka.Client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(700_000))
	padding := []byte(strings.Repeat("k", 200))
	for at := range count {
		topic, partition := pick(at)
		client.Produce(s.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Key: padding, Value: []byte(strconv.Itoa(at))}, nil)
	}
	servertest.Must(s.t, client.Flush(s.t.Context()))
}

func TestBacklogIsMergedInTimeOrderAcrossAKill(t *testing.T) {
	topics := []string{"dense", "sparse", "empty"}
	s := newSite(t, Earliest, 3, topics)
	random := rand.New(rand.NewPCG(1, 2))
	const count = 60_000
	s.scatter(count, func(int) (string, int32) {
		if random.IntN(500) == 0 {
			return "sparse", random.Int32N(3)
		}
		return "dense", min(random.Int32N(8), 2)
	})
	s.restart()
	s.Await("some of the backlog", func(v looptest.View) bool { return len(v.Payloads) > 0 })
	s.Stop()
	s.restart()
	s.AwaitCaughtUp()
	if view := s.View(); len(view.Payloads) != count {
		t.Errorf("caught up after %d of %d", len(view.Payloads), count)
	}
	if view := s.Expect(looptest.Numbers(0, count)...); view.Timed > count {
		t.Errorf("%d calls of TimeOf for %d records", view.Timed, count)
	}
}

func TestBacklogIsMergedAcrossBrokers(t *testing.T) {
	s := newSite(t, Earliest, 2, readings)
	other, _, err := s.kafka.AddNode(-1, 0)
	servertest.Must(t, err)
	servertest.Must(t, s.kafka.MoveTopicPartition("readings", 0, 0))
	servertest.Must(t, s.kafka.MoveTopicPartition("readings", 1, other))
	s.scatter(10_000, func(at int) (string, int32) { return "readings", int32(at % 7 / 6) })
	s.restart()
	s.Expect(looptest.Numbers(0, 10_000)...)

	s.Stop()
	s.hang(other)
	s.kafka.Produce("readings", 0, "10000")
	s.restart()
	s.Expect(looptest.Numbers(0, 10_001)...) // the stalled partition does not hold it up
	if s.Status().CaughtUp {
		t.Error("caught up with a partition unread")
	}
}

func TestWildAndMissingTimesDoNotUpsetTheOrder(t *testing.T) {
	s := newSite(t, Earliest, 2, readings)
	odd := []string{"9999999999", "9999999998", "-9999999999", "no time"}
	var sides [2][]string
	for at := range 1000 {
		switch at % 100 {
		case 0:
			sides[0] = append(sides[0], odd[:at/100%3]...)
		case 50:
			sides[1] = append(sides[1], odd[2:]...)
		}
		sides[at%2] = append(sides[at%2], strconv.Itoa(at))
	}
	s.kafka.Produce("readings", 0, append([]string{odd[0]}, sides[0]...)...)
	s.kafka.Produce("readings", 1, sides[1]...)
	s.restart()
	view := s.Await("every record", func(v looptest.View) bool { return len(v.Payloads) == 1+len(sides[0])+len(sides[1]) })
	sane := slices.DeleteFunc(slices.Clone(view.Payloads), func(p string) bool { return slices.Contains(odd, p) })
	if !slices.Equal(sane, looptest.Numbers(0, 1000)) {
		t.Errorf("out of order: %v", sane)
	}
}
