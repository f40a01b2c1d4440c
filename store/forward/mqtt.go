package forward

import (
	"context"
	"slices"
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
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()
	tokens := m.publish(ctx, entries)
	for accepted := range entries {
		if err := m.await(ctx, tokens); err != nil {
			m.close()
			return accepted, err
		}
		stall.Reset(stallTimeout)
	}
	return len(entries), nil
}

// publish hands entries to paho in order, until ctx ends. Its goroutine cannot be waited for: if the
// connection ends during a Publish, paho sits out its 30 s write timeout, and nothing wakes it.
func (m *mqttSender) publish(ctx context.Context, entries []state.Entry) <-chan paho.Token {
	tokens := make(chan paho.Token, min(len(entries), mqttInFlight))
	client, entries := m.client, slices.Clone(entries)
	go func() {
		for _, e := range entries {
			topic := holes{string(e.Rule), string(e.Key), string(e.Severity), m.gateway}.fill(m.topic)
			select {
			case tokens <- client.Publish(topic, 1, false, e.Body):
			case <-ctx.Done():
				return
			}
		}
	}()
	return tokens
}

// await waits for the next acknowledgement, or for the reason why there is none.
func (m *mqttSender) await(ctx context.Context, tokens <-chan paho.Token) error {
	var failure error
	var giveUp <-chan time.Time
	for {
		select {
		case token := <-tokens:
			if failure = m.client.Await(ctx, token); failure == nil {
				return nil
			}
			// Paho fails its tokens before it says why the connection ended.
			tokens, giveUp = nil, time.After(time.Second)
		case <-giveUp:
			return failure
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-m.client.Done():
			err := m.client.Err()
			if connect.HungUp(err) {
				// Hanging up is the only way that an MQTT 3 broker has to refuse a message.
				return refusal{err, fewDoubts}
			}
			return err
		}
	}
}

func (m *mqttSender) close() {
	if m.client != nil {
		m.client.Close()
		m.client = nil
	}
}
