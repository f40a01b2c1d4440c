package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxSource is the length in bytes of the longest expression, whatever limit is configured.
const MaxSource = 64 << 10

// maxDepth bounds the nesting of brackets, calls and prefix operators.
const maxDepth = 100

type form uint8

const (
	literal  form = iota // value
	field                // path
	operator             // name and args
	call                 // name and args
)

// node is a piece of a parsed expression.
type node struct {
	form   form
	name   string
	args   []*node
	value  Value
	path   Path
	quoted bool // the path starts with a backtick, and so is never a param or a step
}

func apply(name string, args ...*node) *node { return &node{form: operator, name: name, args: args} }

// appendCanonical spells the tree in one way, whatever the spacing and spelling of its source.
func (n *node) appendCanonical(dst []byte) []byte {
	switch {
	case n.form == literal && n.value.Kind == Text:
		return strconv.AppendQuote(dst, string(n.value.Text))
	case n.form == literal:
		return n.value.AppendText(dst)
	case n.form == field && n.quoted:
		return append(append(dst, '`'), n.path.String()...)
	case n.form == field:
		return append(dst, n.path.String()...)
	}
	dst = append(append(dst, '('), n.name...)
	for _, arg := range n.args {
		dst = arg.appendCanonical(append(dst, ' '))
	}
	return append(dst, ')')
}

// parser descends from the loosest operator to the tightest.
type parser struct {
	scanner
	depth int
}

func parse(source string) (*node, error) {
	if len(source) > MaxSource {
		return nil, &Error{Message: fmt.Sprintf("the expression is longer than %d bytes", MaxSource), Remedy: `move long sets of values into list("name")`}
	}
	p := parser{scanner: scanner{source: source}}
	n, err := p.expression()
	if p.skipSpace(); err == nil && p.rest() != "" {
		return nil, p.unexpected("an operator")
	}
	return n, err
}

func (p *parser) nested(next func() (*node, error)) (*node, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, p.fail(fmt.Sprintf("the expression is nested more than %d deep", maxDepth), "simplify it")
	}
	defer func() { p.depth-- }()
	return next()
}

func (p *parser) expression() (*node, error) { return p.nested(p.or) }
func (p *parser) or() (*node, error)         { return p.chain(p.and, "or", "||") }
func (p *parser) and() (*node, error)        { return p.chain(p.not, "and", "&&") }
func (p *parser) sum() (*node, error)        { return p.chain(p.product, "+", "-") }
func (p *parser) product() (*node, error)    { return p.chain(p.signed, "*", "/", "%") }

func (p *parser) operator(tokens ...string) string {
	switch token := p.token(tokens...); token {
	case "||":
		return "or"
	case "&&":
		return "and"
	case "=":
		return "=="
	case "<>":
		return "!="
	default:
		return token
	}
}

// chain reads operands joined from the left by operators of one rank.
func (p *parser) chain(operand func() (*node, error), operators ...string) (*node, error) {
	left, err := operand()
	for err == nil {
		name := p.operator(operators...)
		if name == "" {
			return left, nil
		}
		var right *node
		right, err = operand()
		left = apply(name, left, right)
	}
	return nil, err
}

func (p *parser) not() (*node, error) {
	if p.token("not", "!") == "" {
		return p.comparison()
	}
	operand, err := p.nested(p.not)
	return apply("not", operand), err
}

func (p *parser) comparator() string { return p.operator("==", "!=", "<>", "<=", ">=", "=", "<", ">") }

func (p *parser) comparison() (*node, error) {
	left, err := p.sum()
	if err != nil {
		return nil, err
	}
	switch p.token("in", "not") {
	case "in":
		return p.membership(left)
	case "not":
		if p.token("in") == "" {
			return nil, p.unexpected("in")
		}
		in, err := p.membership(left)
		return apply("not", in), err
	}
	name := p.comparator()
	if name == "" {
		return left, nil
	}
	right, err := p.sum()
	if err == nil && p.comparator() != "" {
		return nil, p.fail("comparisons cannot be chained", "join them with and, as in 1 < x and x < 5")
	}
	return apply(name, left, right), err
}

// membership reads what follows in.
func (p *parser) membership(item *node) (*node, error) {
	const remedy = `write x in (1, 2, 3) or x in list("name")`
	closer := ")"
	opener := p.token("(", "[", "list")
	switch {
	case opener == "[":
		closer = "]"
	case opener == "", opener == "list" && p.token("(") == "":
		return nil, p.fail("in needs values in brackets, or a list", remedy)
	}
	args, err := p.arguments(closer)
	switch {
	case err != nil:
		return nil, err
	case len(args) == 0:
		return nil, p.fail("there is nothing in the brackets after in", remedy)
	case opener != "list":
		return apply("in", slices.Insert(args, 0, item)...), nil
	case len(args) > 1 || args[0].value.Kind != Text:
		return nil, p.fail("list takes one name in quotes", remedy)
	}
	return apply("in list", item, args[0]), nil
}

func (p *parser) arguments(closer string) ([]*node, error) {
	if p.token(closer) != "" {
		return nil, nil
	}
	var args []*node
	for {
		arg, err := p.expression()
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
		switch p.token(",", closer) {
		case closer:
			return args, nil
		case "":
			return nil, p.unexpected("a comma or " + closer)
		}
	}
}

func (p *parser) signed() (*node, error) {
	sign := p.token("-", "+")
	if sign == "" {
		return p.operand()
	}
	n, err := p.nested(p.signed)
	switch {
	case err != nil || sign == "+":
		return n, err
	case n.value.Kind == Number && n.value.Text[0] != '-':
		n.value.Num, n.value.Text = -n.value.Num, slices.Insert(n.value.Text, 0, '-')
		return n, nil
	}
	return apply("negate", n), nil
}

func (p *parser) operand() (*node, error) {
	switch token := p.token("(", "true", "false"); token {
	case "(":
		n, err := p.expression()
		if err == nil && p.token(")") == "" {
			return nil, p.unexpected(")")
		}
		return n, err
	case "true", "false":
		return &node{value: truthOf(token == "true").value()}, nil
	}
	rest := p.rest()
	switch {
	case rest == "" || isKeyword(p.word()):
	case rest[0] == '"' || rest[0] == '\'':
		text, err := p.quoted()
		return &node{value: Value{Kind: Text, Text: []byte(text)}}, err
	case isDigit(rest[0]) || len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]):
		return p.number()
	case startsName(rest) || strings.IndexByte("`$[", rest[0]) >= 0:
		return p.fieldOrCall()
	}
	return nil, p.unexpected("a number, text or field")
}

func (p *parser) number() (*node, error) {
	rest := p.rest()
	n := len(rest) - len(strings.TrimLeft(rest, "0123456789.eE+-"))
	text := []byte(rest[:n])
	n = numberLength(text)
	f, ok := ParseNumber(text[:n])
	if !ok || nameLength(rest[n:]) > 0 || strings.HasPrefix(rest[n:], ".") {
		return nil, p.fail(excerpt(strings.Fields(rest)[0])+" is not a number",
			"write a number with no unit, text in quotes, or a field that starts with a digit in backticks")
	}
	p.at += n
	return &node{value: Value{Kind: Number, Num: f, Text: text[:n:n]}}, nil
}

func (p *parser) fieldOrCall() (*node, error) {
	name, quoted := p.word(), strings.HasPrefix(p.rest(), "`")
	path, err := p.path()
	if err != nil || name == "" || len(path) > 1 || p.token("(") == "" {
		return &node{form: field, path: path, quoted: quoted}, err
	}
	n := &node{form: call, name: strings.ToLower(name)}
	if n.name == "count" && p.token("*") != "" {
		if p.token(")") == "" {
			return nil, p.unexpected(")")
		}
		return n, nil
	}
	n.args, err = p.arguments(")")
	return n, err
}

// unexpected explains what comes next, with a remedy for habits from other languages.
func (p *parser) unexpected(wanted string) error {
	rest := p.rest()
	if rest == "" {
		return p.fail("the expression ends where "+wanted+" should come", "complete it")
	}
	remedy := "put text in quotes, and backticks round a field name that has spaces or signs"
	switch word := strings.ToLower(p.word()); {
	case word == "null" || word == "is":
		remedy = "test for a value with exists(x) or not exists(x)"
	case word == "like":
		remedy = "use contains, starts_with, ends_with or matches"
	case word == "between":
		remedy = "write x >= 1 and x <= 5"
	case rest[0] == ',':
		remedy = "write decimals with a point, as in 30.5, and join conditions with and"
	case rest[0] == '^' || rest[0] == '*':
		remedy = "write a power as pow(x, 2)"
	case rest[0] == '&' || rest[0] == '|':
		remedy = "write and or or between conditions, and bit(x, n) to test a bit"
	case rest[0] == '=' || rest[0] == '<' || rest[0] == '>':
		remedy = "the comparisons are ==, !=, <, <=, > and >="
	case rest[0] == '(' || rest[0] == ')':
		remedy = "check the brackets"
	case strings.HasPrefix(rest, "“") || strings.HasPrefix(rest, "‘"):
		remedy = `use straight quotes, ' or "`
	}
	return p.fail(fmt.Sprintf("found %q where %s should come", excerpt(rest), wanted), remedy)
}
