package payload

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"weir/engine/expr"
)

// Strings and digits are searched eight bytes at a time, with these masks.
const (
	everyByte = 0x0101010101010101
	highBits  = 0x80 * everyByte
)

// The letters that may follow a backslash, and what they stand for.
const (
	escapeLetters = `"\/bfnrt`
	escapeValues  = "\"\\/\b\f\n\r\t"
)

func is(data []byte, i int, c byte) bool { return uint(i) < uint(len(data)) && data[i] == c }

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipSpace(data []byte, i int) int {
	for uint(i) < uint(len(data)) && isSpace(data[i]) {
		i++
	}
	return i
}

// trim removes space, a byte-order mark and the NUL that ends a C string.
func trim(data []byte) []byte {
	end := len(data)
	for end > 0 && (isSpace(data[end-1]) || data[end-1] == 0) {
		end--
	}
	data = data[:end]
	if is(data, 0, 0xEF) {
		data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	}
	return data[skipSpace(data, 0):]
}

// stringEnd returns the index after the quote that closes the string whose text starts at i.
func stringEnd(data []byte, i int) (end int, escaped bool) {
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		quotes, slashes := word^('"'*everyByte), word^('\\'*everyByte)
		if found := ((quotes-everyByte)&^quotes | (slashes-everyByte)&^slashes) & highBits; found != 0 {
			if i += bits.TrailingZeros64(found) / 8; data[i] == '"' {
				return i + 1, false
			}
			break
		}
	}
	return slowStringEnd(data, i)
}

func slowStringEnd(data []byte, i int) (end int, escaped bool) {
	for ; i < len(data); i++ {
		switch data[i] {
		case '"':
			return i + 1, escaped
		case '\\':
			escaped = true
			i++
			if i < len(data) && data[i] != '"' && strings.IndexByte(escapeLetters, data[i]) < 0 && unicodeEscape(data[i-1:]) < 0 {
				return ^(i - 1), false
			}
		}
	}
	return ^len(data), false
}

// unicodeEscape reads the \uXXXX that text begins with, or returns -1.
func unicodeEscape(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var code [2]byte
	if _, err := hex.Decode(code[:], text[2:6]); err != nil {
		return -1
	}
	return rune(code[0])<<8 | rune(code[1])
}

// appendUnescaped appends the text of a string that stringEnd has checked.
func appendUnescaped(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' {
			dst = append(dst, text[i])
			continue
		}
		if text[i+1] != 'u' {
			i++
			dst = append(dst, escapeValues[strings.IndexByte(escapeLetters, text[i])])
			continue
		}
		r := unicodeEscape(text[i:])
		i += 5
		if pair := utf16.DecodeRune(r, unicodeEscape(text[i+1:])); pair != utf8.RuneError {
			r = pair
			i += 6
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// digitsEnd returns the index of the first byte from i on that is not a digit.
func digitsEnd(data []byte, i int) int {
	for uint(i) < uint(len(data)) && isDigit(data[i]) {
		i++
	}
	return i
}

// numberEnd returns the index after the number at i, or -1 if there is none.
func numberEnd(data []byte, i int) int {
	if is(data, i, '-') {
		i++
	}
	end := digitsEnd(data, i)
	if end > i && is(data, end, '.') {
		i = end + 1
		end = digitsEnd(data, i)
	}
	if end > i && end < len(data) && data[end]|0x20 == 'e' {
		if i = end + 1; is(data, i, '-') || is(data, i, '+') {
			i++
		}
		end = digitsEnd(data, i)
	}
	if end == i {
		return -1
	}
	return end
}

// wordEnd reads true, false, null, and the ways in which C, Arduino, Python and JavaScript print what is not a number.
func wordEnd(data []byte, i int) (int, expr.Value) {
	end := i + 1
	for end < len(data) && isLetter(data[end]) {
		end++
	}
	switch string(data[i:end]) {
	case "true":
		return end, expr.Value{Kind: expr.Bool, Num: 1}
	case "false":
		return end, expr.Value{Kind: expr.Bool}
	case "null", "nan", "-nan", "NaN", "-NaN", "NAN", "-NAN", "Nan",
		"inf", "-inf", "+inf", "Inf", "-Inf", "+Inf", "INF", "-INF", "Infinity", "-Infinity", "ovf":
		return end, expr.Value{}
	}
	return ^i, expr.Value{}
}
