package alarm

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"

	"weir/engine/expr"
	"weir/engine/rule"
	"weir/engine/strict"
)

// Word sets the alert's message, reusing the space of the last one. A firing follows the rule's
// message if it has one; fields holds the last text of each payload field that it names.
func (a *Alert) Word(s *rule.Settings, fields map[string]string) {
	b := a.Message[:0]
	if a.Status != Firing || len(a.Program.Message) == 0 {
		if a.Key != "" {
			b = append(append(b, a.Key...), ": "...)
		}
		a.Message = a.appendNews(b)
		return
	}
	for _, part := range a.Program.Message {
		switch {
		case part.Hole == "":
			b = append(b, part.Text...)
		case part.Slot >= 0:
			b = append(b, fields[part.Hole]...)
		default:
			b = a.appendHole(b, part.Hole, s)
		}
	}
	a.Message = b
}

func (a *Alert) appendNews(b []byte) []byte {
	p := a.Program
	switch {
	case a.Reason != "":
		return append(append(b, "resolved: "...), a.Reason...)
	case a.Status == Shelved:
		return appendRFC3339(append(b, "shelved until "...), a.Until)
	case a.Status == Acknowledged || a.Status == Unshelved || a.Status == Forgotten:
		return append(b, a.Status...)
	case p.Kind == rule.Pattern:
		b = strconv.AppendInt(append(append(b, p.ID...), " matched "...), a.Count, 10)
		return append(b, " readings"...)
	case p.Kind == rule.Silence && a.Status == Firing:
		silent := time.Duration(a.End - a.Start).Round(time.Millisecond)
		return append(append(b, "no reading for "...), strict.FormatDuration(silent)...)
	case p.Kind == rule.Silence:
		return append(b, "readings have resumed"...)
	}
	b = a.appendValue(append(append(b, p.Value.String()...), ' '))
	switch {
	case a.Value > a.Above:
		return appendLimit(append(b, " is above "...), a.Above)
	case a.Value < a.Below:
		return appendLimit(append(b, " is below "...), a.Below)
	case a.Status == Resolved:
		return append(b, " is back within its limits"...)
	}
	return append(b, " is within its limits"...)
}

func (a *Alert) appendHole(b []byte, hole string, s *rule.Settings) []byte {
	p := a.Program
	if text, ok := a.selected(hole); ok {
		return append(b, text...)
	}
	if i := slices.Index(p.KeyNames, hole); i >= 0 {
		return append(b, p.SplitKey(a.Key)[i]...)
	}
	if i := slices.Index(p.Params, hole); i >= 0 {
		return appendLimit(b, s.Params[i])
	}
	switch hole {
	case "rule":
		return append(b, p.ID...)
	case "name":
		return append(b, p.Name...)
	case "key":
		return append(b, a.Key...)
	case "value":
		return a.appendValue(b)
	case "above":
		return appendLimit(b, a.Above)
	case "below":
		return appendLimit(b, a.Below)
	case "count":
		return strconv.AppendInt(b, a.Count, 10)
	case "start":
		return appendRFC3339(b, a.Start)
	case "end":
		return appendRFC3339(b, a.End)
	case "severity":
		return append(b, p.Severity...)
	case "gateway":
		return append(b, a.Gateway...)
	}
	return b
}

// selected is the text of one of the match's select fields.
func (a *Alert) selected(name string) (string, bool) {
	if !slices.ContainsFunc(a.Program.Select, func(s rule.Selection) bool { return s.Name == name }) {
		return "", false
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(a.Fields, &fields) != nil {
		return "", false
	}
	var text string
	if json.Unmarshal(fields[name], &text) != nil {
		text = string(fields[name])
	}
	return text, true
}

// appendValue rounds the value to three decimals for reading, unless that would hide it or its breach.
func (a *Alert) appendValue(b []byte) []byte {
	rounded := math.Round(a.Value*1000) / 1000
	if math.Abs(rounded) < 0.1 || rounded == a.Above || rounded == a.Below || math.IsInf(rounded, 0) {
		rounded = a.Value
	}
	return appendLimit(b, rounded)
}

func appendLimit(b []byte, v float64) []byte {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return b
	}
	return expr.AppendJSONNumber(b, v)
}
