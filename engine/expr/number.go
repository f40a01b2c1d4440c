package expr

import (
	"bytes"
	"strconv"
)

// maxDigits is the most digits that a uint64 holds whatever they are.
const maxDigits = 19

var powersOfTen = [maxDigits + 1]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// ParseNumber reads a finite decimal number, correctly rounded. Spaces around it are allowed.
func ParseNumber(text []byte) (float64, bool) {
	digits := text
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > maxDigits {
		return parseUnusualNumber(text)
	}
	var whole uint64
	point := -1
	for i, c := range digits {
		switch {
		case isDigit(c):
			whole = whole*10 + uint64(c-'0')
		case c == '.' && point < 0 && i > 0:
			point = i
		default:
			return parseUnusualNumber(text)
		}
	}
	if whole > maxExact && (point >= 0 || whole >= 1<<63) {
		return parseUnusualNumber(text)
	}
	// There is only one rounding: of a long integer, or of a division whose operands are exact.
	f := float64(int64(whole))
	if point >= 0 {
		f /= powersOfTen[len(digits)-1-point]
	}
	if negative {
		f = -f
	}
	return f, true
}

// parseUnusualNumber checks the spelling first, because strconv also takes
// hexadecimal, inf and nan, and allocates an error for anything else.
func parseUnusualNumber(text []byte) (float64, bool) {
	text = bytes.TrimSpace(text)
	unsigned := trimSign(text)
	if n := numberLength(unsigned); n == 0 || n != len(unsigned) {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return 0, false
	}
	return f, true
}

func trimSign(text []byte) []byte {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

// numberLength measures the unsigned decimal number at the start of text.
func numberLength(text []byte) int {
	n := digitCount(text)
	digits := n
	if n < len(text) && text[n] == '.' {
		digits += digitCount(text[n+1:])
		n = digits + 1
	}
	if digits == 0 {
		return 0
	}
	if n < len(text) && text[n]|0x20 == 'e' {
		exponent := trimSign(text[n+1:])
		if count := digitCount(exponent); count > 0 {
			return len(text) - len(exponent) + count
		}
	}
	return n
}

func digitCount(text []byte) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}
