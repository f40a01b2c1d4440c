package broker

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"

	"weir/ingest/internal/inbox"
)

const (
	readBuffer   = 4 << 10
	loginTimeout = 20 * time.Second
	writeTimeout = 30 * time.Second
	mqtt5        = 5
)

var errBadTopic = errors.New("a PUBLISH needs a topic without wildcards")

// device is one client's connection, as mochi sees it.
type device struct {
	*inbox.Link
	input   *Input
	outflow outflow
	quota   quota

	// These belong to the goroutine that reads.
	client *mochi.Client // nil before the login
	sender string        // whose redeliveries its messages may be; empty if nobody's
	asking uint16        // the packet id of the SUBSCRIBE or UNSUBSCRIBE being answered
	relay  *mochi.Client // publishes in its name without being acknowledged; made when first needed
}

// serve returns when the client has gone or ctx has ended.
func (in *Input) serve(ctx context.Context, conn net.Conn) {
	d := &device{input: in}
	d.quota.write = d.writePacket
	d.Link = in.inbox.Open(conn, inbox.LinkOptions{Buffer: readBuffer, Screen: d.screen})
	defer d.Close()
	defer context.AfterFunc(ctx, func() { _ = d.Close() })()
	if conn.SetDeadline(time.Now().Add(loginTimeout)) != nil {
		return
	}
	if secure, ok := conn.(*tls.Conn); ok {
		if err := secure.HandshakeContext(ctx); err != nil {
			in.trouble("tls_refused", fmt.Sprintf("the TLS handshake with %s failed: %v", conn.RemoteAddr(), err),
				"check that the device uses TLS, trusts the broker's certificate and has one of its own if tls.ca is set")
			return
		}
	}
	// Any other error is just how this client left.
	if err := in.server.EstablishConnection(name, d); errors.Is(err, errBadTopic) {
		in.trouble("bad_publish", fmt.Sprintf("client %.64q was disconnected: %v", d.client.ID, err), "correct the device's topic")
	}
	if d.client != nil {
		in.sessions.leave(d.client)
	}
}

// admit follows a good login, before it is answered.
func (d *device) admit(client *mochi.Client) {
	d.client = client
	if client.Properties.Props.AssignedClientID == "" {
		d.sender = client.ID
	}
	// The quota is kept here, so mochi is told of none.
	d.quota.limit, client.Properties.Props.ReceiveMaximum = int(client.Properties.Props.ReceiveMaximum), 0
	client.State.Inflight.ResetSendQuota(0)
	for _, p := range d.input.sessions.begin(client) {
		if p.FixedHeader.Type == packets.Pubrel && !client.Properties.Clean {
			d.quota.unacked++ // a QoS 2 message keeps its place until PUBCOMP
		}
	}
	_ = d.Link.SetDeadline(time.Time{}) // fails only on a closed connection, which the next read reports
	keepAlive := time.Duration(client.State.Keepalive) * time.Second
	d.Admit(d.sender, client.Properties.ProtocolVersion == mqtt5, keepAlive*3/2)
}

// SetDeadline ignores mochi's keep-alive, which cannot see publishes. The link keeps it instead.
func (d *device) SetDeadline(time.Time) error { return nil }

// Write takes one whole packet from mochi.
func (d *device) Write(packet []byte) (int, error) {
	if err := d.quota.send(packet); err != nil {
		return 0, err
	}
	return len(packet), nil
}

// writePacket drops a client that has stopped reading.
func (d *device) writePacket(packet []byte) error {
	giveUp := time.AfterFunc(writeTimeout, func() { _ = d.Close() })
	defer giveUp.Stop()
	_, err := d.Link.Write(packet)
	return err
}

func (d *device) screen(p *inbox.Publish) error {
	switch {
	case len(p.Topic) == 0 || bytes.ContainsAny(p.Topic, "+#"):
		return errBadTopic
	case isSystem(p.Topic):
		p.Excuse = new(inbox.Excuse)
	case p.Body != nil && (p.Retain || atomic.LoadInt64(&d.input.server.Info.Subscriptions) != 0):
		if err := d.forward(p); err != nil {
			return err
		}
	}
	// The gateway's own alert is no reading. If it waited for a commit, a full disk would keep the next from a siren.
	if own := d.input.own; p.QoS == 1 && own != nil && own(p.Topic, p.Payload) {
		d.AcknowledgeNow(p)
	}
	return nil
}

func isSystem(topic []byte) bool {
	level, _, _ := bytes.Cut(topic, []byte("/"))
	return string(level) == mochi.SysPrefix
}

// forward hands a message to mochi, for other subscribers.
func (d *device) forward(p *inbox.Publish) error {
	version := d.client.Properties.ProtocolVersion
	if d.relay == nil {
		d.relay = d.input.server.NewClient(nil, name, d.client.ID, true)
		d.relay.Properties.ProtocolVersion = version
	}
	packet := packets.Packet{ProtocolVersion: version, FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: p.QoS}}
	if err := packet.PublishDecode(bytes.Clone(p.Body)); err != nil {
		return err
	}
	d.input.typical.Add((int64(len(p.Body)) - d.input.typical.Load()) / 8)
	packet.FixedHeader.Retain = p.Retain && d.input.mayRetain(packet.TopicName, len(packet.Payload))
	return d.input.server.InjectPacket(d.relay, packet)
}
