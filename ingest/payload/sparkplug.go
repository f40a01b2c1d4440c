package payload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weir/engine/expr"
	"weir/engine/report"
)

const (
	sparkplugNamespace = "spBv1.0/"
	// maxTemplateName bounds the name that each member of a template repeats.
	maxTemplateName = 1024
)

// sparkplugTopic is spBv1.0/group/kind/node, or the same with /device.
type sparkplugTopic struct {
	group, kind, node, device string
}

func parseSparkplugTopic(topic string) (t sparkplugTopic) {
	if topic, ok := strings.CutPrefix(topic, sparkplugNamespace); ok {
		t.group, topic, _ = strings.Cut(topic, "/")
		t.kind, topic, _ = strings.Cut(topic, "/")
		t.node, t.device, _ = strings.Cut(topic, "/")
	}
	return t
}

// hasReadings is false for commands, which hold values that somebody wants rather than has measured,
// for deaths, which are no sign of life, and for a host's state.
func (t sparkplugTopic) hasReadings() bool {
	switch t.kind {
	case "NCMD", "DCMD", "NDEATH", "DDEATH":
		return false
	}
	return t.group != "STATE" || t.node != ""
}

// readSparkplug reads a Sparkplug B payload, a reading to a metric.
func (d *Decoder) readSparkplug(g *group) error {
	data := d.message.Payload
	topic := parseSparkplugTopic(d.message.Topic)
	if !topic.hasReadings() {
		d.setAside(report.NoValue, "Sparkplug commands, deaths and states are not readings", data)
		return nil
	}
	sent, err := readPayloadHead(data)
	if err != nil {
		return err
	}
	known := d.births.of(topic)
	unborn, metrics := 0, 0
	err = eachMetric(data, payloadMetrics, func(m metric) error {
		metrics++
		if !known.name(&m) || (known == nil && m.datatype == 0 && m.mayBeNegative()) {
			unborn++
			return nil
		}
		if m.timestamp == 0 {
			m.timestamp = sent
		}
		return flatten(m, d.options.MaxDepth, func(m metric) error { return d.addMetric(g, known, m) })
	})
	switch {
	case err != nil:
	case metrics == 0:
		d.setAside(report.NoValue, "the payload has no metrics", data)
	case unborn > 0:
		d.unknownAlias = unknownAlias{report.Excerpt(d.message.Topic, nameLength), d.now}
		d.setAside(report.BadPayload, fmt.Sprintf("%d of %d metrics lack a name or a data type that no birth message has given", unborn, metrics), data)
	}
	return err
}

// readPayloadHead returns when a payload was sent, or zero. It refuses one whose metrics are compressed into its body.
func readPayloadHead(data []byte) (sent uint64, err error) {
	err = eachProtoField(data, func(f protoField) error {
		switch {
		case f.number == payloadTimestamp:
			sent = f.bits
		case f.number == payloadUUID && string(f.bytes) == "SPBV1.0_COMPRESSED":
			return errors.New("the Sparkplug payload is compressed; turn compression off in the edge node")
		}
		return nil
	})
	return sent, err
}

// flatten visits m or, if it is an instance of a template, its members, named instance/member.
func flatten(m metric, depth int, visit func(metric) error) error {
	if m.value.number != metricTemplate {
		return visit(m)
	}
	if depth == 0 || len(m.name) > maxTemplateName {
		return fmt.Errorf("a template's nesting or name is %w", errTooLarge)
	}
	if isDefinition, err := lastProtoField(m.value.bytes, templateIsDefinition); err != nil || isDefinition.bits != 0 {
		return err
	}
	return eachMetric(m.value.bytes, templateMetrics, func(member metric) error {
		member.name = slices.Concat(m.name, []byte("/"), member.name)
		member.timestamp = cmp.Or(member.timestamp, m.timestamp)
		member.historical = member.historical || m.historical
		return flatten(member, depth-1, visit)
	})
}

func (d *Decoder) addMetric(g *group, known *birth, m metric) error {
	if m.datatype == 0 && known != nil {
		m.datatype = known.signed[string(m.name)]
	}
	start := len(d.batch.json)
	json := expr.AppendJSONString(append(d.batch.json, `{"name":`...), m.name)
	json = m.appendValue(append(json, `,"value":`...))
	if m.timestamp != 0 {
		json = strconv.AppendUint(append(json, `,"timestamp":`...), m.timestamp, 10)
	}
	if m.historical {
		json = append(json, `,"historical":true`...)
	}
	json = append(json, '}')
	d.batch.json = json
	_, err := d.addRendered(g, start)
	return err
}

// unknownAlias is the last message that needed a birth which has not been seen.
type unknownAlias struct {
	topic string
	at    int64
}

func (d *Decoder) sparkplugProblems() []report.Problem {
	if d.unknownAlias.topic == "" || !d.isRecent(d.unknownAlias.at) {
		return nil
	}
	return []report.Problem{{
		Code: "unknown_alias", Subject: d.unknownAlias.topic,
		Message: "Sparkplug metrics on " + d.unknownAlias.topic + " lack their names or data types, and weir has not seen the birth message that gives them",
		Remedy:  "let the input take the NBIRTH and DBIRTH topics too, then restart the edge node or ask it for a rebirth",
	}}
}
