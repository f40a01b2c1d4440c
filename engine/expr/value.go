package expr

import (
	"bytes"
	"math"
	"strconv"

	"weir/engine/wire"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of value.
const (
	None   Kind = iota // missing, null or NaN
	Number             // Num; Text is its spelling in the message, if it came from one
	Text               // Text, unescaped
	Bool               // Num is 0 or 1
	Raw                // an object or array; Text is its JSON
)

// Value is a field of a reading or the result of an expression.
// Text usually points into the message, so whoever keeps a Value must copy it.
type Value struct {
	Kind Kind
	Num  float64
	Text []byte
}

// maxExact is the size from which a float64 no longer holds every integer.
const maxExact = 1 << 53

// Num makes a number. NaN and the infinities are no value.
func Num(f float64) Value {
	if f-f != 0 {
		return Value{}
	}
	return Value{Kind: Number, Num: f}
}

// Float reads v as a number. Numeric text counts, and so do true, false, ON and OFF, as 1 and 0.
func (v Value) Float() (f float64, ok bool) {
	if v.Kind == Number {
		return v.Num, true
	}
	return v.convert() // apart, so that Float inlines
}

func (v Value) convert() (float64, bool) {
	if v.Kind != Text {
		return v.Num, v.Kind == Bool
	}
	text := v.Text
	if f, ok := ParseNumber(text); ok {
		return f, true
	}
	switch text = bytes.TrimSpace(text); {
	case isWord(text, "on"), isWord(text, "true"):
		return 1, true
	case isWord(text, "off"), isWord(text, "false"):
		return 0, true
	}
	return 0, false
}

// IsWords reports whether v is text that does not read as a number.
func (v Value) IsWords() bool {
	_, numeric := v.Float()
	return v.Kind == Text && !numeric
}

func isWord(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

// isLongInteger reports whether v is a whole number that only its spelling holds exactly.
func (v Value) isLongInteger() bool {
	if math.Abs(v.Num) < maxExact {
		return false
	}
	digits := bytes.TrimPrefix(v.Text, []byte("-"))
	return len(digits) > 0 && digits[0] != '0' && digitCount(digits) == len(digits)
}

// AppendText appends the text that stands for v in keys, lists and messages.
// Equal numbers give equal text, however they were spelt; no value gives none.
func (v Value) AppendText(dst []byte) []byte {
	switch {
	case v.Kind == Number && !v.isLongInteger():
		return AppendJSONNumber(dst, v.Num)
	case v.Kind == Bool:
		return strconv.AppendBool(dst, v.Num != 0)
	case v.Kind == None:
		return dst
	}
	return append(dst, v.Text...)
}

// text is AppendText without the copy, where v is text already.
func (v Value) text() []byte {
	if v.Kind == Text || v.Kind == Raw {
		return v.Text
	}
	return v.AppendText(nil)
}

// AppendJSON appends v as one line of JSON.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.Kind {
	case None:
		return append(dst, "null"...)
	case Text:
		return AppendJSONString(dst, v.Text)
	case Raw:
		return AppendPayload(dst, v.Text)
	default:
		return v.AppendText(dst)
	}
}

// AppendRecord appends the stored form of v: its kind, then its number and text as the kind needs.
func (v Value) AppendRecord(dst []byte) []byte {
	dst = wire.AppendUint(dst, uint64(v.Kind))
	switch v.Kind {
	case Number:
		if !v.isLongInteger() {
			v.Text = nil
		}
		return wire.AppendBytes(wire.AppendFloat(dst, v.Num), v.Text)
	case Bool:
		return wire.AppendBool(dst, v.Num != 0)
	case Text, Raw:
		return wire.AppendBytes(dst, v.Text)
	default:
		return dst
	}
}

// ReadValue reads what AppendRecord wrote, as a copy.
func ReadValue(r *wire.Reader) Value {
	switch kind := r.Uint(); kind {
	case uint64(None):
	case uint64(Number):
		return Value{Kind: Number, Num: r.Float(), Text: append([]byte(nil), r.Bytes()...)}
	case uint64(Bool):
		return truthOf(r.Bool()).value()
	case uint64(Text), uint64(Raw):
		return Value{Kind: Kind(kind), Text: bytes.Clone(r.Bytes())}
	default:
		r.Fail()
	}
	return Value{}
}
