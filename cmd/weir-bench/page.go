package main

import (
	"context"
	"errors"
	"time"
)

// A view is a screen of the page, with the requests that one refresh of it makes.
type view struct {
	name  string
	paths []string
}

// refresh is how often an open page asks again.
const refresh = 2 * time.Second

// Every view asks for the status first.
const status = "/api/status"

// ruleView makes the most requests.
func ruleView() view {
	return view{"a rule", []string{status, "/api/rules/r0", "/api/rules/r0/keys?limit=20&points=160", "/api/seen", "/api/set-aside?rule=r0", "/api/alerts?rule=r0&limit=8"}}
}

func views() []view {
	return []view{
		{"overview", []string{status, "/api/alarms?limit=6", "/api/alerts?limit=8"}},
		{"all alarms", []string{status, "/api/alarms?limit=1000"}},
		{"alerts", []string{status, "/api/alerts?limit=500"}},
		{"rules", []string{status, "/api/rules"}},
		ruleView(),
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
			for range repeats {
				if err := v.ask(ctx, t); err != nil {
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

// ask makes the requests of one refresh.
func (v view) ask(ctx context.Context, t *trial) error {
	for _, path := range v.paths {
		if _, err := t.get(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

// keepOpen refreshes the view as a browser does, until ctx ends.
func (v view) keepOpen(ctx context.Context, t *trial) error {
	for sleep(ctx, refresh) == nil {
		if err := v.ask(ctx, t); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// openPage streams the same load to two new gateways, the second with a rule's view open on it.
func openPage(ctx context.Context, t *trial) ([]figure, error) {
	w := t.workload
	w.measure = stream
	closed, err := attempt(ctx, &trial{options: t.options, workload: w, load: t.load})
	if err != nil {
		return nil, err
	}
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	looking, leave := context.WithCancel(ctx)
	left := make(chan error)
	go func() { left <- ruleView().keepOpen(looking, t) }()
	open, err := t.timeStream(ctx)
	leave()
	if err := errors.Join(err, <-left); err != nil {
		return nil, err
	}
	share := func(name string) float64 { return 100 * valuesOf(open, name)[0] / valuesOf(closed, name)[0] }
	return []figure{
		{"CPU a reading, % of that with no page", share(cpuPerReading)},
		{"readings/s, % of those with no page", share(readingsPerSecond)},
		// Refreshes go by the clock, so they weigh more on a gateway that other programs keep waiting.
		{"CPU meanwhile, % of a core", valuesOf(open, cpuPerReading)[0] * valuesOf(open, readingsPerSecond)[0] / 1e4},
	}, nil
}
