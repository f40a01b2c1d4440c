package main

import (
	"strings"
	"testing"
	"time"

	"weir/engine/rule"
)

// series makes one key's readings from pairs of seconds and values.
func series(pairs ...float64) (readings []reading) {
	for i := 0; i < len(pairs); i += 2 {
		readings = append(readings, reading{time: epoch + int64(pairs[i]*1000), value: pairs[i+1]})
	}
	return readings
}

func TestModelsPredictAlerts(t *testing.T) {
	const window = 10 * time.Second
	for _, c := range []struct {
		name     string
		job      job
		readings []reading
		want     tally
	}{
		{"an average at the limit is no breach", averages(window, 1), series(0, 29, 9, 31), tally{}},
		{"a window excludes its end", averages(window, 1), series(0, 30, 9, 31, 10, 20), tally{1, 2}},
		{"each rule has its own limit", averages(window, 100), series(0, 30.5), tally{50, 50}},
		{"a reading is in each sliding window", sliding(window, 2*time.Second), series(0, 31), tally{5, 5}},
		{"a limit alerts once an episode", threshold(), series(0, 31, 1, 32, 2, 30, 3, 31), tally{alerts: 2}},
		{"silence alerts once a gap", silence(), series(0, 1, 4, 1, 30, 1), tally{alerts: 1}},
		{"a success between failures ends nothing", bruteForce(), series(0, 1, 1, 2, 2, 1, 3, 2, 4, 2), tally{1, 3}},
		{"a failure a minute old has expired", bruteForce(), series(0, 1, 30, 1, 60, 2), tally{}},
		{"a burst is one match", bruteForce(), burst(1000), tally{1, 1001}},
	} {
		if got := c.job.expect(c.readings); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestEveryWorkloadHasValidRules(t *testing.T) {
	for _, w := range workloads() {
		if _, err := rule.ParseFile(w.name, w.job.rulesFile(w.shape)); err != nil {
			t.Error(err)
		}
	}
}

func TestOneLostReadingFailsARun(t *testing.T) {
	l := load{expected: tally{2, 20}}
	var c collector
	for _, piece := range []string{`{"status":"firing","cou`, "nt\":10}\n" + `{"status":"resolved","count":1}`, "\n" + `{"status":"firing","count":9}` + "\n"} {
		if _, err := c.Write([]byte(piece)); err != nil {
			t.Fatal(err)
		}
	}
	if err := l.check(c.tally()); err == nil || !strings.Contains(err.Error(), "count 19 readings") {
		t.Errorf("got %v, want a complaint about 19 readings", err)
	}
}

func TestTableShowsMedianSpreadAndRatio(t *testing.T) {
	var out strings.Builder
	printResults(&out, []result{{
		workload: "w", peerName: "Flink",
		weir: []figure{{cpuPerReading, 0.5}, {cpuPerReading, 0.2}, {cpuPerReading, 0.25}},
		peer: []figure{{cpuPerReading, 1}},
	}})
	if want := "| 0.250 (0.200 to 0.500) | Flink 1.00 | 4.00× |"; !strings.Contains(out.String(), want) {
		t.Errorf("got\n%s\nwant a row with %s", &out, want)
	}
}
