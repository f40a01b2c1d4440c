package broker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"weir/engine/report"
	"weir/ingest"
	"weir/ingest/connect"
	"weir/ingest/internal/looptest"
	"weir/ingest/servertest"
)

// gateway is a running broker.
type gateway struct {
	t      *testing.T
	config Config
	disk   looptest.Disk
	addr   string
	input  *Input
	*looptest.Loop
}

func start(t *testing.T, c Config) *gateway {
	t.Helper()
	t.Parallel()
	c.Listen = "127.0.0.1:0"
	g := &gateway{t: t, config: c}
	g.restart()
	return g
}

func (g *gateway) restart() {
	g.t.Helper()
	if g.Loop != nil {
		g.Kill()
	}
	in, err := New(g.config, ingest.Options{MaxPayload: 100_000, Own: func(_, payload []byte) bool { return string(payload) == "own alert" }})
	servertest.Must(g.t, err)
	g.addr, g.input, g.Loop = in.Addr(), in, looptest.Start(g.t, in, &g.disk)
}

func (g *gateway) device() *looptest.Device { return looptest.Connect(g.t, connect.MQTT{URL: g.addr}) }

// wire is a client that sends exactly the packets that a test chooses.
type wire struct {
	t *testing.T
	net.Conn
}

func (g *gateway) dial() wire {
	g.t.Helper()
	conn, err := net.Dial("tcp", g.addr)
	servertest.Must(g.t, err)
	g.t.Cleanup(func() { conn.Close() })
	servertest.Must(g.t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	return wire{g.t, conn}
}

func (g *gateway) login(id string, options ...func(*packets.ConnectPacket)) wire {
	g.t.Helper()
	login := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	login.ProtocolName, login.ProtocolVersion, login.ClientIdentifier = "MQTT", 4, id
	for _, option := range options {
		option(login)
	}
	w := g.dial()
	servertest.Must(g.t, login.Write(w))
	w.expect(packets.Connack, 0)
	return w
}

const (
	first  = false
	resent = true
)

func (w wire) publish(qos byte, id uint16, dup bool, payload string) {
	w.t.Helper()
	p := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	p.Qos, p.MessageID, p.Dup, p.TopicName, p.Payload = qos, id, dup, "s/1", []byte(payload)
	servertest.Must(w.t, p.Write(w))
}

func (w wire) send(packet ...byte) {
	w.t.Helper()
	_, err := w.Write(packet)
	servertest.Must(w.t, err)
}

func (w wire) expect(kind byte, id uint16) {
	w.t.Helper()
	got, err := packets.ReadPacket(w)
	servertest.Must(w.t, err)
	if !strings.HasPrefix(got.String(), packets.PacketNames[kind]) || got.Details().MessageID != id {
		w.t.Fatalf("got %v, want %s %d", got, packets.PacketNames[kind], id)
	}
}

// expectNothing shows that no acknowledgement is on its way ahead of a ping's answer.
func (w wire) expectNothing() {
	w.t.Helper()
	time.Sleep(300 * time.Millisecond)
	w.send(packets.Pingreq<<4, 0)
	w.expect(packets.Pingresp, 0)
}

func (w wire) expectClosed() {
	w.t.Helper()
	if _, err := io.Copy(io.Discard, w); errors.Is(err, os.ErrDeadlineExceeded) {
		w.t.Fatal("the connection is still open")
	}
}

func TestAcknowledgementsFollowTheCommitInOrder(t *testing.T) {
	g := start(t, Config{})
	g.Set(looptest.Frozen)
	w := g.login("device")
	w.publish(1, 9, first, "a")
	w.publish(2, 3, first, "b")
	w.publish(0, 0, first, "c")
	w.publish(1, 5, first, "d")
	g.Expect("a", "b", "c", "d")
	w.expectNothing()
	g.Set(looptest.Failing)
	w.publish(1, 6, first, "e")
	w.publish(1, 6, resent, "e") // some devices retry on a timer
	w.expectNothing()
	g.Set(looptest.Working)
	w.expect(packets.Puback, 9)
	w.expect(packets.Pubrec, 3)
	for _, id := range []uint16{5, 6, 6} {
		w.expect(packets.Puback, id)
	}
	w.send(packets.Pubrel<<4|2, 2, 0, 3)
	w.expect(packets.Pubcomp, 3)
	if view := g.Expect("a", "b", "c", "d", "e"); view.Durable != 5 {
		t.Errorf("%d are durable", view.Durable)
	}
}

func TestResendsAreRecognisedAfterAReconnectAndARestart(t *testing.T) {
	g := start(t, Config{})
	g.Set(looptest.Mute)
	w := g.login("device")
	w.publish(1, 1, first, "on")
	w.publish(2, 2, first, "on")
	g.AwaitDurable(2)
	g.login("device").publish(1, 1, resent, "on")
	g.Await("the resend", func(v looptest.View) bool { return v.Skipped[report.Redelivery] == 1 })

	g.restart()
	w = g.login("device")
	w.publish(1, 1, resent, "on")
	w.publish(2, 2, resent, "on")
	w.publish(1, 3, resent, "on") // its first copy never came
	w.expect(packets.Puback, 1)
	w.expect(packets.Pubrec, 2)
	w.expect(packets.Puback, 3)
	w.publish(1, 1, first, "on") // a second reading, under an id that is free again
	w.expect(packets.Puback, 1)
	other := g.login("other")
	other.publish(1, 1, resent, "on")
	other.expect(packets.Puback, 1)
	g.Expect("on", "on", "on", "on", "on")
}

func TestADeviceThatStartsItsIDsAgainIsNotMistakenForItsPast(t *testing.T) {
	g := start(t, Config{})
	w := g.login("device")
	w.publish(1, 1, first, "on")
	w.publish(1, 2, first, "on")
	g.AwaitDurable(2)
	g.login("device").publish(1, 1, first, "on")
	g.AwaitDurable(3)
	g.login("device").publish(1, 2, resent, "on") // its first copy was lost
	g.Expect("on", "on", "on", "on")
}

func TestACleanGoodbyeLeavesNothingStored(t *testing.T) {
	g := start(t, Config{})
	device := g.device()
	device.Send("s/1", "on")
	if view := g.View(); view.Records == 0 {
		t.Fatal("the message's identity was not stored")
	}
	device.Close()
	g.Await("the identity to go", func(v looptest.View) bool { return v.Records == 0 })
}

func TestOwnAlertsAreAcknowledgedWhileNothingCanBeStored(t *testing.T) {
	g := start(t, Config{})
	g.Set(looptest.Failing)
	w := g.login("output")
	w.publish(1, 1, first, "own alert")
	w.expect(packets.Puback, 1)
	g.Set(looptest.Working)
	w.expectNothing()
}

func TestAPipelinedPublisherSharesCommits(t *testing.T) {
	g := start(t, Config{})
	payloads := looptest.Numbers(0, 20_000)
	g.device().Send("s/1", payloads...)
	if view := g.Expect(payloads...); view.Commits > len(payloads)/10 {
		t.Errorf("%d commits", view.Commits)
	}
}

func TestADeviceThatWaitsForEachAcknowledgementIsNotHeldUp(t *testing.T) {
	g := start(t, Config{})
	device := g.device()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		for _, payload := range looptest.Numbers(0, 1000) {
			device.Publish("s/1", 1, false, payload).Wait()
		}
	}()
	g.Expect(looptest.Numbers(0, 1000)...) // at five commits a second this would time out
	<-sent
}

func TestAThousandDevices(t *testing.T) {
	g := start(t, Config{})
	wires := make([]wire, 1000)
	for i := range wires {
		wires[i] = g.login(strconv.Itoa(i))
	}
	for _, w := range wires {
		w.publish(1, 1, first, "on")
	}
	for _, w := range wires {
		w.expect(packets.Puback, 1)
	}
	g.Expect(slices.Repeat([]string{"on"}, len(wires))...)
}

func TestOversizedAndSystemMessagesAreAcknowledgedButNoReadings(t *testing.T) {
	g := start(t, Config{})
	device, largest := g.device(), strings.Repeat("x", 100_000)
	device.Send("$SYS/broker/uptime", "0")
	device.Send("s/1", largest+"x", strings.Repeat("x", 5<<20), largest)
	if view := g.Expect(largest); len(view.Skipped) != 1 || view.Skipped[report.TooLarge] != 2 {
		t.Errorf("skipped %v", view.Skipped)
	}
}

func TestBrokenClientsAreDroppedAndHarmNobody(t *testing.T) {
	g := start(t, Config{})
	early := g.dial()
	early.publish(0, 0, first, "before the login")
	early.expectClosed()
	for name, packet := range map[string][]byte{
		"topic past the end": {0x30, 3, 0, 9, 'a'},
		"no packet id":       {0x32, 3, 0, 1, 'a'},
		"QoS 3":              {0x36, 5, 0, 1, 'a', 0, 1},
		"endless length":     {0x30, 0xff, 0xff, 0xff, 0xff, 0xff},
		"wildcard":           {0x30, 4, 0, 1, '#', 'x'},
		"huge subscription":  {0x82, 0xff, 0xff, 0xff, 0x7f},
	} {
		w := g.login(name)
		w.send(packet...)
		w.expectClosed()
	}
	g.AwaitProblem("bad_publish", "wildcard")
	g.device().Send("s/1", "fine")
	g.Expect("fine")
}

func TestPublishesKeepAConnectionAliveAndSilenceSendsItsWill(t *testing.T) {
	g := start(t, Config{})
	seen := subscribe(t, g.device(), "state")
	w := g.login("device", func(login *packets.ConnectPacket) {
		login.Keepalive, login.WillFlag, login.WillTopic, login.WillMessage = 2, true, "state", []byte("offline")
	})
	payloads := looptest.Numbers(0, 35)
	for _, payload := range payloads {
		w.publish(0, 0, first, payload)
		time.Sleep(100 * time.Millisecond)
	}
	g.Expect(append(payloads, "offline")...)
	seen("offline")
}

// subscribe returns a function that waits for exactly the given payloads.
func subscribe(t *testing.T, device *looptest.Device, filter string) func(want ...string) {
	var mu sync.Mutex
	var got []string
	device.Finish(device.Subscribe(filter, 1, func(_ paho.Client, m paho.Message) {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, string(m.Payload()))
	}))
	return func(want ...string) {
		t.Helper()
		servertest.Eventually(t, fmt.Sprintf("%d messages for the subscriber", len(want)), func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.Equal(got, want)
		})
	}
}

func TestSubscribersGetRetainedAndLiveMessages(t *testing.T) {
	g := start(t, Config{})
	device := g.device()
	device.Finish(device.Publish("s/1", 1, true, "kept"))
	seen := subscribe(t, g.device(), "s/#")
	seen("kept")
	burst := looptest.Numbers(0, 20*maxUnsent)
	device.Send("s/2", burst...)
	seen(append([]string{"kept"}, burst...)...)
	g.Expect(append([]string{"kept"}, burst...)...)
}

func TestASubscriptionMayShareItsIDWithAMessageInFlight(t *testing.T) {
	g := start(t, Config{})
	w := g.login("display")
	w.send(packets.Subscribe<<4|2, 6, 0, 1, 0, 1, 'a', 1)
	w.expect(packets.Suback, 1)
	device := g.device()
	device.Send("a", "left unacknowledged")
	w.expect(packets.Publish, 1)
	w.send(packets.Subscribe<<4|2, 6, 0, 1, 0, 1, 'b', 1)
	w.expect(packets.Suback, 1)
	device.Send("b", "for the second subscription")
	w.expect(packets.Publish, 2)
}

func TestAStuckSubscriberCostsNoReadings(t *testing.T) {
	g := start(t, Config{})
	stuck := g.login("stuck")
	stuck.send(packets.Subscribe<<4|2, 6, 0, 1, 0, 1, '#', 1)
	stuck.expect(packets.Suback, 1)
	payloads := looptest.Numbers(0, 2*maxInflight)
	g.device().Send("s/1", payloads...)
	g.Expect(payloads...)
	g.AwaitProblem("slow_subscriber", "stuck")
}

func TestWhatIsKeptForAnAbsentSubscriberIsBoundedAndDelivered(t *testing.T) {
	g := start(t, Config{})
	away := g.login("away")
	away.send(packets.Subscribe<<4|2, 6, 0, 1, 0, 1, '#', 1)
	away.expect(packets.Suback, 1)
	away.send(packets.Disconnect<<4, 0)
	away.expectClosed()
	payload := strings.Repeat("x", 100_000)
	g.device().Send("s/1", slices.Repeat([]string{payload}, 2*maxHeldBytes/len(payload))...)
	g.AwaitProblem("slow_subscriber", "away")
	kept, err := packets.ReadPacket(g.login("away"))
	if message, ok := kept.(*packets.PublishPacket); !ok || string(message.Payload) != payload {
		t.Errorf("got %.100v, %v", kept, err)
	}
}

func TestRetainedMessagesAreBounded(t *testing.T) {
	g := start(t, Config{})
	device, payload := g.device(), strings.Repeat("x", 100_000)
	for i := range maxRetainedBytes/len(payload) + 1 {
		device.Publish("s/"+strconv.Itoa(i), 1, true, payload)
	}
	g.AwaitProblem("retained_full", "16 MiB")
}

func TestMosquittoClientsOfEveryVersionAndQoS(t *testing.T) {
	g := start(t, Config{})
	device := g.device()
	device.Finish(device.Publish("s/0", 1, true, "ready"))
	want := []string{"ready"}
	subscriber := looptest.Tool(t, "mosquitto_sub", g.addr, "", "-V", "5", "-q", "2", "-t", "s/#", "-C", "451")
	output, err := subscriber.StdoutPipe()
	servertest.Must(t, err)
	servertest.Must(t, subscriber.Start())
	lines := bufio.NewScanner(output)
	lines.Scan()
	for _, version := range []string{"31", "311", "5"} {
		for _, qos := range []string{"0", "1", "2"} {
			payloads := looptest.Numbers(len(want), len(want)+50)
			arguments := []string{"-V", version, "-q", qos, "-t", "s/1", "-l"}
			if version == "5" {
				arguments = append(arguments, "-D", "publish", "user-property", "unit", "celsius")
			}
			servertest.Must(t, looptest.Tool(t, "mosquitto_pub", g.addr, strings.Join(payloads, "\n")+"\n", arguments...).Run())
			want = append(want, payloads...)
			g.Expect(want...)
		}
	}
	got := []string{lines.Text()}
	for lines.Scan() {
		got = append(got, lines.Text())
	}
	servertest.Must(t, subscriber.Wait())
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the subscriber got %v", got)
	}
}

func TestUsersAndCertificates(t *testing.T) {
	ca := servertest.NewCA(t)
	g := start(t, Config{TLS: ca.Server, Users: []User{{Username: "sensor", Password: "s3cret"}}})
	for name, bad := range map[string]connect.MQTT{
		"wrong password": {TLS: ca.Client, Username: "sensor", Password: "wrong"},
		"unknown user":   {TLS: ca.Client, Username: "other", Password: "s3cret"},
		"no login":       {TLS: ca.Client},
		"no certificate": {TLS: &connect.TLS{CA: ca.Client.CA}, Username: "sensor", Password: "s3cret"},
		"no TLS":         {Username: "sensor", Password: "s3cret"},
	} {
		bad.URL = g.addr
		if client, err := bad.Dial(t.Context(), connect.Session{ClientID: "bad"}); err == nil {
			client.Close()
			t.Errorf("%s: let in", name)
		}
	}
	g.AwaitProblem("login_refused", "broker.users")
	g.AwaitProblem("tls_refused", "handshake")
	looptest.Connect(t, connect.MQTT{URL: g.addr, TLS: ca.Client, Username: "sensor", Password: "s3cret"}).Send("s/1", "in")
	g.Expect("in")
}

func TestAPublishBehindARefusedLoginIsNoReading(t *testing.T) {
	g := start(t, Config{Users: []User{{Username: "sensor", Password: "s3cret"}}})
	w := g.dial()
	w.send([]byte("\x10\x0d\x00\x04MQTT\x04\x02\x00\x00\x00\x01x" + "\x30\x04\x00\x01sx")...)
	w.expectClosed()
	looptest.Connect(t, connect.MQTT{URL: g.addr, Username: "sensor", Password: "s3cret"}).Send("s/1", "in")
	g.Expect("in")
}

func TestListeningBeyondLoopbackNeedsCredentialsOrConsent(t *testing.T) {
	users := []User{{Username: "a", Password: "b"}}
	for _, c := range []struct {
		Config
		allowed bool
	}{
		{Config{}, true},
		{Config{Listen: "localhost:1883"}, true},
		{Config{Listen: "[::1]:1883"}, true},
		{Config{Listen: ":1883"}, false},
		{Config{Listen: "0.0.0.0:1883"}, false},
		{Config{Listen: "gateway.example:1883"}, false},
		{Config{Listen: ":8883", TLS: &connect.TLS{Cert: "c", Key: "k"}}, false},
		{Config{Listen: ":8883", TLS: &connect.TLS{Cert: "c", Key: "k", CA: "ca"}}, true},
		{Config{Listen: ":1883", Users: users}, true},
		{Config{Listen: ":1883", AllowAnonymous: true}, true},
		{Config{Listen: ":1883", AllowAnonymous: true, Users: users}, false},
		{Config{Listen: "1883"}, false},
	} {
		if err := c.Validate(); (err == nil) != c.allowed {
			t.Errorf("%+v: got %v", c.Config, err)
		}
	}
}

func TestAPortInUseIsExplained(t *testing.T) {
	g := start(t, Config{})
	if _, err := New(Config{Listen: g.addr}, ingest.Options{}); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkOnePublisher(b *testing.B) {
	for _, qos := range []string{"0", "1"} {
		b.Run("qos="+qos, func(b *testing.B) {
			in, err := New(Config{Listen: "127.0.0.1:0"}, ingest.Options{})
			servertest.Must(b, err)
			meter := new(looptest.Meter)
			meter.Start(b, in)
			publisher := looptest.Tool(b, "mosquitto_pub", in.Addr(), strings.Repeat(looptest.Reading+"\n", b.N), "-l", "-t", "s/1", "-q", qos)
			meter.Measure(b, func() { servertest.Must(b, publisher.Run()) })
		})
	}
}
