package payload

import (
	"cmp"
	"slices"
	"strings"

	"weir/engine/rule"
)

// maxRouted bounds the filters that all states hold between them. Only rules whose wildcards
// cross in very many ways reach it, and then the router starts afresh.
const maxRouted = 1 << 19

// router finds the rules that read a topic, with at most one look-up for each level.
// It is an automaton that is built as topics arrive. Its states stand for sets of filters,
// not for topics, so any number of devices under one wildcard share a state and a plan.
type router struct {
	programs []*rule.Program
	root     *state
	reserved *state // the root for topics that begin with $, which no wildcard matches
	unnamed  *state // for messages with no topic
	size     int
}

// route is one filter of one rule.
type route struct {
	program int
	filter  *rule.Filter
	// namesOnly marks a step's filter: it may name levels, but the rule's own from decides what is read.
	namesOnly bool
}

// state is the filters that match the first depth levels of a topic.
type state struct {
	depth  int
	routes []route
	plan   *plan // for topics that end here; made on first use

	expanded bool
	settled  bool // no further level changes what matches
	literals map[string]*branch
	recent   *branch // the literal last taken, which is quicker to compare than to hash
	wild     []route // the routes that take any next level
	other    *state  // follows a level that is not among the literals
}

type branch struct {
	level  string
	routes []route
	next   *state
}

// match is a rule that reads a topic, with the levels that it names.
type match struct {
	program  int
	captures []rule.Capture
}

func (r *router) route(topic string) *state {
	if r.root == nil || r.size > maxRouted {
		r.start()
	}
	if topic == "" {
		return r.unnamed
	}
	s := r.root
	if topic[0] == '$' {
		s = r.reserved
	}
	for more := true; more; {
		if !s.expanded {
			s.expand()
		}
		if s.settled {
			break
		}
		level := topic
		slash := strings.IndexByte(topic, '/')
		if more = slash >= 0; more {
			level, topic = topic[:slash], topic[slash+1:]
		}
		s = r.step(s, level)
	}
	return s
}

func (r *router) start() {
	r.root, r.reserved, r.unnamed, r.size = &state{}, &state{}, &state{}, 0
	add := func(program int, filters []rule.Filter, namesOnly bool) {
		for i := range filters {
			rt := route{program, &filters[i], namesOnly}
			r.root.routes = append(r.root.routes, rt)
			if first := rt.level(0); first != "+" && first != "#" {
				r.reserved.routes = append(r.reserved.routes, rt)
			}
		}
	}
	for i, p := range r.programs {
		add(i, p.From, false)
		for _, step := range p.Steps {
			add(i, step.From, true)
		}
	}
}

func (r *router) step(s *state, level string) *state {
	b := s.recent
	if b == nil || b.level != level {
		b = s.literals[level]
	}
	if b != nil {
		s.recent = b
		if b.next == nil {
			b.next = r.newState(s.depth+1, slices.Concat(b.routes, s.wild))
		}
		return b.next
	}
	if s.other == nil {
		s.other = r.newState(s.depth+1, s.wild)
	}
	return s.other
}

func (r *router) newState(depth int, routes []route) *state {
	r.size += 1 + len(routes)
	return &state{depth: depth, routes: routes}
}

// expand sorts the routes by what they ask of the next level.
func (s *state) expand() {
	s.expanded, s.settled = true, true
	for _, rt := range s.routes {
		s.settled = s.settled && rt.takesRest(s.depth)
		switch {
		case rt.takesRest(s.depth):
			s.wild = append(s.wild, rt)
		case s.depth == len(rt.filter.Levels):
		case rt.level(s.depth) == "+":
			s.wild = append(s.wild, rt)
		default:
			s.addLiteral(rt.level(s.depth), rt)
		}
	}
}

func (s *state) addLiteral(level string, rt route) {
	if s.literals == nil {
		s.literals = map[string]*branch{}
	}
	if s.literals[level] == nil {
		s.literals[level] = &branch{level: level}
	}
	s.literals[level].routes = append(s.literals[level].routes, rt)
}

func (rt route) level(depth int) string { return rt.filter.Levels[depth] }

// takesRest reports whether the filter has reached its # after depth levels.
func (rt route) takesRest(depth int) bool {
	last := len(rt.filter.Levels) - 1
	return depth >= last && rt.level(last) == "#"
}

// matches lists the rules that read the topics which end at s, in the rules' order.
func (r *router) matches(s *state) []match {
	reads := map[int]bool{}
	captures := map[int][]rule.Capture{}
	for _, rt := range s.routes {
		if rt.takesRest(s.depth) || s.depth == len(rt.filter.Levels) {
			reads[rt.program] = reads[rt.program] || !rt.namesOnly
			captures[rt.program] = append(captures[rt.program], rt.filter.Captures...)
		}
	}
	for i, p := range r.programs {
		if len(p.From) == 0 || s == r.unnamed {
			reads[i] = true
		}
	}
	var found []match
	for program, ok := range reads {
		if ok {
			found = append(found, match{program, captures[program]})
		}
	}
	slices.SortFunc(found, func(a, b match) int { return cmp.Compare(a.program, b.program) })
	r.size += len(found)
	return found
}
