package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"
)

// A reading is one measurement or login, before it is given a shape.
type reading struct {
	key   int
	time  int64   // Unix milliseconds
	value float64 // a temperature, or a login type
}

// epoch is the time of the first reading, on a boundary of every window used.
const epoch = 1_700_000_100_000

// Login types.
const (
	otherLogin = iota
	failedLogin
	goodLogin
)

// A source makes about n readings, the same ones every time.
type source func(n int) []reading

func generate(n int, at func(i int, rng *rand.Rand) reading) []reading {
	rng := rand.New(rand.NewPCG(1, 2))
	readings := make([]reading, n)
	for i := range readings {
		readings[i] = at(i, rng)
	}
	return readings
}

// sensors has each of so many sensors report 20 to 35 degrees once a second.
// The steps are half degrees, whose sums are exact in any order, so that a
// right program never differs from the expected alerts by rounding.
func sensors(count int) source {
	return func(n int) []reading {
		return generate(n, func(i int, rng *rand.Rand) reading {
			return reading{i % count, epoch + int64(i)*1000/int64(count), 20 + float64(rng.IntN(31))/2}
		})
	}
}

// disordered sets each reading back by up to 8 s, which makes none late.
func disordered(s source) source {
	return func(n int) []reading {
		readings := s(n)
		return generate(n, func(i int, rng *rand.Rand) reading {
			r := readings[i]
			r.time -= rng.Int64N(8000)
			return r
		})
	}
}

// flapping makes every reading raise or resolve its sensor's alarm.
func flapping(n int) []reading {
	const count = 1000
	readings := sensors(count)(n)
	for i := range readings {
		readings[i].value = []float64{35, 20}[i/count%2]
	}
	return readings
}

// dropouts has one sensor in ten fall silent for 20 s of each whole 40.
func dropouts(n int) []reading {
	const period = 40_000
	readings := sensors(1000)(n)
	end := (readings[n-1].time - epoch) / period * period
	return slices.DeleteFunc(readings, func(r reading) bool {
		t := r.time - epoch
		return r.key%10 == 0 && t < end && t%period >= 5000 && t%period < 25_000
	})
}

// oneEach gives every reading a sensor of its own, so that an alert names its reading.
func oneEach(n int) []reading { return sensors(n)(n) }

// logins are 100,000 a minute from 10,000 sources: 20% fail and 5% succeed.
func logins(n int) []reading {
	return generate(n, func(i int, rng *rand.Rand) reading {
		r := reading{rng.IntN(10_000), epoch + int64(i)*3/5, otherLogin}
		if p := rng.IntN(100); p < 20 {
			r.value = failedLogin
		} else if p < 25 {
			r.value = goodLogin
		}
		return r
	})
}

// burst is n failed logins from one source within 50 s, and then a success.
func burst(n int) []reading {
	readings := generate(n+1, func(i int, _ *rand.Rand) reading {
		return reading{0, epoch + int64(i)*50_000/int64(n), failedLogin}
	})
	readings[n].value = goodLogin
	return readings
}

// withClosing adds one harmless reading for each key, so much later that all
// before it falls due at once. A live stream has no end that would do so.
func withClosing(readings []reading, span time.Duration) []reading {
	after := readings[len(readings)-1].time + (span + 30*time.Second).Milliseconds()
	seen := map[int]bool{}
	for _, r := range readings {
		if !seen[r.key] {
			seen[r.key] = true
			readings = append(readings, reading{key: r.key, time: after})
		}
	}
	return readings
}

// readFile reads JSON lines in the plain or the login shape, in time order.
func readFile(name string) ([]reading, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var readings []reading
	keys := map[[3]string]int{}
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		var line struct {
			SensorID, Hostname string
			Address            string  `json:"src_ip"`
			LoginType          float64 `json:"login_type"`
			Temperature        float64
			Timestamp          int64
		}
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, len(readings)+1, err)
		}
		key := [3]string{line.SensorID, line.Address, line.Hostname}
		if _, ok := keys[key]; !ok {
			keys[key] = len(keys)
		}
		readings = append(readings, reading{keys[key], line.Timestamp, line.Temperature + line.LoginType})
	}
	return readings, lines.Err()
}
