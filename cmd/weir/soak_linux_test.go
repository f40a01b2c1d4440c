package main

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"weir/ingest/servertest"
)

// soakLength is the value of WEIR_SOAK. Without it the test is skipped.
func soakLength(t *testing.T) time.Duration {
	t.Helper()
	text := os.Getenv("WEIR_SOAK")
	if text == "" {
		t.Skip("skipped: make soak runs it")
	}
	length, err := time.ParseDuration(text)
	servertest.Must(t, err)
	return length
}

func TestKillsLoseNothingAndCountNothingTwice(t *testing.T) { killTrial(t, len(crashes)) }

func TestSoakOfAThousandKills(t *testing.T) {
	soakLength(t)
	killTrial(t, 1000)
}

func killTrial(t *testing.T, kills int) {
	t.Parallel()
	tr := newTrial(newSite(t, "", ""), nil)
	tr.webhook.down.Store(true)
	tr.Begin(10 * time.Millisecond)
	for i := range kills {
		tr.Strike(crashes[i%len(crashes)])
	}
	tr.End()
}

func TestPowerCutsLoseNothingAndCountNothingTwice(t *testing.T) { powerCutTrial(t, len(powerCuts())) }

func TestSoakOfTwoHundredPowerCuts(t *testing.T) {
	soakLength(t)
	powerCutTrial(t, 200)
}

func powerCutTrial(t *testing.T, n int) {
	t.Parallel()
	tr := newTrial(siteOnCard(t, ""))
	tr.webhook.down.Store(true)
	tr.Begin(10 * time.Millisecond)
	for i, cuts := 0, powerCuts(); i < n; i++ {
		tr.Strike(cuts[i%len(cuts)])
	}
	tr.End()
}

func TestOutagesLoseNothingAndCountNothingTwice(t *testing.T) {
	t.Parallel()
	tr := outageTrial(t, 300*time.Millisecond)
	for _, f := range outages {
		tr.Strike(f)
	}
	tr.End("disk_failing")
}

func outageTrial(t *testing.T, longest time.Duration) *trial {
	s, c := siteOnCard(t, "")
	// What Mosquitto queues behind a full window would come only when a full disk is over, and so be late.
	tr := newTrial(s, c, "max_inflight_messages 1000")
	tr.outage = longest
	tr.Begin(25 * time.Millisecond)
	return tr
}

// For a third of the time every kind of fault strikes. For the rest, one process lives through the outages and must not grow.
func TestSoakOfMixedFaults(t *testing.T) {
	length := soakLength(t)
	t.Parallel()
	longest := min(length/60, 30*time.Second)
	tr := outageTrial(t, longest)
	began := time.Now()
	for all := slices.Concat(outages, crashes, powerCuts()); time.Since(began) < length/3; {
		tr.Resume()
		tr.sleepUpTo(time.Second)
		tr.Strike(all[tr.rng.IntN(len(all))])
	}
	tr.Resume()
	var sizes []holdings
	for i := 0; time.Since(began) < length; i++ {
		tr.Strike(outages[i%len(outages)])
		tr.awaitInputs()
		sizes = append(sizes, tr.holdings())
	}
	expectFlat(t, sizes)
	tr.End("disk_failing")
}

// holdings is what a process holds, by name.
type holdings map[string]float64

func (s *site) holdings() holdings {
	s.t.Helper()
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.process.Process.Pid))
	servertest.Must(s.t, err)
	stored, err := os.ReadDir(s.Data)
	servertest.Must(s.t, err)
	return holdings{
		"MiB resident": s.Metric("process_resident_memory_bytes") / (1 << 20), "goroutines": s.Metric("go_goroutines"),
		"open files": float64(len(open)), "stored files": float64(len(stored)),
	}
}

// expectFlat compares the medians of the second and the last quarter. The first is for warming up.
func expectFlat(t *testing.T, sizes []holdings) {
	t.Helper()
	quarter := len(sizes) / 4
	if quarter == 0 {
		t.Fatalf("%d samples show no trend; set a longer WEIR_SOAK", len(sizes))
	}
	for name, slack := range map[string]float64{"MiB resident": 4, "goroutines": 3, "open files": 2, "stored files": 1} {
		median := func(part []holdings) float64 {
			var values []float64
			for _, size := range part {
				values = append(values, size[name])
			}
			slices.Sort(values)
			return values[len(values)/2]
		}
		early, late := median(sizes[quarter:2*quarter]), median(sizes[len(sizes)-quarter:])
		if t.Logf("%s: %.1f, then %.1f", name, early, late); early == 0 || late > early+slack {
			t.Errorf("%s went from %.1f to %.1f", name, early, late)
		}
	}
}
