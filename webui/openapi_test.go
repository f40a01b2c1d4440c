package webui

import (
	"cmp"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"weir/ingest/servertest"
)

type object = map[string]any

// at walks down nested objects, to nil if a step is missing.
func at(o object, path ...string) object {
	for _, name := range path {
		o, _ = o[name].(object)
	}
	return o
}

// closeObjects makes a field that the file does not name an error. The file itself leaves clients room for new ones.
func closeObjects(o object) {
	if o["properties"] != nil {
		o["additionalProperties"] = false
	}
	for name := range o {
		if inner := at(o, name); inner != nil {
			closeObjects(inner)
		}
	}
}

type spec struct {
	operations map[string]object // by pattern of http.ServeMux
	mux        *http.ServeMux
	document   object
}

var loadSpec = sync.OnceValues(func() (spec, error) {
	s := spec{operations: map[string]object{}, mux: http.NewServeMux()}
	text, err := os.ReadFile("../docs/schemas/openapi.yaml")
	if err := cmp.Or(err, yaml.Unmarshal(text, &s.document)); err != nil {
		return s, err
	}
	closeObjects(s.document)
	for path := range at(s.document, "paths") {
		for method := range at(s.document, "paths", path) {
			if operation := at(s.document, "paths", path, method); operation != nil {
				pattern := strings.ToUpper(method) + " " + path
				s.operations[pattern] = operation
				s.mux.Handle(pattern, http.NotFoundHandler())
			}
		}
	}
	return s, nil
})

func checkAgainstSpec(t testing.TB, request *http.Request, a answer) {
	t.Helper()
	s, err := loadSpec()
	servertest.Must(t, err)
	_, pattern := s.mux.Handler(request)
	if pattern == "" {
		return
	}
	response := at(s.operations[pattern], "responses", strconv.Itoa(a.status))
	if a.status >= http.StatusBadRequest {
		response = at(s.document, "components", "responses", "Refused")
	} else {
		checkParameters(t, request, s.operations[pattern])
	}
	mediaType, _, _ := strings.Cut(a.header.Get("Content-Type"), ";")
	if response == nil || a.body != "" && at(response, "content", mediaType) == nil {
		t.Fatalf("%s: the OpenAPI file has no answer %d in %s", pattern, a.status, mediaType)
	}
	for name := range at(response, "headers") {
		if a.header.Get(name) == "" {
			t.Errorf("%s: no header %s", pattern, name)
		}
	}
	if schema := at(response, "content", mediaType, "schema"); schema != nil {
		if err := validate(object{"allOf": []any{schema}, "components": s.document["components"]}, a.body); err != nil {
			t.Errorf("%s does not match the OpenAPI file: %v\n%s", pattern, err, a.body)
		}
	}
}

func checkParameters(t testing.TB, request *http.Request, operation object) {
	t.Helper()
	parameters, _ := operation["parameters"].([]any)
	for name := range request.URL.Query() {
		if !slices.ContainsFunc(parameters, func(p any) bool { return p.(object)["name"] == name }) {
			t.Errorf("%s: the OpenAPI file has no parameter %s", request.URL.Path, name)
		}
	}
}

func validate(schema object, body string) error {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("answer.json", schema); err != nil {
		return err
	}
	compiled, err := compiler.Compile("answer.json")
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

func TestTheOpenAPIFileHasEveryRouteAndSaysWhichAreOpen(t *testing.T) {
	s, err := loadSpec()
	servertest.Must(t, err)
	var open, guarded []string
	for _, pattern := range slices.Sorted(maps.Keys(s.operations)) {
		if s.operations[pattern]["security"] != nil {
			open = append(open, pattern)
		} else {
			guarded = append(guarded, pattern)
		}
	}
	server := new(Server)
	if want := slices.Sorted(maps.Keys(server.openRoutes())); !slices.Equal(open, want) {
		t.Errorf("open routes in the file: %q, in the code: %q", open, want)
	}
	if want := slices.Sorted(maps.Keys(server.guardedRoutes())); !slices.Equal(guarded, want) {
		t.Errorf("guarded routes in the file: %q, in the code: %q", guarded, want)
	}
}
