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

var errNoPayload = errors.New(`a captured message needs a "payload"; for lines that are readings themselves, use --format jsonl`)

func newEnvelope() *payload.Extractor {
	// The payload's own depth is the decoder's to judge.
	return payload.NewExtractor(2*payload.DefaultMaxDepth, "topic", "payload", "payload_base64", "tst", "ts", "key", "retain", "payloadlen")
}

func isCapture(v []expr.Value) bool {
	return v[capturePayload].Kind != expr.None || v[captureBase64].Kind != expr.None || v[captureMosquittoTime].Kind != expr.None
}

// capture takes messages out of the JSON in which mosquitto_sub and kcat print them.
type capture struct {
	reader   *Reader
	lines    source
	envelope *payload.Extractor
	clock    payload.Clock
	topic    string // the last one, which the next message often shares
	payload  []byte
}

func (r *Reader) unwrap(lines source) source {
	return (&capture{reader: r, lines: lines, envelope: newEnvelope()}).next
}

func (c *capture) next(m *ingest.Message) error {
	for {
		if err := c.lines(m); err != nil {
			return err
		}
		line := m.Payload
		v, err := c.extract(line)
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

// extract also reads the lines in which mosquitto_sub -F %J has put a payload that is not JSON, such as ON, as it is.
func (c *capture) extract(line []byte) ([]expr.Value, error) {
	v, err := c.envelope.Extract(line)
	if err == nil {
		return v, nil
	}
	head, body, _ := bytes.Cut(line, []byte(`,"payload":`))
	body, closed := bytes.CutSuffix(body, []byte("}"))
	v, headErr := c.envelope.Extract(slices.Concat(head, []byte("}")))
	if !closed || headErr != nil || v[captureLength].Kind != expr.Number || v[captureLength].Num != float64(len(body)) {
		return nil, err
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
