package config_test

import (
	"encoding"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"weir/cmd/weir/internal/config"
	"weir/engine/expr"
	"weir/engine/rule"
	"weir/engine/strict"
)

const root = "../../../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func schema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	s, err := jsonschema.NewCompiler().Compile(filepath.Join(root, "docs/schemas", name+".schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// objectSchema follows references, lists and maps to the schema that has properties.
func objectSchema(s *jsonschema.Schema) *jsonschema.Schema {
	values, _ := s.AdditionalProperties.(*jsonschema.Schema)
	switch {
	case s.Properties != nil:
		return s
	case s.Ref != nil:
		return objectSchema(s.Ref)
	case values != nil:
		return objectSchema(values)
	case len(s.AnyOf) > 0:
		return objectSchema(s.AnyOf[len(s.AnyOf)-1])
	}
	return s
}

// compareFields checks that a schema has exactly the fields of a type, all the way down, and that pages name each.
func compareFields(t *testing.T, typ reflect.Type, s *jsonschema.Schema, pages string) {
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, typ.Kind()) {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct || reflect.PointerTo(typ).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return
	}
	properties := maps.Clone(objectSchema(s).Properties)
	for _, f := range strict.Fields(typ) {
		if !strings.Contains(pages, "`"+f.Name+"`") {
			t.Errorf("the manual does not describe %s of %s", f.Name, typ)
		}
		if properties[f.Name] == nil {
			t.Errorf("the schema lacks %s of %s", f.Name, typ)
			continue
		}
		compareFields(t, f.Type, properties[f.Name], pages)
		delete(properties, f.Name)
	}
	for name := range properties {
		t.Errorf("the schema has %s, which %s lacks", name, typ)
	}
}

func TestSchemasAndManualHaveEveryFieldAndFunction(t *testing.T) {
	rules := read(t, root+"/docs/rules.md")
	compareFields(t, reflect.TypeFor[rule.File](), schema(t, "rules"), rules+read(t, root+"/docs/patterns.md"))
	compareFields(t, reflect.TypeFor[config.Config](), schema(t, "config"), read(t, root+"/docs/configuration.md"))
	for _, name := range expr.Functions() {
		if !regexp.MustCompile("`" + name + "[`(]").MatchString(rules) {
			t.Errorf("the manual does not describe %s()", name)
		}
	}
}

// examples returns the YAML blocks of the manual, and the configuration that is shipped, by file.
func examples(t *testing.T) map[string][]string {
	found := map[string][]string{"weir.yaml": {read(t, root+"/firmware-notes/weir.yaml")}}
	block := regexp.MustCompile("(?ms)^ *```yaml\n(.*?)^ *```")
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "firmware-notes/*.md"} {
		pages, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil {
			t.Fatal(err)
		}
		for _, page := range pages {
			for _, match := range block.FindAllStringSubmatch(read(t, page), -1) {
				found[page] = append(found[page], match[1])
			}
		}
	}
	return found
}

func TestEveryExampleIsValid(t *testing.T) {
	rulesSchema, configSchema := schema(t, "rules"), schema(t, "config")
	checked := 0
	for page, blocks := range examples(t) {
		for _, source := range blocks {
			var tree any
			if err := yaml.Unmarshal([]byte(source), &tree); err != nil {
				t.Errorf("%s: %v", page, err)
			}
			top, _ := tree.(map[string]any)
			var err error
			var s *jsonschema.Schema
			switch {
			case describes(rulesSchema, top):
				s = rulesSchema
				_, err = rule.ParseFile(page, []byte(source))
			case describes(configSchema, top):
				s = configSchema
				_, err = config.Parse(page, []byte(source), func(string) (string, bool) { return "example", true })
			default:
				continue
			}
			if checked++; err == nil {
				err = s.Validate(tree)
			}
			if err != nil {
				t.Errorf("%s: %v\n%s", page, err, source)
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d examples were found", checked)
	}
}

func describes(s *jsonschema.Schema, top map[string]any) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(top)), func(name string) bool { return s.Properties[name] != nil })
}
