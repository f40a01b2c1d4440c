package expr

import "slices"

// MayBeTrue is false if the expression cannot hold for this reading, whatever the earlier readings
// of a match are. It reads neither env.Steps nor env.Prev. A pattern asks this once, to spare
// itself asking True for each partial match.
func (e *Expr) MayBeTrue(env *Env) bool {
	if e.code.foresee == nil {
		return e.True(env)
	}
	return e.code.foresee(env) != no
}

func unforeseeable(*Env) truth { return unknown }

// foresight builds code.foresee for a node with the given arguments.
func foresight(n *node, args []code) func(*Env) truth {
	known := func(i int) func(*Env) truth {
		if args[i].foresee == nil {
			return args[i].test
		}
		return args[i].foresee
	}
	switch {
	case !slices.ContainsFunc(args, func(arg code) bool { return arg.foresee != nil }):
		return nil
	case n.name == "and" || n.name == "or":
		return junction(n.name, known(0), known(1)).test
	case n.name == "not":
		return negation(known(0)).test
	}
	return unforeseeable
}

// Lookups counts the expression's tests of the current reading against a list.
func (e *Expr) Lookups() int { return len(e.lookups) }

// AppendLookups appends a byte for the result of each of those tests. Given back as Env.Lookups,
// they make the expression judge the reading as it would now, however the lists have changed.
func (e *Expr) AppendLookups(dst []byte, env *Env) []byte {
	for _, lookup := range e.lookups {
		dst = append(dst, byte(lookup.test(env)))
	}
	return dst
}

// lookup compiles item in list(name).
func (c *compiler) lookup(item code, name string) code {
	live := inList(item, name)
	if len(c.scope.Steps) == 0 || item.foresee != nil {
		return live
	}
	n := len(c.expr.lookups)
	c.expr.lookups = append(c.expr.lookups, live)
	return testCode(func(env *Env) truth {
		if env.Lookups != nil {
			return truth(env.Lookups[n])
		}
		return live.test(env)
	})
}
