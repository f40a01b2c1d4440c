package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
)

type mqttServer struct {
	address *net.TCPAddr
	process *process // nil for weir's own broker
}

// The queue has no bound, so that the broker drops nothing however far the subject falls behind.
const mosquittoConfig = `listener %d 127.0.0.1
allow_anonymous true
max_inflight_messages 1000
max_queued_messages 0
set_tcp_nodelay %t
log_dest stderr
log_type error
log_type subscribe
`

func (t *trial) startMosquitto(ctx context.Context) (*mqttServer, error) {
	program, err := exec.LookPath("mosquitto")
	if err != nil {
		return nil, fmt.Errorf("%w: put mosquitto, 2.0.20 or later, on PATH", errSkipped)
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	if err := t.write("mosquitto.conf", fmt.Appendf(nil, mosquittoConfig, address.Port, !t.workload.nagle)); err != nil {
		return nil, err
	}
	p, err := t.spawn(exec.Command(program, "-c", t.path("mosquitto.conf")))
	if err != nil {
		return nil, err
	}
	return &mqttServer{address, p}, p.await(ctx, "it to listen", func() bool {
		conn, err := net.DialTCP("tcp", nil, address)
		return err == nil && conn.Close() == nil
	})
}

func (s *mqttServer) url() string { return "tcp://" + s.address.String() }

// subscribed reports whether the subject has subscribed to the readings.
func (s *mqttServer) subscribed() bool { return strings.Contains(s.process.output(), "/#") }

// filter is the subscription that covers the workload's readings.
func (t *trial) filter() string {
	if root, _, ok := strings.Cut(t.workload.shape.topic, "/"); ok {
		return root + "/#"
	}
	return "sensors/#"
}

// An mqttSender writes packets straight to buffered connections. A full client
// would spend more CPU than the subject, and so set the pace.
type mqttSender struct {
	clients []*mqttClient
	packet  *packets.PublishPacket
	topic   string
}

type mqttClient struct {
	*bufio.Writer
	lastID uint16
}

func (t *trial) mqttSender(server *mqttServer, clients int) (sender, error) {
	s := &mqttSender{packet: packets.NewControlPacket(packets.Publish).(*packets.PublishPacket), topic: t.workload.shape.topic}
	s.packet.Qos = t.qos()
	for i := range clients {
		conn, err := t.dialMQTT(server, "sender-"+strconv.Itoa(i))
		if err != nil {
			return nil, err
		}
		s.clients = append(s.clients, &mqttClient{Writer: bufio.NewWriter(conn)})
	}
	return s, nil
}

// dialMQTT opens a session whose acknowledgements are read and thrown away.
func (t *trial) dialMQTT(server *mqttServer, id string) (net.Conn, error) {
	conn, err := net.DialTCP("tcp", nil, server.address)
	if err != nil {
		return nil, err
	}
	var reader sync.WaitGroup
	t.onClose(func() {
		conn.Close()
		reader.Wait()
	})
	hello := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	hello.ProtocolName, hello.ProtocolVersion, hello.CleanSession, hello.ClientIdentifier = "MQTT", 4, true, id
	if err := errors.Join(conn.SetDeadline(time.Now().Add(time.Hour)), hello.Write(conn)); err != nil {
		return nil, err
	}
	answer, err := packets.ReadPacket(conn)
	if err != nil {
		return nil, err
	}
	if ack, ok := answer.(*packets.ConnackPacket); !ok || ack.ReturnCode != packets.Accepted {
		return nil, fmt.Errorf("the broker refused %s: %v", id, answer)
	}
	reader.Go(func() { _, _ = io.Copy(io.Discard, conn) }) // a broken connection fails the next write
	return conn, nil
}

func (s *mqttSender) send(m message) error {
	client := s.clients[m.key%len(s.clients)]
	client.lastID = client.lastID%65535 + 1
	s.packet.MessageID, s.packet.TopicName, s.packet.Payload = client.lastID, s.topic, m.payload
	if s.topic == "" {
		s.packet.TopicName = "sensors/" + strconv.Itoa(m.key%topics)
	}
	if err := s.packet.Write(client); err != nil {
		return err
	}
	if len(s.clients) > 1 { // each stands for a device, which sends a reading at a time
		return client.Flush()
	}
	return nil
}

func (s *mqttSender) flush() error {
	for _, client := range s.clients {
		if err := client.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) collectFromMQTT() error {
	client := paho.NewClient(paho.NewClientOptions().AddBroker(t.mqtt.url()).SetClientID("collector").SetAutoReconnect(false))
	if token := client.Connect(); token.Wait() && token.Error() != nil {
		return token.Error()
	}
	t.onClose(func() { client.Disconnect(100) })
	token := client.Subscribe(alertsTopic, 0, func(_ paho.Client, m paho.Message) { t.alerts.add(m.Payload()) })
	token.Wait()
	return token.Error()
}
