package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// stream measures the running subject from the first message to the last alert.
func stream(ctx context.Context, t *trial) ([]figure, error) {
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	return t.timeStream(ctx)
}

// timeStream is stream for a subject that has been started.
func (t *trial) timeStream(ctx context.Context) ([]figure, error) {
	s, err := t.connect()
	if err != nil {
		return nil, err
	}
	wall, cpu, err := t.cost(func() error {
		if err := t.sendAll(ctx, s, nil); err != nil {
			return err
		}
		return t.drain(ctx)
	})
	if err != nil {
		return nil, err
	}
	if err := t.verify(ctx); err != nil {
		return nil, err
	}
	peak, err := t.subject.memory(peakMemory)
	return t.throughput(wall, cpu, peak), err
}

// replay measures the whole life of a weir replay.
func replay(ctx context.Context, t *trial) ([]figure, error) {
	input := t.load.file
	if input == "" {
		input = t.path("input")
		if err := t.writeMessages(input); err != nil {
			return nil, err
		}
	}
	if err := t.writeRules(); err != nil {
		return nil, err
	}
	cmd := t.measuredWeir("replay", "--rules", t.path(rulesFile), "--format", t.workload.shape.format, input)
	cmd.Stdout = &t.alerts
	began := time.Now()
	p, err := t.spawn(cmd)
	if err != nil {
		return nil, err
	}
	peak, err := p.watchMemory(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w:\n%s", err, p.output())
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return t.throughput(time.Since(began), cpu, peak), t.load.check(t.alerts.tally())
}

func (t *trial) writeMessages(name string) error {
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f) // Flush reports the first failed write
	fmt.Fprint(w, t.workload.shape.header)
	for _, m := range t.load.messages {
		fmt.Fprintf(w, "%s\n", m.payload)
	}
	return errors.Join(w.Flush(), f.Close())
}

// watchMemory waits for the process to end, and returns its peak RSS. The
// figure that wait4 gives is no use: it includes the parent's memory at the fork.
func (p *process) watchMemory(ctx context.Context) (peak float64, err error) {
	for {
		if now, err := p.memory(peakMemory); err == nil {
			peak = now
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-p.exited:
			return peak, p.err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (t *trial) throughput(wall, cpu time.Duration, peak float64) []figure {
	readings := float64(t.load.readings)
	return []figure{
		{cpuPerReading, cpu.Seconds() * 1e6 / readings},
		{readingsPerSecond, readings / wall.Seconds()},
		{"peak RSS, MiB", peak},
	}
}
