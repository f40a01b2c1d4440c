package payload

import (
	"errors"
	"math"

	"weir/engine/expr"
)

// A time outside these years comes from a clock that is not set, and counts as none.
// The upper bound leaves int64 nanoseconds room for any window that is added to it.
const (
	firstYear         = 2000
	endYear           = 2200
	firstSecond       = 946_684_800
	endSecond         = 7_258_118_400
	earliest    int64 = firstSecond * 1e9
	latest      int64 = endSecond * 1e9
)

var (
	errNotATime   = errors.New("is not a time that weir can read")
	errOutOfRange = errors.New("is not between the years 2000 and 2200")
)

// wholeEpoch is the quick way for whole seconds and milliseconds, which a float holds exactly.
func wholeEpoch(v *expr.Value) (int64, bool) {
	if v.Kind != expr.Number || len(v.Text) > 13 {
		return 0, false
	}
	switch n := int64(v.Num); {
	case float64(n) != v.Num:
	case v.Num >= firstSecond*1e3 && v.Num < endSecond*1e3:
		return n * 1e6, true
	case v.Num >= firstSecond && v.Num < endSecond:
		return n * 1e9, true
	}
	return 0, false
}

// epoch reads a number as seconds, milliseconds, microseconds or nanoseconds since 1970:
// whichever gives a time in range, as at most one can.
func epoch(number []byte) (int64, bool) {
	n := splitDecimal(number)
	for _, shift := range [...]int{9, 6, 3, 0} {
		if digits := n.point + shift; digits == 18 || digits == 19 {
			t, ok := n.scaled(shift)
			return t, ok && t >= earliest && t < latest
		}
	}
	return 0, false
}

// decimal is a number's digits. Working on them keeps every nanosecond, which a float would not.
type decimal struct {
	negative bool
	digits   []byte // from the first that is not zero; may have the decimal point among them
	point    int    // how many digits come before the point, once the exponent is applied
}

// splitDecimal takes apart a number that numberEnd accepts.
func splitDecimal(number []byte) decimal {
	var n decimal
	if n.negative = is(number, 0, '-'); n.negative {
		number = number[1:]
	}
	end := digitsEnd(number, 0)
	n.point = end
	if is(number, end, '.') {
		end = digitsEnd(number, end+1)
	}
	if end < len(number) {
		exponent, ok := expr.ParseNumber(number[end+1:])
		if !ok {
			exponent = math.Inf(1)
		}
		n.point += int(max(-1e8, min(exponent, 1e8)))
	}
	for n.digits = number[:end]; is(n.digits, 0, '0') || is(n.digits, 0, '.'); n.digits = n.digits[1:] {
		if n.digits[0] == '0' {
			n.point--
		}
	}
	return n
}

// scaled returns the number times ten to the power of shift, without its fraction; false if that overflows.
func (n decimal) scaled(shift int) (int64, bool) {
	if len(n.digits) == 0 {
		return 0, true
	}
	wanted := n.point + shift
	if wanted > 19 {
		return 0, false
	}
	var whole uint64
	for i := 0; i < len(n.digits) && wanted > 0; i++ {
		if n.digits[i] != '.' {
			whole = whole*10 + uint64(n.digits[i]-'0')
			wanted--
		}
	}
	for ; wanted > 0; wanted-- {
		whole *= 10
	}
	if n.negative {
		return -int64(whole), whole <= math.MaxInt64
	}
	return int64(whole), whole <= math.MaxInt64
}
