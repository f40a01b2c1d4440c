package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// sender is an MQTT device that keeps to the protocol across outages: it reconnects at once, and
// sends again, in order and with the DUP flag, what was not acknowledged. Paho waits seconds to do so.
type sender struct {
	addr, id string
	// patience is how long it waits for an answer before it gives a connection up.
	patience time.Duration

	conn     net.Conn
	packetID uint16
	unacked  []*packets.PublishPacket
}

// Deliver publishes payloads at QoS 1, and returns when all are acknowledged or ctx has ended.
func (s *sender) Deliver(ctx context.Context, topic string, payloads ...string) error {
	for err := s.Try(topic, payloads...); err != nil; err = s.Try(topic) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%d messages were never acknowledged: %w", len(s.unacked), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// Try makes one attempt to deliver payloads, behind those that earlier attempts left over.
func (s *sender) Try(topic string, payloads ...string) error {
	for _, payload := range payloads {
		s.packetID = s.packetID%0xffff + 1
		s.unacked = append(s.unacked, &packets.PublishPacket{
			FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: 1},
			TopicName:   topic, MessageID: s.packetID, Payload: []byte(payload),
		})
	}
	err := s.exchange()
	if err != nil {
		s.Close()
	}
	return err
}

func (s *sender) exchange() error {
	if s.conn == nil {
		if err := s.connect(); err != nil {
			return err
		}
	}
	if err := s.conn.SetDeadline(time.Now().Add(s.patience)); err != nil {
		return err
	}
	for _, p := range s.unacked {
		err := p.Write(s.conn)
		if p.Dup = true; err != nil {
			return err
		}
	}
	for len(s.unacked) > 0 {
		answer, err := packets.ReadPacket(s.conn)
		if err != nil {
			return err
		}
		if answer.Details().MessageID != s.unacked[0].MessageID {
			return fmt.Errorf("an acknowledgement out of turn: %v", answer)
		}
		s.unacked = s.unacked[1:]
	}
	return nil
}

func (s *sender) connect() (err error) {
	if s.conn, err = net.DialTimeout("tcp", s.addr, s.patience); err != nil {
		return err
	}
	if err := s.conn.SetDeadline(time.Now().Add(s.patience)); err != nil {
		return err
	}
	login := packets.ConnectPacket{
		FixedHeader:  packets.FixedHeader{MessageType: packets.Connect},
		ProtocolName: "MQTT", ProtocolVersion: 4, ClientIdentifier: s.id,
	}
	if err := login.Write(s.conn); err != nil {
		return err
	}
	_, err = packets.ReadPacket(s.conn)
	return err
}

// Close hangs up. The next attempt connects again.
func (s *sender) Close() {
	if s.conn != nil {
		_ = s.conn.Close()
		s.conn = nil
	}
}
