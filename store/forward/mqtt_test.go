package forward

import (
	"fmt"
	"strings"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"

	"weir/ingest/connect"
	"weir/ingest/servertest"
	"weir/store/state"
)

func mqttOutput(url, topic string) Config {
	return Config{MQTT: &MQTTConfig{MQTT: connect.MQTT{URL: url}, Topics: Topics{Topic: topic}}}
}

// subscribe notes every message as topic=payload.
func subscribe(t *testing.T, broker *servertest.Mosquitto) *lockedBuffer {
	t.Helper()
	client, err := connect.MQTT{URL: broker.URL}.Dial(t.Context(), connect.Session{ClientID: "receiver"})
	must(t, err)
	t.Cleanup(client.Close)
	got := &lockedBuffer{}
	must(t, client.Await(t.Context(), client.Subscribe("#", 1, func(_ paho.Client, m paho.Message) {
		fmt.Fprintf(got, "%s=%s\n", m.Topic(), m.Payload())
	})))
	return got
}

func awaitWord(t *testing.T, got *lockedBuffer, word string) {
	t.Helper()
	eventually(t, word, func() bool { return strings.Contains(got.String(), word+"\n") })
}

func TestKeyNeverAddsALevelOrAWildcard(t *testing.T) {
	t.Parallel()
	broker := servertest.StartMosquitto(t)
	got := subscribe(t, broker)
	output := mqttOutput(broker.URL, "{gateway}/{severity}/{rule}/{key}")
	output.MQTT.ClientID, output.MQTT.LateTopic, output.MQTT.StatusTopic = "fixed", "late/{rule}", "status/{gateway}"
	g := start(t, t.TempDir(), output)
	var wanted []string
	for key, level := range map[string]string{
		"s1": "s1", "a/b": "a%2Fb", "+#$%": "%2B%23%24%25", "": "_", "温度,{rule}": "温度,{rule}",
		"\x00\n\xff\uffff": "%00%0A%FF%EF%BF%BF", strings.Repeat("k", 70_000): strings.Repeat("k", maxHoleText),
	} {
		g.commit(state.Record{Rule: "r", Severity: "info", Key: key, Body: []byte("x")})
		wanted = append(wanted, "gw-17/info/r/"+level+"=x")
		if !g.Owns("gw-17/info/r/" + level) {
			t.Errorf("%s is not known as the gateway's own", level)
		}
	}
	awaitWord(t, got, wanted[len(wanted)-1])
	want(t, got.words(), wanted...)
	if g.Owns("gw-18/info/r/s1") || g.Owns("gw-17/info/r/s1/more") || g.Owns("sensors/s1") || !g.Owns("late/r") {
		t.Error("Owns is wrong")
	}

	g.commit(state.Record{Kind: state.Late, Rule: "r", Body: []byte("reading")})
	g.Heartbeat([]byte("beat"))
	awaitWord(t, got, "late/r=reading")
	awaitWord(t, got, "status/gw-17=beat")
}

func TestMQTTOutputKeepsOrderThroughACutLink(t *testing.T) {
	t.Parallel()
	broker := servertest.StartMosquitto(t)
	got, proxy := subscribe(t, broker), servertest.StartProxy(t, broker.Addr)
	g := start(t, t.TempDir(), mqttOutput(proxy.Addr, "a"))
	g.alert(numbers(0, 300)...)
	g.awaitDelivery(0)
	proxy.Deafen()
	g.alert(numbers(300, 600)...)
	awaitWord(t, got, "a=300")
	proxy.Cut()
	g.awaitProblem("alerts waiting: 300")
	proxy.Mend()
	awaitWord(t, got, "a=599")
	want(t, firsts(strings.Fields(strings.ReplaceAll(got.String(), "a=", ""))), numbers(0, 600)...)
}

func TestMessageThatMakesTheBrokerHangUpIsParked(t *testing.T) {
	t.Parallel()
	broker := servertest.StartMosquitto(t, "max_packet_size 1000")
	got := subscribe(t, broker)
	g := start(t, t.TempDir(), mqttOutput(broker.URL, "a"))
	g.alert(strings.Repeat("x", 2000), "1", "2")
	g.awaitDelivery(0)
	awaitWord(t, got, "a=2")
	if want(t, got.words(), "a=1", "a=2"); g.Status()[0].Parked != 1 {
		t.Errorf("status: %+v", g.Status())
	}
}

func TestStopDoesNotWaitForAHungMQTTLink(t *testing.T) {
	t.Parallel()
	proxy := servertest.StartProxy(t, servertest.StartMosquitto(t).Addr)
	g := start(t, t.TempDir(), mqttOutput(proxy.Addr, "a"))
	eventually(t, "a connection", func() bool { return g.Status()[0].Up })
	proxy.Hang()
	g.alert(numbers(0, 300)...)
	if g.stop(); g.Status()[0].Backlog != 300 {
		t.Errorf("status: %+v", g.Status())
	}
}
