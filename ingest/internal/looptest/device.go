package looptest

import (
	"crypto/rand"
	"os/exec"
	"strings"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"

	"weir/ingest/connect"
	"weir/ingest/servertest"
)

// Reading is a payload of the usual size.
const Reading = `{"sensorId":"s17","temperature":31.2,"humidity":40,"timestamp":1760000400000}`

// Device is an MQTT client that lasts until the test ends.
type Device struct {
	*connect.MQTTClient
	t testing.TB
}

// Connect logs in to a broker.
func Connect(t testing.TB, broker connect.MQTT) *Device {
	t.Helper()
	client, err := broker.Dial(t.Context(), connect.Session{ClientID: connect.ClientID(rand.Text())})
	servertest.Must(t, err)
	t.Cleanup(client.Close)
	return &Device{client, t}
}

// Send publishes at QoS 1, and waits until all is acknowledged.
func (d *Device) Send(topic string, payloads ...string) {
	d.t.Helper()
	tokens := make([]paho.Token, len(payloads))
	for i, payload := range payloads {
		tokens[i] = d.Publish(topic, 1, false, payload)
	}
	d.Finish(tokens...)
}

// Finish waits for the broker's answers.
func (d *Device) Finish(tokens ...paho.Token) {
	d.t.Helper()
	for _, token := range tokens {
		servertest.Must(d.t, d.Await(d.t.Context(), token))
	}
}

// Tool prepares mosquitto_pub or mosquitto_sub for the broker at addr, with input as its standard input.
func Tool(t testing.TB, program, addr, input string, arguments ...string) *exec.Cmd {
	t.Helper()
	host, port, _ := strings.Cut(addr, ":")
	command := exec.CommandContext(t.Context(), servertest.Need(t, program), append([]string{"-h", host, "-p", port}, arguments...)...)
	command.Stdin = strings.NewReader(input)
	return command
}
