package expr

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/valyala/fastjson"
)

// AppendJSONNumber appends f in its shortest form, or null if it is not finite.
func AppendJSONNumber(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case f-f != 0:
		return append(dst, "null"...)
	case size < maxExact && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	case size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// AppendJSONString appends s in quotes. Bytes that are not UTF-8 become U+FFFD.
func AppendJSONString[T string | []byte](dst []byte, s T) []byte {
	dst = append(dst, '"')
	done := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(string(s[i:min(i+utf8.UTFMax, len(s))])); size > 1 {
				i += size - 1
				continue
			}
		}
		dst = appendEscape(append(dst, s[done:i]...), c)
		done = i + 1
	}
	return append(append(dst, s[done:]...), '"')
}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789abcdef"
	switch {
	case c == '"' || c == '\\':
		return append(dst, '\\', c)
	case c == '\n':
		return append(dst, `\n`...)
	case c == '\t':
		return append(dst, `\t`...)
	case c < ' ':
		return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
	}
	return append(dst, `\ufffd`...)
}

// AppendPayload appends a message for use inside JSON: itself, on one line,
// if it is valid JSON, and otherwise as a string.
func AppendPayload(dst, payload []byte) []byte {
	// fastjson is several times quicker, but has no bound on nesting other than the length of its input,
	// and lets control characters through in a string that has escapes.
	const shallow = 1024

	body := bytes.TrimRight(payload, "\x00")
	if !utf8.Valid(body) {
		return AppendJSONString(dst, payload)
	}
	isControl := func(c byte) bool { return c < ' ' }
	if len(body) <= shallow && !slices.ContainsFunc(body, isControl) && fastjson.ValidateBytes(body) == nil {
		return append(dst, body...)
	}
	compact := bytes.NewBuffer(dst)
	if json.Compact(compact, body) != nil {
		return AppendJSONString(dst, payload)
	}
	return compact.Bytes()
}
