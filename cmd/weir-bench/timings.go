package main

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// latency measures the time from publishing a reading to receiving its alert.
// Each reading has a sensor of its own, whose name the alert carries.
func latency(ctx context.Context, t *trial) ([]figure, error) {
	sensor := regexp.MustCompile(`"sensorId":"sensor-(\d+)"`)
	began := time.Now()
	sent := make([]atomic.Int64, len(t.load.messages))
	var delays []time.Duration
	t.alerts.onAlert = func(alert []byte) {
		now := time.Since(began)
		if match := sensor.FindSubmatch(alert); match != nil {
			if key, err := strconv.Atoi(string(match[1])); err == nil && key < len(sent) {
				delays = append(delays, now-time.Duration(sent[key].Load()))
			}
		}
	}
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	if err := sleep(ctx, time.Second); err != nil { // for the output to connect
		return nil, err
	}
	if err := t.feed(ctx, func(m message) { sent[m.key].Store(int64(time.Since(began))) }); err != nil {
		return nil, err
	}
	t.alerts.mu.Lock()
	defer t.alerts.mu.Unlock()
	if len(delays) == 0 {
		return nil, errors.New("no alert named its sensor")
	}
	slices.Sort(delays)
	return []figure{
		{"p50, ms", milliseconds(delays[len(delays)/2])},
		{"p99, ms", milliseconds(delays[len(delays)*99/100])},
	}, nil
}

// settling is longer than weir's default commit interval.
const settling = 6 * time.Second

// idle measures a gateway that has nothing to do, before and after it has seen its keys.
func idle(ctx context.Context, t *trial) ([]figure, error) {
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	if err := sleep(ctx, 2*time.Second); err != nil {
		return nil, err
	}
	if _, err := t.subject.taken(ctx); err != nil { // as its monitoring would
		return nil, err
	}
	empty, err := t.subject.memory(currentMemory)
	if err != nil {
		return nil, err
	}
	if err := t.feed(ctx, nil); err != nil {
		return nil, err
	}
	share, err := t.restingCPU(ctx)
	if err != nil {
		return nil, err
	}
	full, err := t.subject.memory(currentMemory)
	return []figure{{"RSS with no keys, MiB", empty}, {"RSS with keys, MiB", full}, {"CPU with keys, % of a core", share}}, err
}

// restingCPU lets the subject finish its work, and returns the percentage of a core that it then uses.
func (t *trial) restingCPU(ctx context.Context) (float64, error) {
	if err := sleep(ctx, settling); err != nil {
		return 0, err
	}
	watch := max(2*time.Second, time.Duration(t.options.scale*float64(15*time.Second)))
	wall, cpu, err := t.cost(func() error { return sleep(ctx, watch) })
	return 100 * cpu.Seconds() / wall.Seconds(), err
}

// restart measures how soon a gateway with saved keys takes a waiting reading.
// The kill comes first, while the keys are in the log and not yet in a checkpoint.
func restart(ctx context.Context, t *trial) ([]figure, error) {
	if err := t.startFed(ctx); err != nil {
		return nil, err
	}
	if err := sleep(ctx, settling); err != nil {
		return nil, err
	}
	killed, err := t.restartAfter(ctx, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	stopped, err := t.restartAfter(ctx, syscall.SIGTERM)
	return []figure{{"after a kill, ms", milliseconds(killed)}, {"after a clean stop, ms", milliseconds(stopped)}}, err
}

func (t *trial) restartAfter(ctx context.Context, signal syscall.Signal) (time.Duration, error) {
	t.subject.stop(signal)
	s, err := t.connect()
	if err != nil {
		return 0, err
	}
	if err := errors.Join(s.send(t.load.messages[0]), s.flush()); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := t.launchWeir(ctx); err != nil {
		return 0, err
	}
	err = t.subject.await(ctx, "the waiting reading", func() bool {
		taken, err := t.subject.taken(ctx)
		return err == nil && taken > 0
	})
	return time.Since(began), err
}
