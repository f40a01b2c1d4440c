package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"weir/ingest/servertest"
)

const repository = "../.."

func readPage(t testing.TB, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(repository, name))
	servertest.Must(t, err)
	return string(page)
}

// A reader follows the manual in an empty folder: saves the files that it says to save,
// runs its commands, and looks for the text that it shows in their output.
type reader struct {
	*site
	dir       string
	addresses *strings.Replacer
	database  *servertest.Database
	printed   string
}

func (r *reader) follow(page string) {
	r.t.Helper()
	timeTaken := regexp.MustCompile(` in \d+ms\.`)
	block := regexp.MustCompile("(?s)(?:ave this as `([^`]+)`:\n\n)?```([a-z]+)\n(.*?)```")
	for _, found := range block.FindAllStringSubmatch(r.addresses.Replace(readPage(r.t, page)), -1) {
		switch file, language, text := found[1], found[2], found[3]; {
		case file != "":
			servertest.Must(r.t, os.WriteFile(filepath.Join(r.dir, file), []byte(text), 0o600))
		case text == "weir run\n":
			r.Start()
		case language == "sh":
			r.shell(text)
		case language == "sql":
			r.database.Exec(text)
		case language == "text" && (page == "docs/tutorial.md" || page == "docs/replay.md"):
			for line := range strings.Lines(timeTaken.ReplaceAllString(text, "")) {
				if !strings.Contains(r.printed, strings.TrimSpace(line)) {
					r.t.Errorf("%s shows %q, but the commands printed:\n%s", page, line, r.printed)
				}
			}
		}
	}
}

func (r *reader) shell(script string) {
	r.t.Helper()
	prelude := fmt.Sprintf("if [ -e weir.yaml ]; then export WEIR_CONFIG=weir.yaml; fi\nweir() { %q \"$@\"; }\ncurl() { command curl --fail-with-body --silent \"$@\"; }\n", os.Args[0])
	cmd := exec.CommandContext(r.t.Context(), "sh", "-ec", prelude+script)
	cmd.Dir, cmd.Env = r.dir, weirCommand().Env
	out, err := cmd.CombinedOutput()
	if r.printed = string(out); err != nil {
		r.t.Fatalf("%s%v\n%s", script, err, out)
	}
}

func TestTheManualsCommandsWorkAsWritten(t *testing.T) {
	for _, program := range []string{"kcat", "mosquitto_pub", "curl"} {
		servertest.Need(t, program)
	}
	broker, kafka := servertest.StartMosquitto(t), startUpstream(t)
	r := &reader{site: newSite(t, "", ""), dir: t.TempDir()}
	_, port, _ := strings.Cut(broker.Addr, ":")
	r.addresses = strings.NewReplacer("127.0.0.1:8080", r.Web, "127.0.0.1:9092", kafka.Addr, "1883", port)
	r.Config = "weir.yaml"
	r.Command = func(args ...string) *exec.Cmd {
		cmd := weirCommand(args...)
		cmd.Dir = r.dir
		return cmd
	}
	for _, page := range []string{"tutorial", "operating", "api", "settings"} {
		r.follow("docs/" + page + ".md")
	}
	operating := readPage(t, "docs/operating.md")
	for _, family := range regexp.MustCompile(`# TYPE (weir_\w+)`).FindAllStringSubmatch(r.Call(http.MethodGet, "/metrics", ""), -1) {
		if !strings.Contains(operating, "`"+family[1]+"`") {
			t.Errorf("docs/operating.md does not list the metric %s", family[1])
		}
	}
}

func TestTheReplayPagesCommandsWorkAsWritten(t *testing.T) {
	servertest.Need(t, "mosquitto_sub")
	_, port, _ := strings.Cut(servertest.StartMosquitto(t).Addr, ":")
	sensor := exec.Command(servertest.Need(t, "mosquitto_pub"), "-h", "127.0.0.1", "-p", port, "-t", "sensors/oven",
		"-m", `{"temperature": 95}`, "--repeat", "30000", "--repeat-delay", "0.01")
	servertest.Must(t, sensor.Start())
	defer func() { _, _ = sensor.Process.Kill(), sensor.Wait() }() // both only report how it ended
	r := &reader{site: newSite(t, "", ""), dir: t.TempDir(), addresses: strings.NewReplacer("1883", port)}
	r.follow("docs/replay.md")
	if !strings.Contains(r.printed, `"status":"firing"`) {
		t.Errorf("the capture raised no alert:\n%s", r.printed)
	}
}

func TestTheCentralPagesCommandsWorkAsWritten(t *testing.T) {
	db := servertest.StartMySQL(t).Database(t)
	r := &reader{site: newSite(t, "", ""), dir: t.TempDir(), database: db}
	r.addresses = strings.NewReplacer("admin@tcp(db.example.com:3306)/alerting", db.DSN)
	r.follow("docs/central.md")
	var rules string
	servertest.Must(t, db.DB.QueryRowContext(t.Context(),
		"SELECT GROUP_CONCAT(rule_id, ' on ', gateways ORDER BY rule_id) FROM weir_rules").Scan(&rules))
	if want := "overheat on *,thaw on cold-*"; rules != want {
		t.Errorf("the server has %q, want %q", rules, want)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation := regexp.MustCompile(`[^\w -]`)
	pages, err := fs.Glob(os.DirFS(repository), "*/*.md")
	servertest.Must(t, err)
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		for _, found := range link.FindAllStringSubmatch(readPage(t, page), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), found[1]), found[2]
			if found[1] == "" {
				target = page
			}
			_, err := os.Stat(filepath.Join(repository, target))
			reached := err == nil && anchor == ""
			if err == nil && anchor != "" {
				for _, title := range heading.FindAllStringSubmatch(readPage(t, target), -1) {
					reached = reached || strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
				}
			}
			if !reached {
				t.Errorf("%s: the link %s leads nowhere", page, found[0][1:])
			}
		}
	}
}

func TestEveryTestThatTheGuaranteesNameExists(t *testing.T) {
	var sources strings.Builder
	servertest.Must(t, fs.WalkDir(os.DirFS(repository), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			sources.WriteString(readPage(t, path))
		}
		return err
	}))
	for _, name := range regexp.MustCompile(`Test[A-Z]\w+`).FindAllString(readPage(t, "docs/guarantees.md"), -1) {
		if !strings.Contains(sources.String(), "func "+name+"(") {
			t.Errorf("there is no %s", name)
		}
	}
}
