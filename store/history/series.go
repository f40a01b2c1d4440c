package history

import (
	"math"
	"time"

	"weir/engine/alarm"
)

// chunkPoints fits a 512-byte allocation, with room for the header that a 32-bit runtime adds.
const chunkPoints = 20

// point is an alarm.Sample in 24 bytes.
type point struct {
	end   int64
	value float64
	span  uint32 // milliseconds from start to end; zero for a single reading
	count uint32
}

func pointOf(s *alarm.Sample) point {
	return point{
		end:   s.End,
		value: s.Value,
		span:  uint32(min((s.End-s.Start)/int64(time.Millisecond), math.MaxUint32)),
		count: uint32(min(s.Count, math.MaxUint32)),
	}
}

func (p point) sample() alarm.Sample {
	start := p.end - int64(p.span)*int64(time.Millisecond)
	return alarm.Sample{Start: start, End: p.end, Value: p.value, Count: int64(p.count)}
}

type chunk struct {
	next   *chunk
	points [chunkPoints]point
}

// source is one version of a rule: values that were computed differently do not share a chart.
type source struct{ rule, shape string }

// table holds the series of one source, by key.
type table struct {
	source
	series map[string]*series
}

// series is one key's points in the order they were recorded, as a queue of chunks.
type series struct {
	table          *table
	key            string
	oldest, newest *chunk
	chunks         int
	filled         int // points in newest; the other chunks are full
	unsaved        int // points recorded since the series was last written
	// holds says until when, in the store's running time, the series has each claim.
	holds [claims]time.Duration
}

func (s *series) len() int {
	return max(s.chunks-1, 0)*chunkPoints + s.filled
}

func (s *series) push(c *chunk) {
	c.next = nil
	if s.newest == nil {
		s.oldest = c
	} else {
		s.newest.next = c
	}
	s.newest, s.filled = c, 0
	s.chunks++
}

func (s *series) pop() *chunk {
	c := s.oldest
	s.oldest = c.next
	s.chunks--
	if s.oldest == nil {
		s.newest, s.filled = nil, 0
	}
	return c
}

// appendLast appends the newest n points, or all if there are fewer.
func (s *series) appendLast(dst []alarm.Sample, n int) []alarm.Sample {
	skip := max(s.len()-n, 0)
	for c := s.oldest; c != nil; c = c.next {
		points := c.points[:]
		if c == s.newest {
			points = points[:s.filled]
		}
		skipped := min(skip, len(points))
		skip -= skipped
		for _, p := range points[skipped:] {
			dst = append(dst, p.sample())
		}
	}
	return dst
}
