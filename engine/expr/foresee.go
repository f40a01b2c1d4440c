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
