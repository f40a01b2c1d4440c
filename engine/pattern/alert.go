package pattern

import (
	"weir/engine/expr"
	"weir/engine/rule"
)

// How much of a match an alert shows. Both counts are for each end of a list.
const (
	shownPayloads = 50
	shownValues   = 5000
	// maxJSON bounds Events and Fields, each, so that an alert fits in a Kafka message of 1 MB.
	maxJSON = 400 << 10
	// maxEscape is the most bytes that one byte can become in a JSON string.
	maxEscape = 6
)

// view says how much of each list to write.
type view struct {
	// ends is the number of items to show from each end.
	ends int
	// itemBytes, if not zero, is the length to which longer items are cut.
	itemBytes int
}

// narrower returns the next view to try when the JSON of so many lists came out too long.
func (v view) narrower(lists int) view {
	if v.ends > 1 {
		return view{ends: v.ends / 2}
	}
	return view{ends: 1, itemBytes: max(maxJSON/(2*lists*maxEscape), 1)}
}

// shown splits a list into the parts to show.
func (v view) shown(positions []int64) [2][]int64 {
	if n := len(positions); n > 2*v.ends {
		return [2][]int64{positions[:v.ends], positions[n-v.ends:]}
	}
	return [2][]int64{positions}
}

func (v view) cuts(text []byte) bool { return v.itemBytes > 0 && len(text) > v.itemBytes }

// exceeded reports whether out is too long, and a narrower view would help.
func (v view) exceeded(out []byte) bool { return v.itemBytes == 0 && len(out) > maxJSON }

// emit hands the match in m.path to the engine.
func (m *Matcher) emit(s *state, c *Context) {
	match, log := &m.match, &s.log
	match.Start, match.End, match.Count = log.at(m.path.first()).time, log.at(m.path.last()).time, m.path.count
	for v := (view{ends: shownPayloads}); !m.writeEvents(log, v); {
		v = v.narrower(len(m.path.runs))
	}
	if len(m.program.Select) > 0 {
		v := view{ends: shownValues}
		if s.alerting.overdrawn() && m.program.AfterMatch != rule.SkipPastLast {
			v.ends = shownPayloads
		}
		for !m.writeFields(s, c, v) {
			v = v.narrower(len(m.program.Select))
		}
	}
	m.writeNotes(log)
	c.Emit(match)
}

func (m *Matcher) writeNotes(log *readingLog) {
	clear(m.match.Notes)
	for _, r := range m.path.runs {
		if d := log.at(r.last()).details; d != nil {
			for _, n := range d.notes {
				m.match.Notes[n.hole] = n.text
			}
		}
	}
}

// writeEvents reports whether the result is short enough.
func (m *Matcher) writeEvents(log *readingLog, v view) bool {
	out := m.match.Events[:0]
	out = append(out, '{')
	for _, r := range m.path.runs {
		out = append(expr.AppendJSONString(out, m.steps[r.step].Name), ':', '[')
		for _, part := range v.shown(r.positions) {
			for _, position := range part {
				if payload := log.at(position).payload; v.cuts(payload) {
					out = expr.AppendJSONString(out, payload[:v.itemBytes])
				} else {
					out = expr.AppendPayload(out, payload)
				}
				if out = append(out, ','); v.exceeded(out) {
					return false
				}
			}
		}
		out = append(closeList(out, ']'), ',')
	}
	m.match.Events = closeList(out, '}')
	return true
}

// closeList ends a JSON array or object whose items were each written with a comma.
func closeList(out []byte, bracket byte) []byte {
	if last := len(out) - 1; out[last] == ',' {
		out = out[:last]
	}
	return append(out, bracket)
}

// writeFields evaluates select, and reports whether the result is short enough.
func (m *Matcher) writeFields(s *state, c *Context, v view) bool {
	env := expr.Env{Params: c.Params, Lists: c.Lists, Steps: make([][]expr.Value, len(m.steps))}
	for _, r := range m.path.runs {
		env.Steps[r.step] = s.log.at(r.last()).values()
	}
	out := m.match.Fields[:0]
	out = append(out, '{')
	for _, selection := range m.program.Select {
		out = append(expr.AppendJSONString(out, selection.Name), ':')
		if selection.All {
			out = m.appendAll(out, s, selection, &env, v)
		} else {
			env.Values = s.log.at(m.path.last()).values()
			out = v.appendValue(out, selection.Expr.Eval(&env))
		}
		if out = append(out, ','); v.exceeded(out) {
			return false
		}
	}
	m.match.Fields = closeList(out, '}')
	return true
}

// appendAll writes the list for all(x), leaving out readings in which x has no value.
func (m *Matcher) appendAll(out []byte, s *state, selection rule.Selection, env *expr.Env, v view) []byte {
	out = append(out, '[')
	for _, part := range v.shown(m.path.takenBy(selection.Step)) {
		s.alerting.spend(int64(len(part)))
		for _, position := range part {
			env.Values = s.log.at(position).values()
			if value := selection.Expr.Eval(env); value.Kind != expr.None && !v.exceeded(out) {
				out = append(v.appendValue(out, value), ',')
			}
		}
	}
	return closeList(out, ']')
}

func (v view) appendValue(out []byte, value expr.Value) []byte {
	if v.cuts(value.Text) {
		return expr.AppendJSONString(out, value.Text[:v.itemBytes])
	}
	return value.AppendJSON(out)
}
