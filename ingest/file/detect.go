package file

import (
	"bytes"
	"errors"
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
	case len(start) >= 4 && (start[0] == 0) != (start[1] == 0) && (start[0] == 0) == (start[2] == 0) && (start[1] == 0) == (start[3] == 0):
		return errors.New("this looks like UTF-16 without a byte-order mark; save it as UTF-8")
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
		first := values{}
		first.split(bytes.TrimPrefix(text, []byte("[")))
		lines = [][]byte{first.value}
	}
	_, isNumber := expr.ParseNumber(lines[0])
	isJSON := isNumber || opensArray(text) || r.hasFormat("influx")
	trial := capture{envelope: newEnvelope()}
	for _, line := range lines {
		if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
			continue
		}
		isJSON = true
		if v, err := trial.extract(line); err == nil {
			if v[captureTopic].Kind == expr.Text && isCapture(v) {
				return Capture
			}
			break
		}
	}
	if isJSON {
		return JSONLines
	}
	return CSV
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
		return opensLongObject(text)
	}
	first, rest, _ := bytes.Cut(text, []byte{r.lines.end})
	if _, err := payload.NewExtractor(payload.DefaultMaxDepth).Extract(first); err != nil {
		return true
	}
	return len(rest) == 0 && (detected || r.options.Format == Capture)
}
