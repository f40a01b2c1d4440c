package alarm

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"weir/engine/expr"
	"weir/engine/rule"
)

// ID names an alert or an episode. Run is drawn at random each time weir starts, so that
// IDs differ even between gateways that were cloned from one card.
type ID struct{ Run, Serial uint64 }

// Append appends the ID's 32 hexadecimal digits.
func (id ID) Append(dst []byte) []byte {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:8], id.Run)
	binary.BigEndian.PutUint64(raw[8:], id.Serial)
	return hex.AppendEncode(dst, raw[:])
}

func (id ID) String() string { return string(id.Append(nil)) }

// Status says what an alert reports.
type Status string

// The statuses. OK and Breaching mark the results of windows that sent no alert.
const (
	Firing       Status = "firing"
	Resolved     Status = "resolved"
	Acknowledged Status = "acknowledged"
	Shelved      Status = "shelved"
	Unshelved    Status = "unshelved"
	Forgotten    Status = "forgotten"
	OK           Status = "ok"
	Breaching    Status = "breaching"
)

// Alert is one message to the outputs.
type Alert struct {
	ID, Alarm ID
	Gateway   string
	Program   *rule.Program
	Status    Status
	Key       string
	At        int64
	// Sample's Value is NaN, and Above and Below are infinite, where they do not apply.
	Sample
	Above, Below float64
	Message      []byte
	// Reason says why an alarm was resolved other than by its readings.
	Reason       string
	Acknowledged bool
	// By, Note and Until describe an operator's action.
	By, Note string
	Until    int64
	// Fields and Events are the JSON objects of a pattern's match.
	Fields, Events []byte
}

// AppendJSON appends the alert as one line of JSON, without the line's end.
func (a *Alert) AppendJSON(b []byte) []byte {
	p := a.Program
	b = a.ID.Append(append(b, `{"id":"`...))
	b = append(a.Alarm.Append(append(b, `","alarm":"`...)), '"')
	b = expr.AppendJSONString(append(b, `,"gateway":`...), a.Gateway)
	b = appendText(b, `,"rule":`, p.ID)
	b = appendText(b, `,"name":`, p.Name)
	b = appendText(b, `,"status":`, string(a.Status))
	b = appendText(b, `,"severity":`, p.Severity)
	b = a.appendKey(append(b, `,"key":`...))
	b = appendTime(b, `,"start":`, a.Start)
	b = appendTime(b, `,"end":`, a.End)
	b = appendTime(b, `,"at":`, a.At)
	b = appendNumber(b, `,"value":`, a.Value)
	b = appendNumber(b, `,"above":`, a.Above)
	b = appendNumber(b, `,"below":`, a.Below)
	b = strconv.AppendInt(append(b, `,"count":`...), a.Count, 10)
	b = strconv.AppendUint(append(b, `,"revision":`...), uint64(a.Revision), 10)
	b = expr.AppendJSONString(append(b, `,"message":`...), a.Message)
	b = appendLabels(append(b, `,"labels":`...), p.Labels)
	b = appendText(b, `,"reason":`, a.Reason)
	b = appendText(b, `,"by":`, a.By)
	b = appendText(b, `,"note":`, a.Note)
	if a.Acknowledged {
		b = append(b, `,"acknowledged":true`...)
	}
	if a.Status == Shelved {
		b = appendTime(b, `,"until":`, a.Until)
	}
	if a.Fields != nil {
		b = append(append(b, `,"fields":`...), a.Fields...)
	}
	if a.Events != nil {
		b = append(append(b, `,"events":`...), a.Events...)
	}
	return append(b, '}')
}

func (a *Alert) appendKey(b []byte) []byte {
	names := a.Program.KeyNames
	if len(names) == 1 {
		return appendObject(b, names, []string{a.Key})
	}
	return appendObject(b, names, a.Program.SplitKey(a.Key))
}

func appendLabels(b []byte, labels map[string]string) []byte {
	if len(labels) == 0 {
		return append(b, "{}"...)
	}
	names := slices.Sorted(maps.Keys(labels))
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = labels[name]
	}
	return appendObject(b, names, values)
}

func appendObject(b []byte, names, values []string) []byte {
	b = append(b, '{')
	for i, name := range names {
		if i > 0 {
			b = append(b, ',')
		}
		b = expr.AppendJSONString(append(expr.AppendJSONString(b, name), ':'), values[i])
	}
	return append(b, '}')
}

func appendText(b []byte, member, text string) []byte {
	if text == "" {
		return b
	}
	return expr.AppendJSONString(append(b, member...), text)
}

func appendNumber(b []byte, member string, v float64) []byte {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return b
	}
	return expr.AppendJSONNumber(append(b, member...), v)
}

func appendTime(b []byte, member string, t int64) []byte {
	return append(appendRFC3339(append(append(b, member...), '"'), t), '"')
}

func appendRFC3339(b []byte, t int64) []byte {
	return time.Unix(0, t).UTC().AppendFormat(b, time.RFC3339Nano)
}
