package strict

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// TextOrList is a type that means one thing written as text and another written as a list.
type TextOrList interface {
	encoding.TextUnmarshaler
	// Items returns the slice that a list fills.
	Items() *[]string
}

// Field is a name that a struct takes.
type Field struct {
	Name  string
	Type  reflect.Type
	index []int
	rest  bool // tagged ",rest": this map of numbers also takes names that no field has
}

// Fields lists the fields of a struct type, with those of its inline structs.
func Fields(t reflect.Type) []Field {
	var fields []Field
	for f := range t.Fields() {
		switch name, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); {
		case option == "inline":
			for _, inner := range Fields(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
		case name != "" && name != "-":
			fields = append(fields, Field{Name: name, Type: f.Type, index: f.Index, rest: option == "rest"})
		}
	}
	return fields
}

func (d *Document) fail(n *yaml.Node, label string, err error) {
	d.failed[n] = true
	d.add(n, label, err)
}

// decode fills v. A pointer whose value is wrong still ends up set, so that
// validation knows the field was written and finds no fault that follows from its absence.
func (d *Document) decode(written *yaml.Node, v reflect.Value, label string) {
	if d.budget--; d.budget < 0 || len(d.errs) > maxErrors {
		return
	}
	n := resolve(written)
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if either, ok := v.Addr().Interface().(TextOrList); ok && n.Kind == yaml.SequenceNode {
		v = reflect.ValueOf(either.Items()).Elem()
	}
	var err error
	switch {
	case d.losesText(n):
		err = Mistake("YAML drops a ! at the start of a value", "put quotes round the value")
	case isScalar(v.Type()):
		err = d.scalar(n, v)
	case v.Kind() == reflect.Slice:
		d.list(written, v, label)
	case n.Kind == yaml.SequenceNode:
		err = Mistake("this is a list, where names with values should be", "write name: value on each line, with no dash")
	case n.Kind == yaml.ScalarNode && !isNull(n):
		err = Mistake("this is plain text, where names with values should be", fieldsRemedy(v.Type()))
	case v.Kind() == reflect.Map:
		d.mapping(n, v, label)
	default:
		d.structure(n, v, label)
	}
	if err != nil {
		d.fail(written, label, err)
	}
}

func isScalar(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) ||
		!slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice}, t.Kind())
}

func fieldsRemedy(t reflect.Type) string {
	const remedy = "write name: value, with a space after the colon"
	if t.Kind() != reflect.Struct {
		return remedy
	}
	return remedy + "; the names are " + strings.Join(names(Fields(t)), ", ")
}

func names(fields []Field) []string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = f.Name
	}
	return list
}

func (d *Document) list(written *yaml.Node, v reflect.Value, label string) {
	items := resolve(written).Content
	if n := resolve(written); n.Kind != yaml.SequenceNode && !isNull(n) {
		items = []*yaml.Node{written}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, v.Index(i), itemLabel(label, item, i))
	}
}

func (d *Document) mapping(n *yaml.Node, v reflect.Value, label string) {
	for _, e := range d.entries(n, label) {
		if isBlank(e.value) && v.Type().Elem().Kind() != reflect.Slice {
			d.fail(e.value, label, Mistake("a name here has no value", strayRemedy(n, e)))
			continue
		}
		d.mapEntry(e, v, label)
	}
}

func (d *Document) mapEntry(e entry, v reflect.Value, label string) {
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	item := reflect.New(v.Type().Elem()).Elem()
	d.decode(e.value, item, fieldLabel(label, e.key.Value))
	v.SetMapIndex(reflect.ValueOf(e.key.Value).Convert(v.Type().Key()), item)
}

func (d *Document) structure(n *yaml.Node, v reflect.Value, label string) {
	fields, entries := Fields(v.Type()), d.entries(n, label)
	for _, e := range entries {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == e.key.Value })
		if i < 0 {
			d.unknown(n, e, v, label)
			continue
		}
		d.field(e, v.FieldByIndex(fields[i].index), label)
	}
	if validator, ok := v.Addr().Interface().(interface{ Validate() error }); ok && d.budget >= 0 && len(d.errs) <= maxErrors {
		d.place(validator.Validate(), spot{node: n, line: n, label: label})
	}
}

func (d *Document) field(e entry, v reflect.Value, label string) {
	label = fieldLabel(label, e.key.Value)
	switch value := resolve(e.value); {
	case isBlank(value) && v.Kind() == reflect.Slice && isScalar(v.Type().Elem()):
		d.fail(e.value, label, errNoValue)
	case isBlank(value) || !isNull(value):
		d.decode(e.value, v, label)
	}
}

// unknown handles a name that no field has.
func (d *Document) unknown(parent *yaml.Node, e entry, v reflect.Value, label string) {
	fields := Fields(v.Type())
	if rest := slices.IndexFunc(fields, func(f Field) bool { return f.rest }); rest >= 0 {
		if _, err := ParseNumber(resolve(e.value).Value); err == nil {
			d.mapEntry(e, v.FieldByIndex(fields[rest].index), label)
			return
		}
	}
	near := Nearest(e.key.Value, names(fields))
	if isBlank(e.value) && parent.Style&yaml.FlowStyle != 0 {
		// The name is not shown: it may be the tail of a password.
		d.add(e.key, label, Mistake("a name here has no value", strayRemedy(parent, e)))
		return
	}
	d.add(e.key, label, Mistake("unknown field "+quote(e.key.Value), Suggest(e.key.Value, names(fields))))
	if i := slices.Index(names(fields), near); i >= 0 && d.below(spot{node: parent}, near).node == parent {
		// Go on as if the name were right, so that the rest is judged as its author meant it.
		known := len(d.errs)
		e.key.Value = near
		d.field(e, v.FieldByIndex(fields[i].index), label)
		d.errs, d.failed[e.value] = d.errs[:known], true
	}
}

func strayRemedy(parent *yaml.Node, e entry) string {
	switch {
	case strings.Contains(e.key.Value, ":"):
		return "put a space after the colon"
	case parent.Style&yaml.FlowStyle != 0:
		return "a comma ends an entry inside { }, so put quotes round text that has one, and write decimals with a point"
	}
	return "give it one, or remove it"
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own entries, then those that it merges in with << and does not replace.
func (d *Document) entries(n *yaml.Node, label string) []entry {
	var entries []entry
	seen := map[string]bool{}
	for queue := []*yaml.Node{n}; len(queue) > 0 && d.budget >= 0; queue = queue[1:] {
		m := resolve(queue[0])
		d.budget -= 1 + len(m.Content)
		if m.Kind == yaml.SequenceNode {
			queue = append(queue, m.Content...)
			continue
		}
		if m.Kind == yaml.ScalarNode && m != n {
			d.add(m, label, Mistake("<< can only merge names with values", "write <<: *anchor"))
		}
		lines := map[string]int{}
		for i := 0; i < len(m.Content); i += 2 {
			key, value := resolve(m.Content[i]), m.Content[i+1]
			switch first, repeated := lines[key.Value]; {
			case key.Tag == "!!merge":
				queue = append(queue, value)
			case key.Kind != yaml.ScalarNode:
				d.add(key, label, Mistake("a name must be plain text", `put quotes round it; a key of several fields is written "a,b"`))
			case repeated:
				d.add(key, label, Mistake(fmt.Sprintf("%s is already set on line %d", quote(key.Value), first), "remove one, or begin a new item with a dash"))
			case !seen[key.Value]:
				entries = append(entries, entry{key, value})
			}
			lines[key.Value], seen[key.Value] = key.Line, true
		}
	}
	return entries
}

var errNoValue = Mistake("there is no value", "give it one, or remove it; a value that begins with # needs quotes")

func (d *Document) scalar(n *yaml.Node, v reflect.Value) error {
	switch {
	case n.Kind == yaml.MappingNode:
		return Mistake("this has names with values, where one value should be", "put quotes round text that has {braces} or a colon and a space")
	case n.Kind == yaml.SequenceNode:
		return Mistake("this is a list, where one value should be", "write one value, in quotes if it begins with [")
	case isNull(n):
		return errNoValue
	}
	text, err := d.expand(n.Value)
	if err != nil {
		return err
	}
	err = setScalar(v, text)
	if mistake := (Error{}); text != n.Value && errors.As(err, &mistake) {
		return Mistake("the value of "+quote(n.Value)+" does not fit here", mistake.Remedy)
	}
	return err
}

func setScalar(v reflect.Value, text string) (err error) {
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		*target, err = ParseDuration(text)
		return err
	case *bool:
		*target, err = ParseBool(text)
		return err
	case *float64:
		*target, err = ParseNumber(text)
		return err
	}
	if v.Kind() == reflect.String {
		v.SetString(text)
		return nil
	}
	return setInteger(v, text)
}

func setInteger(v reflect.Value, text string) error {
	f, err := ParseNumber(text)
	switch {
	case err != nil:
		return err
	case f != math.Trunc(f):
		return Mistake(quote(text)+" is not a whole number", "write it with no fraction")
	case math.Abs(f) > 1<<53 || v.OverflowInt(int64(f)):
		return Mistake(quote(text)+" is too large", "write a smaller number")
	}
	v.SetInt(int64(f))
	return nil
}
