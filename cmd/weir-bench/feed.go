package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A sender takes messages to the subject's input.
type sender interface {
	send(message) error
	flush() error
}

func (t *trial) connect() (sender, error) {
	switch t.workload.input {
	case fromKafka:
		return t.kafkaSender()
	case fromBroker:
		return t.mqttSender(t.broker, topics)
	default:
		return t.mqttSender(t.mqtt, 1)
	}
}

// qos is the MQTT quality of service of the readings.
func (t *trial) qos() byte {
	if t.workload.input == fromMQTT0 {
		return 0
	}
	return 1
}

// sendAll sends the load at the workload's rate. If it has one, it calls
// before, if not nil, just ahead of each message.
func (t *trial) sendAll(ctx context.Context, s sender, before func(message)) error {
	began, rate := time.Now(), time.Duration(t.workload.rate)
	for i, m := range t.load.messages {
		if rate == 0 {
			if err := errors.Join(s.send(m), ctx.Err()); err != nil {
				return err
			}
			continue
		}
		if err := sleep(ctx, time.Until(began.Add(time.Duration(i)*time.Second/rate))); err != nil {
			return err
		}
		if before != nil {
			before(m)
		}
		if err := errors.Join(s.send(m), s.flush()); err != nil {
			return err
		}
	}
	return s.flush()
}

// drain waits until the subject has taken every message and the alerts that are due have come.
func (t *trial) drain(ctx context.Context) error {
	var taken int
	var alerts int64
	var asked time.Time
	for progressed := time.Now(); time.Since(progressed) < patience; {
		before := int64(taken) + alerts
		alerts = t.alerts.tally().alerts
		due := alerts >= t.load.expected.alerts
		if due || time.Since(asked) > time.Second { // seldom, as answering costs the subject CPU
			var err error
			if taken, err = t.subject.taken(ctx); err != nil {
				return fmt.Errorf("%w; it logged:\n%s", err, t.subject.output())
			}
			asked = time.Now()
		}
		if due && taken >= len(t.load.messages) {
			return nil
		}
		if int64(taken)+alerts > before {
			progressed = time.Now()
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return t.verify(ctx)
}

// verify proves by the counts that nothing was lost or counted twice.
func (t *trial) verify(ctx context.Context) error {
	if err := sleep(ctx, 300*time.Millisecond); err != nil { // for any surplus to arrive
		return err
	}
	taken, err := t.subject.taken(ctx)
	if err != nil {
		return err
	}
	if sent := len(t.load.messages); taken != sent {
		return fmt.Errorf("%d messages were taken in, of %d sent", taken, sent)
	}
	got := t.alerts.tally()
	if t.onPeer {
		got.readings = t.load.expected.readings // its rules are spared the work of counting
	}
	return t.load.check(got)
}

// feed sends the whole load and checks the outcome.
func (t *trial) feed(ctx context.Context, before func(message)) error {
	s, err := t.connect()
	if err != nil {
		return err
	}
	if err := t.sendAll(ctx, s, before); err != nil {
		return err
	}
	if err := t.drain(ctx); err != nil {
		return err
	}
	return t.verify(ctx)
}

// startFed starts the subject and feeds it the whole load, for a measurement of what comes after.
func (t *trial) startFed(ctx context.Context) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	return t.feed(ctx, nil)
}
