package file

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"weir/engine/expr"
	"weir/ingest/payload"
)

// tellingLines is how many lines may be looked at to tell the format: the first may be cut short, or a title.
const tellingLines = 20

// checkText refuses the kinds of file that people mistake for readings.
func checkText(head []byte) error {
	switch start := string(head[:min(len(head), 8)]); {
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "\xD0\xCF\x11\xE0"):
		return errors.New("this is a workbook or a zip archive; save the sheet as CSV, or unpack it")
	case strings.HasPrefix(start, "\x1F\x8B"):
		return errors.New("this file is compressed; pipe it through zcat")
	}
	return nil
}

func (r *Reader) detect(head []byte) Format {
	text := bytes.TrimSpace(head)
	lines := bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return JSONLines
	}
	lines = lines[:min(len(lines), tellingLines)]
	if opensArray(text) || opensLongObject(text) {
		first := values{limit: headSize}
		first.split(bytes.TrimPrefix(text, []byte("[")))
		lines = [][]byte{first.value}
	}
	switch {
	case slices.ContainsFunc(lines, isMosquittoLine) || isCapture(lines):
		return Capture
	case slices.ContainsFunc(lines, opensObject) || opensArray(text) || isBareValue(lines[0]) || r.hasFormat("influx"):
		return JSONLines
	}
	return CSV
}

func opensObject(line []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) }

// isBareValue tells a payload such as 21.5, ON or nan from the header of a table with one column.
func isBareValue(line []byte) bool {
	return !expr.Value{Kind: expr.Text, Text: line}.IsWords() || isOneOf(line, noValueWords)
}

// opensArray tells a JSON array from a title in brackets.
func opensArray(text []byte) bool {
	rest, ok := bytes.CutPrefix(text, []byte("["))
	rest = bytes.TrimSpace(rest)
	return ok && (len(rest) == 0 || strings.IndexByte(`{[]"-0123456789`, rest[0]) >= 0)
}

// opensLongObject reports whether text begins with an object that is spread over lines.
func opensLongObject(text []byte) bool {
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	rest = bytes.TrimSpace(rest)
	return bytes.HasPrefix(first, []byte("{")) && !bytes.HasSuffix(bytes.TrimSpace(first), []byte("}")) && bytes.HasPrefix(rest, []byte(`"`))
}

// spansLines reports whether the messages are not one to a line. An array that fills the first line
// is a message like any other, unless it is all that there is and nobody has said that the file is lines.
func (r *Reader) spansLines(head []byte, detected bool) bool {
	text := bytes.TrimSpace(head)
	if !opensArray(text) {
		return opensLongObject(text) && !isMosquittoLine(text)
	}
	first, rest, _ := bytes.Cut(text, []byte{r.lines.end})
	if _, err := payload.NewExtractor(payload.GreatestDepth).Extract(first); err != nil {
		return true
	}
	return len(rest) == 0 && (detected || r.options.Format == Capture)
}
