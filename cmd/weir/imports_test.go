package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// goCommand runs the go tool as for a release build, and returns its lines.
func goCommand(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v", strings.Join(args, " "), err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// eachImport calls f for every import in the module's code, tests aside.
func eachImport(t *testing.T, f func(importer, imported string)) {
	t.Helper()
	for _, line := range goCommand(t, "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "weir/...") {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			f(paths[0], imported)
		}
	}
}

// inTree reports whether a package is one of the roots, or below one.
func inTree(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", root+"/") })
}

func TestImportsRunOneWay(t *testing.T) {
	layers := []string{"weir/engine", "weir/ingest", "weir/store", "weir/webui", "weir/cmd"}
	layerOf := func(path string) int {
		return slices.IndexFunc(layers, func(layer string) bool { return inTree(path, layer) })
	}
	eachImport(t, func(importer, imported string) {
		if layerOf(importer) < 0 {
			t.Errorf("%s is in none of the layers %v", importer, layers)
		}
		if layerOf(imported) > layerOf(importer) {
			t.Errorf("%s imports %s, from a later layer", importer, imported)
		}
	})
}

func TestEngineImportsNoIO(t *testing.T) {
	eachImport(t, func(importer, imported string) {
		if inTree(importer, "weir/engine") && imported != "net/netip" && inTree(imported, "os", "net", "log", "syscall", "database") {
			t.Errorf("%s imports %s, but the engine does no I/O", importer, imported)
		}
	})
}

// A template, once executed, looks methods up by name, so the linker must keep
// them all: some 3 MB. cobra imports text/template but runs none unless told to.
func TestNoPackageImportsTemplates(t *testing.T) {
	eachImport(t, func(importer, imported string) {
		if inTree(imported, "text/template", "html/template") {
			t.Errorf("%s imports %s, which bloats the binary", importer, imported)
		}
	})
}

func TestBinaryLinksNoHeavyOrTestPackage(t *testing.T) {
	banned := []string{
		"html/template", "net/http/pprof", "golang.org/x/net/idna", "google.golang.org/protobuf/reflect",
		"testing", "weir/ingest/servertest", "github.com/twmb/franz-go/pkg/kfake", "github.com/chromedp",
	}
	for _, path := range goCommand(t, "list", "-deps", "weir/cmd/weir") {
		if inTree(path, banned...) {
			t.Errorf("weir links %s", path)
		}
	}
}

// modernc.org/sqlite is generated against one release of libc, and may corrupt memory with another.
func TestLibcIsTheOneSQLiteWasMadeFor(t *testing.T) {
	selected := goCommand(t, "list", "-f", "{{.Module.Path}} {{.Module.Version}}", "modernc.org/libc")[0]
	goMod, err := os.ReadFile(goCommand(t, "list", "-f", "{{.Module.GoMod}}", "modernc.org/sqlite")[0])
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(goMod), selected+"\n") {
		t.Errorf("go.mod selects %s; take the version from the go.mod of modernc.org/sqlite:\n%s", selected, goMod)
	}
}
