package window

import (
	"math"

	"weir/engine/expr"
	"weir/engine/wire"
)

// accumulator is the running state of one aggregate in one window.
type accumulator struct {
	n      int64
	value  float64 // the sum, extreme, chosen value or, for stddev, the mean
	spread float64 // stddev: the sum of squared differences from the mean
	time   int64   // first and last: the time of value
}

func (a *accumulator) add(f expr.Func, v float64, time int64) {
	a.n++
	switch f {
	case expr.Avg, expr.Sum:
		a.value += v
	case expr.Min:
		if a.n == 1 || v < a.value {
			a.value = v
		}
	case expr.Max:
		if a.n == 1 || v > a.value {
			a.value = v
		}
	case expr.First:
		if a.n == 1 || time < a.time {
			a.value, a.time = v, time
		}
	case expr.Last:
		if a.n == 1 || time >= a.time {
			a.value, a.time = v, time
		}
	case expr.Stddev: // Welford's method, which stays exact for large values close together
		delta := v - a.value
		a.value += delta / float64(a.n)
		a.spread += float64(delta * (v - a.value)) // the conversion keeps arm64 from fusing, so all machines agree
	case expr.Count:
	}
}

// result is NaN where there is no value.
func (a *accumulator) result(f expr.Func) float64 {
	switch {
	case f == expr.Count:
		return float64(a.n)
	case a.n == 0:
		return math.NaN()
	case f == expr.Avg:
		return a.value / float64(a.n)
	case f == expr.Stddev:
		return math.Sqrt(a.spread / float64(a.n))
	}
	return a.value
}

func (a *accumulator) appendRecord(b []byte, f expr.Func, start int64) []byte {
	b = wire.AppendUint(b, uint64(a.n))
	if f != expr.Count {
		b = wire.AppendFloat(b, a.value)
	}
	if f == expr.Stddev {
		b = wire.AppendFloat(b, a.spread)
	}
	if f == expr.First || f == expr.Last {
		b = wire.AppendSpan(b, a.time-start)
	}
	return b
}

func readAccumulator(r *wire.Reader, f expr.Func, start int64) accumulator {
	a := accumulator{n: int64(r.Uint())}
	if f != expr.Count {
		a.value = r.Float()
	}
	if f == expr.Stddev {
		a.spread = r.Float()
	}
	if f == expr.First || f == expr.Last {
		a.time = start + r.Span()
	}
	return a
}
