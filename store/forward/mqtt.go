package forward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"weir/ingest/connect"
	"weir/store/state"
)

// mqttInFlight bounds the publishes that await acknowledgement.
const mqttInFlight = 128

// mqttSender publishes at QoS 1, in a clean session: the outbox is what remembers.
type mqttSender struct {
	config   connect.MQTT
	clientID string
	topic    string
	gateway  string
	client   *connect.MQTTClient
}

func (m *mqttSender) check(ctx context.Context) (err error) {
	if m.client != nil && m.client.Err() == nil {
		return nil
	}
	m.close()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	m.client, err = m.config.Dial(ctx, connect.Session{ClientID: m.clientID})
	return err
}

func (m *mqttSender) send(ctx context.Context, entries []state.Entry, _ func(error)) (int, error) {
	if err := m.check(ctx); err != nil {
		return 0, err
	}
	// Publish blocks while the socket does, and only closing ends that.
	stop := context.AfterFunc(ctx, m.client.Close)
	stall := time.AfterFunc(stallTimeout, m.client.Close)
	accepted, err := m.publish(ctx, entries, func() { stall.Reset(stallTimeout) })
	stop()
	stalled := !stall.Stop()
	if err == nil {
		return accepted, nil
	}
	cause := m.client.Err()
	m.close()
	switch {
	case stalled:
		return accepted, fmt.Errorf("no acknowledgement: %w", context.DeadlineExceeded)
	case errors.Is(cause, io.EOF), errors.Is(cause, syscall.ECONNRESET), errors.Is(cause, syscall.EPIPE):
		// Hanging up is the only way that an MQTT 3 broker has to refuse a message.
		return accepted, refusal{cause, fewDoubts}
	}
	return accepted, err
}

func (m *mqttSender) publish(ctx context.Context, entries []state.Entry, progress func()) (int, error) {
	tokens := make([]paho.Token, 0, len(entries))
	for accepted := range entries {
		for len(tokens) < min(len(entries), accepted+mqttInFlight) && m.client.Err() == nil {
			e := &entries[len(tokens)]
			topic := holes{string(e.Rule), string(e.Key), string(e.Severity), m.gateway}.fill(m.topic)
			tokens = append(tokens, m.client.Publish(topic, 1, false, e.Body))
		}
		if len(tokens) == accepted {
			return accepted, m.client.Err()
		}
		if err := m.client.Await(ctx, tokens[accepted]); err != nil {
			// Paho fails its tokens before it says why the connection ended.
			select {
			case <-m.client.Done():
			case <-time.After(time.Second):
			}
			return accepted, err
		}
		progress()
	}
	return len(entries), nil
}

func (m *mqttSender) close() {
	if m.client != nil {
		m.client.Close()
		m.client = nil
	}
}
