package inbox

import (
	"math/rand/v2"
	"testing"
	"time"
)

// source is a sender in a simulation. It makes messages at its own pace, and sends them as its window allows.
type source struct {
	limit int                  // its window
	trip  time.Duration        // from an acknowledgement to the message that it lets through
	gap   func() time.Duration // to the next message made

	pace
	nextAt time.Time
	queued int
	freeAt time.Time
}

type outcome struct {
	commits, messages float64 // a second
	longestWait       time.Duration
	deepestQueue      int
}

// simulate runs sources against one loop for half a minute, and measures the second half.
func simulate(sources ...*source) (o outcome) {
	const commitTime, half = 300 * time.Microsecond, 15 * time.Second
	step := min(time.Duration(len(sources))*100*time.Microsecond, time.Millisecond)
	start := time.Unix(1e9, 0)
	var c credit
	for _, s := range sources {
		s.nextAt = start.Add(s.gap())
	}
	for now := start; now.Sub(start) < 2*half; now = now.Add(step) {
		weight, due := 0.0, false
		if now.Sub(start) >= half {
			weight = 1 / half.Seconds()
		}
		for _, s := range sources {
			for ; !s.nextAt.After(now); s.nextAt = s.nextAt.Add(s.gap()) {
				s.queued++
			}
			for ; s.queued > 0 && s.count < s.limit && !now.Before(s.freeAt); s.queued-- {
				s.arrived(now, &c)
				o.messages += weight
			}
			o.deepestQueue = max(o.deepestQueue, s.queued)
			due = due || s.count > 0 && !s.due().After(now)
		}
		if !due {
			continue
		}
		now = now.Add(commitTime)
		o.commits += weight
		for _, s := range sources {
			if s.count > 0 {
				o.longestWait = max(o.longestWait, now.Sub(s.first))
				if s.count == s.limit {
					s.freeAt = now.Add(s.trip)
				}
				s.released(now)
			}
		}
	}
	return o
}

func every(gap time.Duration) func() time.Duration { return func() time.Duration { return gap } }

func inBursts(size int, gap time.Duration) func() time.Duration {
	made := 0
	return func() time.Duration {
		if made++; made%size == 1 {
			return gap
		}
		return 0
	}
}

func TestCommitsAreFewYetNoSenderStarves(t *testing.T) {
	const ms, us = time.Millisecond, time.Microsecond
	random := rand.New(rand.NewPCG(1, 2))
	atRandom := func() time.Duration { return time.Duration(random.ExpFloat64() * float64(10*ms)) }
	one := func(window int, trip time.Duration, gap func() time.Duration) []*source {
		return []*source{{limit: window, trip: trip, gap: gap}}
	}
	fleet := func(window int, period time.Duration) (devices []*source) {
		for range 100 {
			wait := time.Duration(random.Int64N(int64(period)))
			devices = append(devices, &source{limit: window, gap: func() (gap time.Duration) { gap, wait = wait, period; return gap }})
		}
		return devices
	}
	for name, c := range map[string]struct {
		sources                 []*source
		minMessages, maxCommits float64
		maxQueue                int
	}{
		"100 a second, window 20":           {one(20, 200*us, every(10*ms)), 99, 5.5, 5},
		"100 a second at random, window 20": {one(20, 200*us, atRandom), 95, 6.5, 20},
		"100 at once each second":           {one(20, 200*us, inBursts(100, time.Second)), 96, 5.5, 100},
		"10,000 a second, window 20":        {one(20, 200*us, every(100*us)), 9990, 510, 500},
		"30,000 a second, window 20":        {one(20, 200*us, every(33*us)), 30_000, 1600, 1000},
		"1,000 a second, window 1":          {one(1, 200*us, every(ms)), 999, 1010, 100},
		"1,000 a second, window 5":          {one(5, 200*us, every(ms)), 999, 210, 100},
		"window 20 on a 50 ms link":         {one(20, 50*ms, every(3*ms)), 300, 20, 200},
		"1,000 a second, window 1,000":      {one(1000, 200*us, every(ms)), 999, 5.5, 1},
		"ticks of ten, window 1,000":        {one(1000, 200*us, inBursts(10, 10*ms)), 999, 5.5, 1},
		"50,000 a second, window 1,000":     {one(1000, 200*us, every(20*us)), 49_900, 55, 500},
		"100 devices once a second":         {fleet(1, time.Second), 99, 6.5, 1},
		"100 devices ten times a second":    {fleet(20, 100*ms), 999, 11, 1},
	} {
		t.Run(name, func(t *testing.T) {
			o := simulate(c.sources...)
			if o.messages < c.minMessages || o.commits > c.maxCommits || o.deepestQueue > c.maxQueue || o.longestWait > maxHold+2*ms {
				t.Errorf("got %+v", o)
			}
		})
	}
}

func TestASenderWhoseWindowShrinksIsFollowed(t *testing.T) {
	s := &source{limit: 1, trip: time.Millisecond, gap: every(2 * time.Millisecond), pace: pace{window: 500}}
	if o := simulate(s); o.messages < 499 {
		t.Errorf("got %+v", o)
	}
}
