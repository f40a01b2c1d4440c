package mqtt

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/gorilla/websocket"

	"weir/ingest/connect"
	"weir/ingest/internal/looptest"
	"weir/ingest/servertest"
)

func roundTrip(t *testing.T, c Config) {
	t.Helper()
	servertest.Must(t, c.Check(t.Context()))
	loop := start(t, c, new(looptest.Disk))
	loop.AwaitCaughtUp()
	looptest.Connect(t, c.MQTT).Send("s/1", looptest.Numbers(0, 100)...)
	loop.Expect(looptest.Numbers(0, 100)...)
}

func TestBrokerThatDemandsACertificateAndAPassword(t *testing.T) {
	t.Parallel()
	ca := servertest.NewCA(t)
	broker := servertest.StartMosquitto(t, servertest.MosquittoTLS(ca), servertest.MosquittoLogin(t, "weir", "s3cret"))
	good := configFor(broker.Addr, "s/#")
	good.TLS, good.Username, good.Password = ca.Client, "weir", "s3cret"
	roundTrip(t, good)

	for words, spoil := range map[string]func(*Config){
		"check username and password": func(c *Config) { c.Password = "wrong" },
		"client certificate":          func(c *Config) { c.TLS = &connect.TLS{CA: ca.Client.CA} },
		"set tls.ca":                  func(c *Config) { c.TLS = servertest.NewCA(t).Client },
		"needs TLS":                   func(c *Config) { c.TLS = nil },
	} {
		bad := good
		spoil(&bad)
		if bad.Check(t.Context()) == nil {
			t.Errorf("%s: the check passed", words)
		}
		loop := start(t, bad, new(looptest.Disk))
		loop.AwaitProblem("input_down", words)
		loop.Kill()
	}
}

// webSocketFront serves WebSockets at /mqtt for a broker, since not every build of Mosquitto can.
func webSocketFront(t *testing.T, broker string) *httptest.Server {
	upgrader := websocket.Upgrader{Subprotocols: []string{"mqtt"}}
	mux := http.NewServeMux()
	mux.HandleFunc("/mqtt", func(w http.ResponseWriter, r *http.Request) {
		front, err := upgrader.Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer front.Close()
		back, err := net.Dial("tcp", broker)
		if err != nil {
			return
		}
		defer back.Close()
		go func() {
			// Frames this small cut packets apart, as the protocol allows.
			for frame := make([]byte, 7); ; {
				n, err := back.Read(frame)
				if err != nil || front.WriteMessage(websocket.BinaryMessage, frame[:n]) != nil {
					return
				}
			}
		}()
		for err == nil {
			var frame io.Reader
			if _, frame, err = front.NextReader(); err == nil {
				_, err = io.Copy(back, frame)
			}
		}
	})
	server := httptest.NewUnstartedServer(mux)
	t.Cleanup(server.Close)
	return server
}

func TestWebSockets(t *testing.T) {
	t.Parallel()
	ca := servertest.NewCA(t)
	plain := webSocketFront(t, servertest.StartMosquitto(t).Addr)
	plain.Start()
	c := configFor("", "s/#")
	c.URL = "ws://" + plain.Listener.Addr().String() + "/mqtt"
	roundTrip(t, c)

	secure := webSocketFront(t, servertest.StartMosquitto(t, servertest.MosquittoLogin(t, "weir", "s3cret")).Addr)
	secure.TLS = ca.ServerConfig()
	secure.StartTLS()
	c.URL, c.TLS = "wss://weir:s3cret@"+secure.Listener.Addr().String()+"/mqtt", ca.Client
	roundTrip(t, c)
}

// grudgingBroker answers every subscription with grant.
func grudgingBroker(t *testing.T, grant byte) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servertest.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	answer := func(conn net.Conn) {
		defer conn.Close()
		for {
			packet, err := packets.ReadPacket(conn)
			switch packet := packet.(type) {
			case *packets.ConnectPacket:
				err = packets.NewControlPacket(packets.Connack).Write(conn)
			case *packets.SubscribePacket:
				_, err = conn.Write([]byte{packets.Suback << 4, 3, byte(packet.MessageID >> 8), byte(packet.MessageID), grant})
			}
			if err != nil {
				return
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answer(conn)
		}
	}()
	return listener.Addr().String()
}

func TestTheAnswerToASubscriptionIsChecked(t *testing.T) {
	t.Parallel()
	c := configFor(grudgingBroker(t, refused), "s/#")
	if status := start(t, c, new(looptest.Disk)).AwaitProblem("subscription_refused", "s/#"); status.Up {
		t.Error("an input with no subscription is up")
	}
	if err := c.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "refused the subscription") {
		t.Errorf("check: got %v", err)
	}
	start(t, configFor(grudgingBroker(t, 0), "s/#"), new(looptest.Disk)).AwaitProblem("qos_lowered", "only QoS 0")
}
