package broker

import (
	"strconv"
	"strings"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"weir/ingest/internal/looptest"
	"weir/ingest/servertest"
)

// The backlog is longer than the Receive Maximum of mosquitto_sub, which is 20.
func TestAnAbsentSubscriberGetsItsBacklogInOrder(t *testing.T) {
	for _, version := range []string{"31", "311", "5"} {
		for _, qos := range []string{"1", "2"} {
			t.Run("version="+version+",qos="+qos, func(t *testing.T) {
				g := start(t, Config{})
				subscribe := func(until ...string) string {
					arguments := append([]string{"-V", version, "-q", qos, "-c", "-i", "siren", "-t", "alerts", "-W", "30"}, until...)
					out, err := looptest.Tool(t, "mosquitto_sub", g.addr, "", arguments...).Output()
					servertest.Must(t, err)
					return string(out)
				}
				subscribe("-E")
				backlog := strings.Join(looptest.Numbers(0, 200), "\n") + "\n"
				servertest.Must(t, looptest.Tool(t, "mosquitto_pub", g.addr, backlog, "-q", qos, "-t", "alerts", "-l").Run())
				if got := subscribe("-C", "200"); got != backlog {
					t.Errorf("got %v", strings.Fields(got))
				}
			})
		}
	}
}

func TestEndlessAbsentSessionsGiveWayOldestFirst(t *testing.T) {
	g := start(t, Config{})
	resumes := func(id string) bool {
		login := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
		login.ProtocolName, login.ProtocolVersion, login.ClientIdentifier = "MQTT", 4, id
		w := g.dial()
		defer w.Close()
		servertest.Must(t, login.Write(w))
		answer, err := packets.ReadPacket(w)
		servertest.Must(t, err)
		return answer.(*packets.ConnackPacket).SessionPresent
	}
	const clients = maxAwayBytes/sessionOverhead + 500
	for id := range clients {
		resumes(strconv.Itoa(id))
	}
	g.AwaitProblem("sessions_full", "fixed id")
	servertest.Eventually(t, "the sessions to fit their limit", func() bool { return g.input.server.Clients.Len() <= maxAwayBytes/sessionOverhead })
	if oldest, newest := resumes("0"), resumes(strconv.Itoa(clients-1)); oldest || !newest {
		t.Errorf("the oldest session is kept: %v; the newest: %v", oldest, newest)
	}
}
