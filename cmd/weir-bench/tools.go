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
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	if err := t.feed(ctx, nil); err != nil {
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

// A view is a screen of the page, with the requests that one refresh of it makes.
type view struct {
	name  string
	paths []string
}

// refresh is how often an open page asks again.
const refresh = 2 * time.Second

func views() []view {
	const status = "/api/status"
	return []view{
		{"overview", []string{status, "/api/alarms?limit=6", "/api/alerts?limit=8"}},
		{"all alarms", []string{status, "/api/alarms?limit=1000"}},
		{"alerts", []string{status, "/api/alerts?limit=500"}},
		{"rules", []string{status, "/api/rules"}},
		{"a rule", []string{status, "/api/rules/r0", "/api/rules/r0/keys?limit=20&points=160", "/api/seen", "/api/set-aside?rule=r0", "/api/alerts?rule=r0&limit=8"}},
		{"a key", []string{status, "/api/rules/r0", "/api/rules/r0/key?key=sensor-7&points=600", "/api/alerts?rule=r0&key=sensor-7&limit=8"}},
		{"data", []string{status, "/api/seen", "/api/set-aside"}},
		{"changes", []string{status, "/api/changes"}},
		{"lists", []string{status, "/api/lists"}},
		{"metrics", []string{"/metrics"}},
	}
}

// page times each view, and works out what the dearest would take from ingest if left open.
func page(ctx context.Context, t *trial) ([]figure, error) {
	const repeats = 5
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	if err := t.feed(ctx, nil); err != nil {
		return nil, err
	}
	if err := sleep(ctx, settling); err != nil {
		return nil, err
	}
	var figures []figure
	var dearest time.Duration
	for _, v := range views() {
		wall, cpu, err := t.cost(func() error {
			for i := range repeats * len(v.paths) {
				if _, err := t.get(ctx, v.paths[i%len(v.paths)]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{v.name + ", ms", milliseconds(wall / repeats)})
		dearest = max(dearest, cpu/repeats)
	}
	return append(figures, figure{"an open page, % of a core", 100 * dearest.Seconds() / refresh.Seconds()}), nil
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
