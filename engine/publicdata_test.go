package engine_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The readings arrive at their own times, as they did for the sensor's owner.
func TestPublicDataGivesTheSameAlarmsWithRestartsAtRandom(t *testing.T) {
	dir := os.Getenv("WEIR_TEST_DATA")
	if dir == "" {
		t.Skip("WEIR_TEST_DATA does not name the folder of public sensor data")
	}
	for _, c := range []struct {
		sensor, rule string
		episodes     int
	}{
		{"machine", `{id: r, value: t, above: 100}`, 239},
		{"machine", `{id: r, value: t, above: 100, clear_margin: 2}`, 30},
		{"ambient", `{id: r, silent_for: 12h}`, 8},
	} {
		data, err := os.ReadFile(filepath.Join(dir, c.sensor+"_temperature_system_failure.csv"))
		equal(t, "error", err, nil)
		r, rng := newRig(t, c.rule), rand.New(rand.NewPCG(1, 2))
		var newest time.Time
		for i, row := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
			written, value, _ := strings.Cut(row, ",")
			at, err := time.Parse(time.DateTime, written)
			equal(t, "error", err, nil)
			if gap := at.Sub(newest); gap > 0 && i > 0 {
				part := time.Duration(rng.Int64N(int64(gap)))
				if r.wait(part); rng.IntN(4) == 0 {
					r.restart()
				}
				r.wait(gap - part)
			}
			if at.After(newest) {
				newest = at
			}
			r.send(fields{"t": value, "timestamp": at.UnixMilli()})
		}
		statuses := map[string]int{}
		for _, a := range r.alerts {
			statuses[a.Status]++
		}
		equal(t, "firing under "+c.rule, statuses["firing"], c.episodes)
		equal(t, "resolved under "+c.rule, statuses["resolved"], c.episodes)
	}
}
