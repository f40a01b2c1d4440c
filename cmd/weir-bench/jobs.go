package main

import (
	"fmt"
	"strings"
	"time"
)

// A job is a set of rules, with a model of the alerts that they must raise.
// The models share no code with weir.
type job struct {
	rules  []string      // in YAML's flow style, less the id and the shape's settings; FIELD stands for the shape's field
	sql    []string      // the same for eKuiper
	span   time.Duration // how long a reading can wait for its alert
	expect func([]reading) tally
}

// A tally sums up firing alerts.
type tally struct {
	alerts   int64
	readings int64 // the sum of their counts; 0 in a model that does not predict it
}

// rulesFile words the job for readings of one shape.
func (j job) rulesFile(s shape) []byte {
	file := []byte("rules:\n")
	for i, r := range j.rules {
		file = fmt.Appendf(file, "  - {id: r%d, %s, %s}\n", i, s.settings, strings.ReplaceAll(r, "FIELD", s.field))
	}
	return file
}

// limit is the temperature above which the jobs alert.
const limit = 30

// averages is so many tumbling-window rules, whose limits rise from 30 by hundredths.
func averages(size time.Duration, rules int) job {
	j := job{span: size}
	limits := make([]float64, rules)
	for i := range limits {
		limits[i] = float64(limit*100+i) / 100
		j.rules = append(j.rules, fmt.Sprintf(`window: %v, value: "avg(FIELD)", above: %v`, size, limits[i]))
		j.sql = append(j.sql, fmt.Sprintf("SELECT sensorId, avg(temperature) FROM s GROUP BY sensorId, TUMBLINGWINDOW(ss,%.0f) HAVING avg(temperature) > %v",
			size.Seconds(), limits[i]))
	}
	j.expect = func(readings []reading) tally { return breaches(readings, size, size, limits...) }
	return j
}

// sliding is one rule with overlapping windows.
func sliding(size, slide time.Duration) job {
	return job{
		rules:  []string{fmt.Sprintf(`window: %v, slide: %v, value: "avg(FIELD)", above: %v`, size, slide, limit)},
		span:   size,
		expect: func(readings []reading) tally { return breaches(readings, size, slide, limit) },
	}
}

// perTopic splits a job of one rule into a rule for each of the MQTT topics.
func perTopic(j job) job {
	rule := j.rules[0]
	j.rules, j.sql = nil, nil
	for i := range topics {
		j.rules = append(j.rules, fmt.Sprintf("from: sensors/%d, %s", i, rule))
	}
	return j
}

// breaches tallies the windows whose average is above a limit, once for each limit.
func breaches(readings []reading, size, slide time.Duration, limits ...float64) tally {
	type place struct {
		key   int
		slide int64
	}
	type total struct {
		sum   float64
		count int64
	}
	slides, windows := map[place]total{}, map[place]total{}
	for _, r := range readings {
		p := place{r.key, r.time / slide.Milliseconds()}
		s := slides[p]
		slides[p] = total{s.sum + r.value, s.count + 1}
	}
	for p, s := range slides {
		for back := range int64(size / slide) {
			start := place{p.key, p.slide - back}
			w := windows[start]
			windows[start] = total{w.sum + s.sum, w.count + s.count}
		}
	}
	var t tally
	for _, w := range windows {
		for _, above := range limits {
			if w.sum/float64(w.count) > above {
				t = tally{t.alerts + 1, t.readings + w.count}
			}
		}
	}
	return t
}

// threshold is a reading rule: it alerts when a sensor goes above the limit.
func threshold() job {
	return job{
		rules: []string{fmt.Sprintf("value: FIELD, above: %v", limit)},
		sql:   []string{fmt.Sprintf("SELECT sensorId, temperature FROM s WHERE temperature > %v", limit)},
		expect: func(readings []reading) (t tally) {
			hot := map[int]bool{}
			for _, r := range readings {
				if r.value > limit && !hot[r.key] {
					t.alerts++
				}
				hot[r.key] = r.value > limit
			}
			return t
		},
	}
}

// silence alerts when a sensor has said nothing for 5 s. Its model holds only
// for readings in which every sensor comes back.
func silence() job {
	const silentFor = 5 * time.Second
	return job{
		rules: []string{fmt.Sprintf("silent_for: %v", silentFor)},
		expect: func(readings []reading) (t tally) {
			last := map[int]int64{}
			for _, r := range readings {
				if before, ok := last[r.key]; ok && r.time-before > silentFor.Milliseconds() {
					t.alerts++
				}
				last[r.key] = r.time
			}
			return t
		},
	}
}

// bruteForce alerts on two or more failed logins and then a success, within a minute.
func bruteForce() job {
	const within = time.Minute
	return job{
		rules: []string{`within: 60s, pattern: [{name: A, where: "FIELD == 1", times: 2+}, {name: B, where: "FIELD == 2"}]`},
		span:  within,
		expect: func(readings []reading) (t tally) {
			failures := map[int][]int64{}
			for _, r := range readings {
				times := failures[r.key]
				for len(times) > 0 && r.time-times[0] >= within.Milliseconds() {
					times = times[1:]
				}
				switch {
				case r.value == failedLogin:
					times = append(times, r.time)
				case r.value == goodLogin && len(times) >= 2:
					t, times = tally{t.alerts + 1, t.readings + int64(len(times)) + 1}, nil
				}
				failures[r.key] = times
			}
			return t
		},
	}
}
