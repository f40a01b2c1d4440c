package expr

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
