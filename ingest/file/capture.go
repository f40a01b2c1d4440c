package file

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"weir/engine/expr"
	"weir/engine/report"
	"weir/ingest"
	"weir/ingest/payload"
)

// The fields of a captured message, in the order that newEnvelope names them.
const (
	captureTopic = iota
	capturePayload
	captureBase64
	captureMosquittoTime
	captureKafkaTime
	captureKey
	captureRetain
	captureLength
)

// mosquittoStart is how mosquitto_sub begins each message.
const mosquittoStart = `{"tst":`

var errNoPayload = errors.New(`a captured message needs a "payload"; for lines that are readings themselves, use --format jsonl`)

func newEnvelope() *payload.Extractor {
	// The payload's own depth is the decoder's to judge.
	return payload.NewExtractor(payload.GreatestDepth+1, "topic", "payload", "payload_base64", "tst", "ts", "key", "retain", "payloadlen")
}

// isCapture reports whether lines have a topic and a payload. It looks past those whose payload is null.
// The last line may be cut short, in a long payload.
func isCapture(lines [][]byte) bool {
	envelope := newEnvelope()
	for _, line := range lines {
		switch v, err := envelope.Extract(line); {
		case err != nil && v[captureTopic].Kind == expr.Text && bytes.Contains(line, []byte(`"payload`)):
			return true
		case err != nil || !opensObject(line):
		case v[captureTopic].Kind != expr.Text:
			return false
		case v[capturePayload].Kind != expr.None || v[captureBase64].Kind != expr.None || v[captureMosquittoTime].Kind != expr.None:
			return true
		}
	}
	return false
}

// isMosquittoLine also knows a line of mosquitto_sub -F %J whose payload has made it unsound JSON.
func isMosquittoLine(line []byte) bool {
	return opensObject(line) && bytes.Contains(line, []byte(`,"payloadlen":`)) && bytes.Contains(line, []byte(`,"payload":`))
}

// capture takes messages out of the JSON in which mosquitto_sub and kcat print them.
type capture struct {
	reader   *Reader
	source   source
	byLine   bool // source gives a line at a time
	envelope *payload.Extractor
	clock    payload.Clock
	topic    string // the last one, which the next message often shares
	payload  []byte
}

func (c *capture) next(m *ingest.Message) error {
	for {
		if err := c.source(m); err != nil {
			return err
		}
		line := m.Payload
		v, err := c.envelope.Extract(line)
		if err != nil && c.byLine {
			line = bytes.Clone(line) // reading on would overwrite it
			v, err = c.extractRaw(line, err)
		}
		if err == nil {
			err = c.read(m, v)
		}
		if err != nil {
			c.reader.setAside(payload.ReasonFor(err), err.Error(), line)
		} else if retained, _ := v[captureRetain].Float(); retained != 0 {
			c.reader.setAside(report.Retained, "the broker kept this message from before the capture", line)
		} else {
			return nil
		}
	}
}

// extractRaw reads a message in which mosquitto_sub -F %J has put the payload as it is, though it is
// not JSON or has line breaks. Its stated length says where it ends. Any other line gives fault.
func (c *capture) extractRaw(line []byte, fault error) ([]expr.Value, error) {
	head, body, _ := bytes.Cut(line, []byte(`,"payload":`))
	v, err := c.envelope.Extract(slices.Concat(head, []byte("}")))
	lines, length := &c.reader.lines, v[captureLength].Num
	if err != nil || v[captureLength].Kind != expr.Number || length > float64(lines.limit) {
		return nil, fault
	}
	for float64(len(body)) <= length && !lines.comesNext(mosquittoStart) {
		if lines.hadCR {
			body = append(body, '\r')
		}
		more, err := lines.next()
		if err != nil {
			return nil, fault
		}
		body = append(append(body, '\n'), more...)
	}
	body, closed := bytes.CutSuffix(body, []byte("}"))
	if !closed || float64(len(body)) != length {
		return nil, fault
	}
	v[capturePayload] = expr.Value{Kind: expr.Text, Text: body}
	return v, nil
}

func (c *capture) read(m *ingest.Message, v []expr.Value) (err error) {
	switch body := v[capturePayload]; {
	case v[captureBase64].Kind != expr.None:
		if c.payload, err = base64.StdEncoding.AppendDecode(c.payload[:0], v[captureBase64].Text); err != nil {
			return fmt.Errorf("payload_base64: %w", err)
		}
		m.Payload = c.payload
	case body.Kind == expr.Bool:
		c.payload = body.AppendText(c.payload[:0])
		m.Payload = c.payload
	case body.Kind == expr.None:
		return errNoPayload
	default:
		m.Payload = body.Text
	}
	if topic := v[captureTopic].Text; c.topic != string(topic) {
		c.topic = string(topic)
	}
	m.Topic, m.Key = cmp.Or(c.topic, c.reader.options.Topic), v[captureKey].Text
	if m.Time = c.clock.Read(&v[captureMosquittoTime]); m.Time == 0 {
		m.Time = c.clock.Read(&v[captureKafkaTime])
	}
	return nil
}
