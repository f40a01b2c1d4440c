package strict

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFile is the size in bytes of the largest file that Parse reads.
const MaxFile = 32 << 20

// maxErrors is how many mistakes are listed; past that, the file is most likely of another kind.
const maxErrors = 100

// Document is a parsed file, which remembers where everything in it was written.
type Document struct {
	// Getenv, if set, gives the value of each ${NAME} in a scalar.
	Getenv func(name string) (string, bool)

	file    string
	lines   []string
	root    *yaml.Node
	budget  int                 // nodes left to visit, so that aliases cannot multiply the work
	failed  map[*yaml.Node]bool // values that already have an error, which would only lead to more
	secrets []string            // pairs of a value from the environment and its ${NAME}
	errs    Errors
}

// Parse reads one YAML or JSON document. file names it in errors, which are Errors.
func Parse(file string, data []byte) (*Document, error) {
	if len(data) > MaxFile {
		return nil, Errors{{File: file, Message: "the file is larger than " + Size(MaxFile).String(), Remedy: "split it"}}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Errors{{File: file, Message: err.Error(), Remedy: "save the file as UTF-8"}}
	}
	d := &Document{file: file, budget: 1_000_000 + 2*len(data), failed: map[*yaml.Node]bool{}}
	lines := strings.Split(lineEnds.Replace(string(data)), "\n")
	if i := slices.IndexFunc(lines, func(s string) bool { return !utf8.ValidString(s) || strings.Contains(s, "\x00") }); i >= 0 {
		return nil, Errors{{File: file, Line: i + 1, Message: "this is not UTF-8 text", Remedy: "save the file as UTF-8"}}
	}
	if json.Valid(data) { // YAML readers refuse some of JSON, such as surrogate pairs
		d.root = jsonTree(data)
		return d, nil
	}
	d.lines = lines
	if err := d.parseYAML(data); err != nil {
		return nil, err
	}
	return d, nil
}

// lineEnds are all that YAML counts as such.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

func (d *Document) parseYAML(data []byte) error {
	d.root = &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Line: 1}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return Errors{d.explainSyntax(err)}
		case isNull(document.Content[0]):
		case !isNull(d.root):
			return Errors{{File: d.file, Line: document.Line, Message: "a second document begins here", Remedy: "remove the --- and join the two, or use two files"}}
		default:
			d.root = document.Content[0]
		}
	}
}

// IsList reports whether the whole document is a list.
func (d *Document) IsList() bool { return d.root.Kind == yaml.SequenceNode }

// Has reports whether the document has this name at its top.
func (d *Document) Has(name string) bool { return d.below(spot{node: d.root}, name).node != d.root }

// Decode fills the struct that target points to, and validates it. Fields that the document
// leaves out keep their values. The error is Errors.
func (d *Document) Decode(target any) error {
	d.errs = nil
	if isNull(d.root) {
		d.root.Kind, d.root.Tag = yaml.MappingNode, ""
	}
	d.decode(d.root, reflect.ValueOf(target).Elem(), "")
	if d.budget < 0 {
		return Errors{{File: d.file, Message: "aliases repeat far more than the file holds, or refer to themselves", Remedy: "write the values out"}}
	}
	return d.result()
}

// Place turns err, made with At and errors.Join, into Errors with the lines of this document.
// A nil Document gives no lines, and a nil err gives nil.
func (d *Document) Place(err error) error {
	if d == nil {
		d = &Document{root: &yaml.Node{}}
	}
	d.errs = nil
	d.place(err, spot{node: d.root, line: d.root})
	return d.result()
}

// Collect turns err, made with At and errors.Join, into Errors, where there is no document.
func Collect(err error) error { return (*Document)(nil).Place(err) }

func (d *Document) result() error {
	if len(d.errs) == 0 {
		return nil
	}
	slices.SortStableFunc(d.errs, func(a, b Error) int { return cmp.Compare(a.Line, b.Line) })
	if len(d.errs) > maxErrors {
		return append(d.errs[:maxErrors], Error{File: d.file, Message: fmt.Sprintf("there are more than %d mistakes", maxErrors), Remedy: "mend these to see the rest"})
	}
	return d.errs
}

// spot is a place in the document.
type spot struct {
	node  *yaml.Node // the value there
	line  *yaml.Node // its key, if it has one
	label string     // its path, for people
}

func (d *Document) place(err error, at spot) {
	if d.failed[at.node] || len(d.errs) > maxErrors {
		return
	}
	switch err := err.(type) { //nolint:errorlint // This walks the tree of errors itself.
	case nil:
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			d.place(each, at)
		}
	case *placedError:
		for _, name := range err.path {
			if at = d.below(at, name); d.failed[at.node] {
				return
			}
		}
		d.place(err.err, at)
	case Errors:
		for _, each := range err {
			d.place(each, at)
		}
	case Error:
		d.add(at.line, at.label, err)
	default:
		// A plain error that opens with the name of a field is about that field.
		name, _, _ := strings.Cut(err.Error(), " ")
		if field := d.below(at, strings.TrimSuffix(name, ":")); !d.failed[field.node] {
			d.add(field.line, at.label, err)
		}
	}
}

// below goes down to a key or index. If that was not written, only the label moves.
func (d *Document) below(at spot, name string) spot {
	switch n := resolve(at.node); n.Kind {
	case yaml.MappingNode:
		for i := 0; i < len(n.Content); i += 2 {
			if n.Content[i].Value == name {
				return spot{node: n.Content[i+1], line: n.Content[i], label: fieldLabel(at.label, name)}
			}
		}
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(n.Content) {
			return spot{node: n.Content[i], line: n.Content[i], label: itemLabel(at.label, n.Content[i], i)}
		}
	default:
	}
	if name == "0" { // a lone item that stands for a list
		return at
	}
	return spot{node: at.node, line: at.line, label: fieldLabel(at.label, name)}
}

func fieldLabel(label, name string) string {
	return strings.TrimPrefix(label+"."+fmt.Sprintf("%.48s", name), ".")
}

// itemLabel calls an item by its id or name. Others are found by their line.
func itemLabel(label string, item *yaml.Node, i int) string {
	if item = resolve(item); item.Kind != yaml.MappingNode {
		return label
	}
	for _, key := range []string{"id", "name"} {
		for j := 0; j < len(item.Content); j += 2 {
			if name := item.Content[j+1].Value; item.Content[j].Value == key && name != "" {
				return fmt.Sprintf("%s[%.48s]", label, name)
			}
		}
	}
	return fmt.Sprintf("%s[%d]", label, i)
}

func (d *Document) add(at *yaml.Node, label string, err error) {
	if len(d.errs) > maxErrors {
		return
	}
	var e Error
	if !errors.As(err, &e) || e.Error() != err.Error() {
		e.Message, e.Remedy, _ = strings.Cut(err.Error(), "; ")
	}
	hide := strings.NewReplacer(d.secrets...)
	e.Message, e.Remedy = hide.Replace(e.Message), hide.Replace(e.Remedy)
	if label != "" {
		e.Message = label + ": " + e.Message
	}
	e.File, e.Line, e.Column = d.file, at.Line, at.Column
	if !slices.Contains(d.errs, e) {
		d.errs = append(d.errs, e)
	}
}
