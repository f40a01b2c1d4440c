package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"
)

// commands times what an operator types beside a running gateway.
func commands(ctx context.Context, t *trial) ([]figure, error) {
	if err := t.startFed(ctx); err != nil {
		return nil, err
	}
	var figures []figure
	for _, args := range [][]string{
		{"rules", "apply", t.path(rulesFile)},
		{"rules", "list"},
		{"rules", "export"},
		{"rules", "set", "r0", "above=31"},
		{"alarms", "list"},
		{"status"},
		{"check"},
	} {
		began := time.Now()
		if err := t.weirCommand(ctx, args...); err != nil {
			return nil, err
		}
		name := strings.Join(args[:min(2, len(args))], " ")
		figures = append(figures, figure{name + ", ms", milliseconds(time.Since(began))})
	}
	return figures, nil
}

// centralSync measures the first sync of the rules, and the syncs after it, which find no change.
func centralSync(ctx context.Context, t *trial) ([]figure, error) {
	if t.options.mysql == "" {
		return nil, fmt.Errorf("%w: give -mysql a scratch database", errSkipped)
	}
	if err := t.startServers(ctx); err != nil {
		return nil, err
	}
	if err := t.configureWeir(fmt.Sprintf("central: {dsn: %q}\n", t.options.mysql)); err != nil {
		return nil, err
	}
	if err := t.weirCommand(ctx, "central", "init"); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := t.weirCommand(ctx, "central", "push", t.path(rulesFile)); err != nil {
		return nil, err
	}
	pushed := time.Now()
	if err := t.launchWeir(ctx); err != nil {
		return nil, err
	}
	last := fmt.Appendf(nil, `"r%d"`, len(t.workload.job.rules)-1)
	err := t.subject.await(ctx, "the central rules", func() bool {
		rules, err := t.get(ctx, "/api/rules")
		return err == nil && bytes.Contains(rules, last)
	})
	if err != nil {
		return nil, err
	}
	synced := time.Now()
	share, err := t.restingCPU(ctx)
	return []figure{
		{"central push, ms", milliseconds(pushed.Sub(began))},
		{"start to first sync, ms", milliseconds(synced.Sub(pushed))},
		{"CPU with no change, % of a core", share},
	}, err
}
