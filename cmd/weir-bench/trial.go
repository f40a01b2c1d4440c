package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A trial is one run of a workload on weir or eKuiper, with servers of its own.
type trial struct {
	options  *options
	workload workload
	load     *load
	onPeer   bool
	dir      string

	alerts   collector
	kafka    *kafkaServer
	mqtt     *mqttServer // Mosquitto
	broker   *mqttServer // weir's own
	webhook  string
	subject  subject
	cleanups []func()
}

// A subject is the running program that is measured.
type subject struct {
	*process
	url   string
	taken func(context.Context) (int, error) // messages taken in since it started
}

func (t *trial) onClose(f func()) { t.cleanups = append(t.cleanups, f) }

func (t *trial) close() {
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
}

func (t *trial) path(name string) string { return filepath.Join(t.dir, name) }

func (t *trial) write(name string, content []byte) error {
	return os.WriteFile(t.path(name), content, 0o600)
}

// start brings up the servers and the subject, and returns once it is listening for readings.
func (t *trial) start(ctx context.Context) error {
	if err := t.startServers(ctx); err != nil {
		return err
	}
	start := t.startWeir
	if t.onPeer {
		start = t.startEKuiper
	}
	if err := start(ctx); err != nil {
		return err
	}
	return t.subject.await(ctx, "it to ask for readings", func() bool {
		switch t.workload.input {
		case fromKafka:
			return t.kafka.fetched.Load()
		case fromBroker:
			return true // it is bound before weir reports good health
		default:
			return t.mqtt.subscribed()
		}
	})
}

func (t *trial) startServers(ctx context.Context) (err error) {
	in, out := t.workload.input, t.workload.output
	if in == fromKafka || out == toKafka {
		if t.kafka, err = t.startKafka(); err != nil {
			return err
		}
	}
	if in == fromMQTT0 || in == fromMQTT1 || out == toMQTT {
		if t.mqtt, err = t.startMosquitto(ctx); err != nil {
			return err
		}
	}
	if in == fromBroker {
		t.broker = &mqttServer{}
		if t.broker.address, err = freeAddress(); err != nil {
			return err
		}
	}
	return t.collect(ctx)
}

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

// cost runs work, and returns the time that it took and the subject's CPU time meanwhile.
func (t *trial) cost(work func() error) (wall, cpu time.Duration, err error) {
	before, err := t.subject.cpu()
	if err != nil {
		return 0, 0, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return 0, 0, err
	}
	wall = time.Since(began)
	after, err := t.subject.cpu()
	return wall, after - before, err
}
