package mqtt

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"weir/engine/report"
	"weir/engine/wire"
	"weir/ingest"
	"weir/ingest/connect"
	"weir/ingest/internal/looptest"
	"weir/ingest/servertest"
)

const longQueue = "max_queued_messages 0"

func configFor(addr string, topics ...string) Config {
	return Config{MQTT: connect.MQTT{URL: "tcp://" + addr}, Name: "field", Topics: topics}
}

func start(t *testing.T, c Config, disk *looptest.Disk) *looptest.Loop {
	t.Helper()
	in, err := New(c, ingest.Options{Gateway: "gw", Instance: "one", MaxPayload: 100_000})
	servertest.Must(t, err)
	return looptest.Start(t, in, disk)
}

// field is a broker, a device that publishes to it, and a gateway that is subscribed to s/# over a link.
type field struct {
	broker *servertest.Mosquitto
	link   *servertest.Proxy
	device *looptest.Device
	config Config
	disk   looptest.Disk
	*looptest.Loop
}

func newField(t *testing.T, settings ...string) *field {
	t.Helper()
	t.Parallel()
	f := &field{broker: servertest.StartMosquitto(t, append(settings, "set_tcp_nodelay true")...)}
	f.link = servertest.StartProxy(t, f.broker.Addr)
	f.device, f.config = looptest.Connect(t, connect.MQTT{URL: f.broker.URL}), configFor(f.link.Addr, "s/#")
	f.restart(t)
	f.AwaitCaughtUp()
	return f
}

func (f *field) restart(t *testing.T) {
	t.Helper()
	if f.Loop != nil {
		f.Kill()
	}
	f.Loop = start(t, f.config, &f.disk)
}

// same returns payloads that cannot be told apart.
func same(count int) []string { return slices.Repeat([]string{"on"}, count) }

func TestMessagesPublishedWhileStoppedArriveInOrder(t *testing.T) {
	f := newField(t)
	f.device.Send("s/1", looptest.Numbers(0, 50)...)
	f.Expect(looptest.Numbers(0, 50)...)
	f.Stop()
	f.device.Send("s/1", looptest.Numbers(50, 500)...)
	f.restart(t)
	f.AwaitCaughtUp()
	if view := f.Expect(looptest.Numbers(0, 500)...); len(view.Lost) > 0 || view.Topics[0] != "s/1" {
		t.Errorf("lost %v, topic %q", view.Lost, view.Topics[0])
	}
}

func TestKillBeforeTheCommitLosesNothing(t *testing.T) {
	f := newField(t)
	f.Set(looptest.Frozen)
	f.device.Send("s/1", same(10)...)
	f.Expect(same(10)...)
	f.restart(t)
	f.device.Send("s/1", "end")
	f.Expect(append(same(10), "end")...)
}

func TestKillBetweenCommitAndAcknowledgementCountsOnce(t *testing.T) {
	f := newField(t)
	f.Set(looptest.Mute)
	f.device.Send("s/1", same(30)...)
	f.AwaitDurable(20) // the broker's window
	f.restart(t)
	f.device.Send("s/1", "end")
	if view := f.Expect(append(same(30), "end")...); view.Skipped[report.Redelivery] != 20 {
		t.Errorf("skipped %v, want 20 redeliveries", view.Skipped)
	}
}

func TestAcknowledgementsLostTwiceCountOnce(t *testing.T) {
	f := newField(t)
	f.link.Mute()
	f.device.Send("s/1", same(5)...)
	f.AwaitDurable(5)
	f.Set(looptest.Frozen)
	f.link.Mend()
	f.Await("the redeliveries", func(v looptest.View) bool { return v.Skipped[report.Redelivery] == 5 })
	f.restart(t)
	f.device.Send("s/1", "end")
	f.Expect(append(same(5), "end")...)
}

func TestIdenticalPayloadsCountAcrossKillsWhilePacketIDsWrap(t *testing.T) {
	f := newField(t, longQueue, "max_inflight_messages 500")
	const rounds, each = 8, 9000
	for round := range rounds {
		f.device.Send("s/1", same(each-100)...)
		f.AwaitDurable((round+1)*each - 100)
		f.Set([]looptest.Mode{looptest.Mute, looptest.Frozen}[round%2])
		f.device.Send("s/1", same(100)...)
		f.Expect(same((round + 1) * each)...)
		if round%2 == 0 {
			f.AwaitDurable((round + 1) * each)
		}
		f.restart(t)
	}
	f.device.Send("s/1", "end")
	f.Expect(append(same(rounds*each), "end")...)
}

func TestSmallWindowsDoNotStarve(t *testing.T) {
	for _, window := range []int{1, 5, 20} {
		t.Run(strconv.Itoa(window), func(t *testing.T) {
			t.Parallel()
			// At one window for each full wait, or for each delayed TCP acknowledgement, this would time out.
			broker := servertest.StartMosquitto(t, longQueue, "max_inflight_messages "+strconv.Itoa(window))
			loop := start(t, configFor(broker.Addr, "s/#"), new(looptest.Disk))
			loop.AwaitCaughtUp()
			payloads := looptest.Numbers(0, 1000*window)
			looptest.Connect(t, connect.MQTT{URL: broker.URL}).Send("s/1", payloads...)
			loop.Expect(payloads...)
		})
	}
}

func TestRetainedMessagesAreNoReadingsButLiveOnesAre(t *testing.T) {
	f := newField(t)
	f.device.Finish(f.device.Publish("s/1", 1, true, "live"))
	f.Expect("live")
	f.Stop()
	f.restart(t)
	f.Await("the retained message", func(v looptest.View) bool { return v.Skipped[report.Retained] == 1 })
	f.device.Send("s/1", "end")
	f.Expect("live", "end")
}

func TestOversizedMessagesAreSkippedAndAcknowledged(t *testing.T) {
	f := newField(t, "max_inflight_messages 1")
	largest := strings.Repeat("x", 100_000)
	f.device.Send("s/1", largest+"x", strings.Repeat("x", 5<<20), largest, "", "end")
	if view := f.Expect(largest, "", "end"); view.Skipped[report.TooLarge] != 2 {
		t.Errorf("skipped %v, want 2 too large", view.Skipped)
	}
}

func TestEditedTopicsAreReconciled(t *testing.T) {
	f := newField(t)
	f.Stop()
	f.device.Send("s/old", "queued")
	f.config.Topics = []string{"s/new", "t/+"}
	f.restart(t)
	f.AwaitCaughtUp()
	f.device.Send("s/old", "removed")
	f.device.Send("s/new", "kept")
	f.device.Send("t/1", "added")
	if view := f.Expect("kept", "added"); view.Skipped[report.NoRule] != 1 {
		t.Errorf("skipped %v, want only the message queued before the edit", view.Skipped)
	}
}

func TestOverlappingFiltersDeliverOnce(t *testing.T) {
	f := newField(t, "allow_duplicate_messages true")
	f.config.Topics = []string{"s/+/temp", "s/1/+", "s/1/temp"}
	f.restart(t)
	f.AwaitCaughtUp()
	f.device.Send("s/1/temp", "all")
	f.device.Send("s/2/load", "none")
	f.device.Send("s/2/temp", "one")
	f.Expect("all", "one")
}

func TestSharedSubscriptionDelivers(t *testing.T) {
	f := newField(t)
	f.Stop()
	f.config.Topics = []string{"$share/gateways/s/#"}
	f.restart(t)
	f.AwaitCaughtUp()
	f.device.Send("s/1", "a", "b")
	f.Expect("a", "b")
}

func TestBrokerThatLostTheSessionIsResubscribedAndReported(t *testing.T) {
	f := newField(t)
	f.broker.Kill()
	f.AwaitProblem("input_down", "")
	f.broker.Start()
	f.AwaitCaughtUp()
	looptest.Connect(t, connect.MQTT{URL: f.broker.URL}).Send("s/1", "after")
	if view := f.Expect("after"); len(view.Lost) != 1 {
		t.Errorf("lost %q, want one report", view.Lost)
	}
}

func TestBrokerThatKeptTheSessionLosesAndRepeatsNothing(t *testing.T) {
	f := newField(t, "persistence true")
	f.link.Mute()
	f.device.Send("s/1", same(30)...)
	f.AwaitDurable(20)
	f.broker.Stop()
	f.link.Mend()
	f.broker.Start()
	looptest.Connect(t, connect.MQTT{URL: f.broker.URL}).Send("s/1", "end")
	if view := f.Expect(append(same(30), "end")...); len(view.Lost) > 0 {
		t.Errorf("lost %q", view.Lost)
	}
}

func TestStartsWithTheBrokerDown(t *testing.T) {
	t.Parallel()
	broker := servertest.StartMosquitto(t)
	broker.Stop()
	loop := start(t, configFor(broker.Addr, "#"), new(looptest.Disk))
	if status := loop.AwaitProblem("input_down", "refused"); status.Up || status.CaughtUp {
		t.Errorf("status %+v", status)
	}
	broker.Start()
	loop.AwaitCaughtUp()
}

func TestHalfOpenLinkIsNoticed(t *testing.T) {
	f := newField(t)
	f.config.KeepAlive = 2 * time.Second
	f.restart(t)
	f.AwaitCaughtUp()
	f.link.Hang()
	f.device.Send("s/1", "meanwhile")
	f.AwaitProblem("input_down", "")
	f.link.Mend()
	f.Expect("meanwhile")
}

func TestReadingsFlowUnacknowledgedWhileTheDiskIsFull(t *testing.T) {
	f := newField(t)
	f.Set(looptest.Failing)
	f.device.Send("s/1", looptest.Numbers(0, 20)...)
	f.AwaitProblem("qos_lowered", "disk")
	f.device.Send("s/1", looptest.Numbers(20, 200)...)
	f.Expect(looptest.Numbers(0, 200)...)

	f.restart(t) // only what came at QoS 1 can come again
	f.Expect(looptest.Numbers(0, 20)...)
}

func TestQoSOneResumesWhenTheDiskRecovers(t *testing.T) {
	f := newField(t)
	f.Set(looptest.Failing)
	f.AwaitProblem("qos_lowered", "disk")
	f.Set(looptest.Working)
	servertest.Eventually(t, "the problem to clear", func() bool { return len(f.Status().Problems) == 0 })
	f.Stop()
	f.device.Send("s/1", "queued")
	f.restart(t)
	f.Expect("queued")
}

func TestTheBrokerQueuesForAGatewayThatStoppedWithItsDiskFull(t *testing.T) {
	f := newField(t)
	f.Set(looptest.Failing)
	f.AwaitProblem("qos_lowered", "disk")
	f.Stop()
	f.device.Send("s/1", "queued")
	f.restart(t)
	f.Expect("queued")
}

func TestAMessageThatTakesLongerThanTheKeepAliveBlocksNothing(t *testing.T) {
	f := newField(t)
	f.config.KeepAlive = 2 * time.Second
	f.restart(t)
	f.AwaitCaughtUp()
	f.link.Slow(50 * time.Millisecond) // for each 32 KiB
	f.device.Send("s/1", strings.Repeat("x", 5<<20), "behind it")
	if view := f.Expect("behind it"); view.Skipped[report.TooLarge] != 1 {
		t.Errorf("skipped %v", view.Skipped)
	}
}

func TestSharedClientIDIsNamed(t *testing.T) {
	f := newField(t)
	start(t, f.config, new(looptest.Disk))
	f.AwaitProblem("client_id_in_use", "client_id")
}

func TestClonesAndChecksDoNotEvictAGateway(t *testing.T) {
	f := newField(t)
	clone, err := New(f.config, ingest.Options{Gateway: "gw", Instance: "two"})
	servertest.Must(t, err)
	other := looptest.Start(t, clone, new(looptest.Disk))
	other.AwaitCaughtUp()
	f.device.Finish(f.device.Publish("s/1", 1, true, strings.Repeat("x", 2<<20)))
	servertest.Must(t, f.config.Check(t.Context()))
	f.device.Send("s/1", "both")
	other.Expect("both")
	if view := f.Expect("both"); view.Skipped[report.Retained] > 0 {
		t.Error("the gateway had to subscribe again")
	}
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	in, err := New(configFor("127.0.0.1:1", "#"), ingest.Options{})
	servertest.Must(t, err)
	for _, key := range []string{sessionKey, "i0123456789abcdef"} {
		if err := in.Restore([]byte(key), []byte{2}); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("record %q: got %v", key, err)
		}
	}
}

func TestSubscriptionsNeverOverlap(t *testing.T) {
	for topics, want := range map[string]string{
		"a/# b/+":           "a/# b/+",
		"a/b a/# a/b":       "a/#",
		"a a/#":             "a/#",
		"a/+/c a/b/+":       "a/+/+",
		"a/x b/y +/x b/+":   "+/+",
		"# $SYS/#":          "# $SYS/#",
		"tele/{device}/now": "tele/+/now",
	} {
		filters, err := parseFilters(strings.Fields(topics))
		servertest.Must(t, err)
		if got, err := subscriptions(filters); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %s", topics, got, err, want)
		}
	}
}

func BenchmarkFromMosquitto(b *testing.B) {
	for _, c := range []struct{ qos, window string }{{"0", "20"}, {"1", "20"}, {"1", "1000"}} {
		b.Run("qos="+c.qos+"/window="+c.window, func(b *testing.B) {
			broker := servertest.StartMosquitto(b, longQueue, "max_inflight_messages "+c.window)
			in, err := New(configFor(broker.Addr, "s/#"), ingest.Options{})
			servertest.Must(b, err)
			meter := new(looptest.Meter)
			meter.Start(b, in)
			servertest.Eventually(b, "the subscription", func() bool { return in.Status().Up })
			publisher := looptest.Tool(b, "mosquitto_pub", broker.Addr, strings.Repeat(looptest.Reading+"\n", b.N), "-l", "-t", "s/1", "-q", c.qos)
			meter.Measure(b, func() { servertest.Must(b, publisher.Run()) })
		})
	}
}
