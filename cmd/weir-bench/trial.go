package main

import (
	"context"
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
