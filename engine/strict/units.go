package strict

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

const day = 24 * time.Hour

// MaxDuration is the longest duration that can be written. Sums of a few such and a time do not overflow.
const MaxDuration = 3650 * day

func durationUnit(name string) time.Duration {
	if name == "M" { // months to some, minutes to others
		return 0
	}
	switch strings.ToLower(name) {
	case "ns":
		return time.Nanosecond
	case "us", "µs", "μs":
		return time.Microsecond
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}

// ParseDuration reads a duration such as 5m, 5 min, 1h30m, 1.5h or 1d. Only 0 needs no unit.
func ParseDuration(text string) (time.Duration, error) {
	const longest = 64
	rest := strings.TrimSpace(text)
	switch {
	case rest == "0":
		return 0, nil
	case strings.HasPrefix(rest, "-"):
		return 0, Mistake(fmt.Sprintf("%s is negative", quote(text)), "write a duration of 0s or more")
	case rest == "" || len(rest) > longest:
		return 0, notDuration(text)
	}
	total := new(big.Rat)
	for rest != "" {
		var digits, name string
		digits, rest = cutWhile(rest, func(r rune) bool { return r == '.' || r >= '0' && r <= '9' })
		name, rest = cutWhile(rest, unicode.IsLetter)
		amount, ok := new(big.Rat).SetString(digits)
		if ok && name == "" && rest == "" {
			return 0, Mistake(fmt.Sprintf("%s has no unit", quote(text)), fmt.Sprintf("write %ss for seconds or %[1]sm for minutes; ms, h and d work too", strings.TrimSpace(text)))
		}
		if !ok || durationUnit(name) == 0 {
			return 0, notDuration(text)
		}
		total.Add(total, amount.Mul(amount, big.NewRat(int64(durationUnit(name)), 1)))
	}
	if total.Cmp(big.NewRat(int64(MaxDuration), 1)) > 0 {
		return 0, Mistake(fmt.Sprintf("%s is too long", quote(text)), "write at most "+FormatDuration(MaxDuration))
	}
	return time.Duration(new(big.Int).Quo(total.Num(), total.Denom()).Int64()), nil
}

func notDuration(text string) error {
	return Mistake(quote(text)+" is not a duration", "write a number and a unit, such as 500ms, 30s, 5m, 1.5h, 1h30m or 1d")
}

// cutWhile splits off the leading characters that fit, and the spaces after them.
func cutWhile(text string, fits func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(text, fits)
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

// FormatDuration spells d exactly and briefly, such as 5m, 1h30m or 7s500ms.
func FormatDuration(d time.Duration) string {
	if d == 0 {
		return "0s"
	}
	var b strings.Builder
	if d < 0 {
		b.WriteByte('-')
		d = d.Abs()
	}
	for _, name := range []string{"d", "h", "m", "s", "ms", "us", "ns"} {
		if unit := durationUnit(name); d >= unit {
			b.WriteString(strconv.FormatInt(int64(d/unit), 10) + name)
			d %= unit
		}
	}
	return b.String()
}

// ParseNumber reads a finite decimal number as a person writes it. 010 is ten.
func ParseNumber(text string) (float64, error) {
	trimmed := strings.ReplaceAll(strings.TrimSpace(text), "−", "-")
	f, err := strconv.ParseFloat(trimmed, 64)
	switch {
	case err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) && !strings.ContainsAny(trimmed, "xX"):
		return f, nil
	case strings.Contains(text, ","):
		return 0, Mistake(quote(text)+" is not a number", "write decimals with a point and thousands with no comma, as in 1250.5")
	}
	return 0, Mistake(quote(text)+" is not a number", "write digits with no unit, as in 30 or -18.5")
}

// ParseBool reads true, false, yes, no, on, off, 1 or 0, in any letter case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, Mistake(quote(text)+" is neither true nor false", "write true or false")
}

// Size is a number of bytes, written as 256MiB, 1 MB or 4096.
type Size int64

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || n > math.MaxInt64 || strings.Contains(string(text), ",") {
		return Mistake(quote(string(text))+" is not a size", "write one such as 64KiB, 256MiB or 1.5GiB")
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(max(s, 0))) }
