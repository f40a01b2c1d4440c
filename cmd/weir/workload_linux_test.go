package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Each sensor of a trial numbers its readings, so every alert that it must cause is known.
// The times are years ago and minutes apart, so no timer fires and no clock looks wrong.
// The reading rule takes few readings, or the page's history, which keeps them up to its own limit, would hide a leak.
const (
	trialRules = `
rules:
  - {id: window, key: sensorId, where: n >= 0, window: 2h, out_of_order: 0s, value: sum(n), above: -1}
  - {id: reading, key: sensorId, where: phase == 0 or phase == 21, value: phase, above: 20}
  - id: pattern
    key: sensorId
    where: n >= 0
    within: 3h
    out_of_order: 0s
    pattern: [{name: A, where: phase <= 2, times: 3}, {name: B, where: phase == 25}]
    select: {numbers: all(n)}
`
	readingGap = 5 * time.Minute
	perWindow  = 24
	phases     = 30
	// After a cycle of readings, no window, match or alarm is left open.
	cycle       = 120
	feedSensors = 4
	// maxBatch is the most that a feed has in flight.
	maxBatch = 40
)

var trialEpoch = time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)

func numberedReading(sensor string, n int) string {
	at := trialEpoch.Add(time.Duration(n) * readingGap)
	return fmt.Sprintf(`{"sensorId":%q,"n":%d,"phase":%d,"timestamp":%d}`, sensor, n, n%phases, at.UnixMilli())
}

// numbered describes an alert by the numbers of its readings.
func (a received) numbered() string {
	first, last := a.Start.Sub(trialEpoch)/readingGap, a.End.Sub(trialEpoch)/readingGap
	switch a.Rule {
	case "window":
		return fmt.Sprintf("%s %d-%d: sum %.0f of %d, revision %d", a.Status, first, last, a.Value, a.Count, a.Revision)
	case "pattern":
		return fmt.Sprint(a.Status, " ", a.Fields["numbers"])
	}
	return fmt.Sprintf("%s %d-%d", a.Status, first, last)
}

// dueAlerts is what readings 0 to last must cause, by rule. last ends a cycle.
func dueAlerts(last int) map[string][]string {
	due := map[string][]string{}
	for n := 0; n < last; n += perWindow {
		sum := (2*int64(n) + perWindow - 1) * perWindow / 2
		due["window"] = append(due["window"], fmt.Sprintf("firing %d-%d: sum %d of %d, revision 0", n, n+perWindow, sum, perWindow))
	}
	for n := 0; n < last; n += phases {
		due["pattern"] = append(due["pattern"], fmt.Sprint("firing ", []int{n, n + 1, n + 2, n + 25}))
		due["reading"] = append(due["reading"], fmt.Sprintf("firing %d-%d", n+21, n+21), fmt.Sprintf("resolved %d-%d", n+21, n+phases))
	}
	return due
}

// A feed sends the readings of a few sensors, in turn, through one input.
type feed struct {
	name string
	// deliver returns once the readings are acknowledged. The first of them is the feed's reading number from.
	deliver func(ctx context.Context, from int, readings []string) error
	// Holding pause keeps the feed still, with nothing in flight.
	pause sync.Mutex
	sent  int
}

func (f *feed) sensor(i int) string { return fmt.Sprint(f.name, "-", i%feedSensors) }

// run sends a reading every gap until stop closes, and then completes the cycle.
func (f *feed) run(ctx context.Context, gap time.Duration, stop <-chan struct{}) error {
	ticker := time.NewTicker(gap)
	defer ticker.Stop()
	for began := time.Now(); ; {
		select {
		case <-ticker.C:
			if err := f.sendUpTo(ctx, min(int(time.Since(began)/gap), f.sent+maxBatch)); err != nil {
				return err
			}
		case <-stop:
			return f.sendUpTo(ctx, (f.sent/feedSensors/cycle+1)*cycle*feedSensors+feedSensors)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *feed) sendUpTo(ctx context.Context, total int) error {
	f.pause.Lock()
	defer f.pause.Unlock()
	var readings []string
	for i := f.sent; i < total; i++ {
		readings = append(readings, numberedReading(f.sensor(i), i/feedSensors))
	}
	err := f.deliver(ctx, f.sent, readings)
	f.sent += len(readings)
	return err
}
