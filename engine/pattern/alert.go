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

// excerpt says how much of each list to write.
type excerpt struct {
	// ends is the number of items to show from each end.
	ends int
	// itemBytes, if not zero, is the length to which longer items are cut.
	itemBytes int
}

// narrower returns the next excerpt to try when the JSON of so many lists came out too long.
func (x excerpt) narrower(lists int) excerpt {
	if x.ends > 1 {
		return excerpt{ends: x.ends / 2}
	}
	return excerpt{ends: 1, itemBytes: max(maxJSON/(2*lists*maxEscape), 1)}
}

// shown splits a list into the parts to show.
func (x excerpt) shown(positions []int64) [2][]int64 {
	if n := len(positions); n > 2*x.ends {
		return [2][]int64{positions[:x.ends], positions[n-x.ends:]}
	}
	return [2][]int64{positions}
}

func (x excerpt) cuts(text []byte) bool { return x.itemBytes > 0 && len(text) > x.itemBytes }

// exceeded reports whether out is too long, and a narrower excerpt would help.
func (x excerpt) exceeded(out []byte) bool { return x.itemBytes == 0 && len(out) > maxJSON }

// emit hands the match in m.path to the engine.
func (m *Matcher) emit(s *state, c *Context) {
	match, log := &m.match, &s.log
	match.Start, match.End, match.Count = log.at(m.path.first()).time, log.at(m.path.last()).time, m.path.count
	for x := (excerpt{ends: shownPayloads}); !m.writeEvents(log, x); {
		x = x.narrower(len(m.path.runs))
	}
	if len(m.program.Select) > 0 {
		x := excerpt{ends: shownValues}
		if s.alertBudget.overdrawn() && m.program.AfterMatch != rule.SkipPastLast {
			x.ends = shownPayloads
		}
		for !m.writeFields(s, c, x) {
			x = x.narrower(len(m.program.Select))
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
func (m *Matcher) writeEvents(log *readingLog, x excerpt) bool {
	out := m.match.Events[:0]
	out = append(out, '{')
	for _, r := range m.path.runs {
		out = append(expr.AppendJSONString(out, m.steps[r.step].Name), ':', '[')
		for _, part := range x.shown(r.positions) {
			for _, position := range part {
				if payload := log.at(position).payload; x.cuts(payload) {
					out = expr.AppendJSONString(out, payload[:x.itemBytes])
				} else {
					out = expr.AppendPayload(out, payload)
				}
				if out = append(out, ','); x.exceeded(out) {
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
func (m *Matcher) writeFields(s *state, c *Context, x excerpt) bool {
	env := expr.Env{Params: c.Params, Lists: c.Lists, Steps: make([][]expr.Value, len(m.steps))}
	for _, r := range m.path.runs {
		env.Steps[r.step] = s.log.at(r.last()).values()
	}
	out := m.match.Fields[:0]
	out = append(out, '{')
	for _, selection := range m.program.Select {
		out = append(expr.AppendJSONString(out, selection.Name), ':')
		if selection.All {
			out = m.appendAll(out, s, selection, &env, x)
		} else {
			env.Values = s.log.at(m.path.last()).values()
			out = x.appendValue(out, selection.Expr.Eval(&env))
		}
		if out = append(out, ','); x.exceeded(out) {
			return false
		}
	}
	m.match.Fields = closeList(out, '}')
	return true
}

// appendAll writes the list for all(x), leaving out readings in which x has no value.
func (m *Matcher) appendAll(out []byte, s *state, selection rule.Selection, env *expr.Env, x excerpt) []byte {
	out = append(out, '[')
	for _, part := range x.shown(m.path.takenBy(selection.Step)) {
		s.alertBudget.spend(int64(len(part)))
		for _, position := range part {
			env.Values = s.log.at(position).values()
			if value := selection.Expr.Eval(env); value.Kind != expr.None && !x.exceeded(out) {
				out = append(x.appendValue(out, value), ',')
			}
		}
	}
	return closeList(out, ']')
}

func (x excerpt) appendValue(out []byte, value expr.Value) []byte {
	if x.cuts(value.Text) {
		return expr.AppendJSONString(out, value.Text[:x.itemBytes])
	}
	return value.AppendJSON(out)
}
