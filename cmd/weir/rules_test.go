package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/ingest/servertest"
)

const tweakableRules = `
rules:
  - {id: overheat, key: [sensorId], window: 5m, value: avg(temperature), above: 30}
  - {id: door, key: [ip], where: 'ip in list("blocked")', value: open, above: 0}
lists:
  blocked: [192.0.2.7, "007"]
`

// expectCommand runs a command line in this process, with tweakableRules as its input. Its output,
// with each run of spaces made one, must hold the given words.
func (s *site) expectCommand(line string, status int, words ...string) string {
	s.t.Helper()
	var out strings.Builder
	root := rootCommand()
	root.SetArgs(append(strings.Fields(line), "--config", s.Config))
	root.SetIn(strings.NewReader(tweakableRules))
	root.SetOut(&out)
	root.SetErr(&out)
	if got := execute(s.t.Context(), root); got != status {
		s.t.Fatalf("weir %s: exit status %d, want %d\n%s", line, got, status, &out)
	}
	for _, want := range words {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
			s.t.Fatalf("weir %s: want %q in\n%s", line, want, &out)
		}
	}
	return out.String()
}

func TestRulesCommandsSayWhatTheyChanged(t *testing.T) {
	s := newSite(t, "", "")
	s.expectCommand("rules list", 0, "there are no rules")
	s.expectCommand("rules apply -", 0, "list blocked added: 2 entries", "rule overheat added")
	s.expectCommand("rules apply -", 0, "nothing changed")
	s.expectCommand("rules set overheat above=40 window=420s", 0, "above set, 30 -> 40", "window set, 5m -> 7m")
	s.expectCommand("rules set overheat above=-15 --key freezer-1 --for 2h", 0, `key "freezer-1": above set, 40 -> -15 (for 2h)`)
	s.expectCommand("rules list", 0, "overheat window local - above 40 local, in place of 30", "freezer-1 above -15 local, in place of 40, until 20", "blocked local 2")
	s.expectCommand("rules revert overheat above", 0, "above reverted, 40 -> 30")

	var listing struct {
		Rules []struct {
			Settings []struct{ Key, Name, Value, Origin string }
		}
	}
	servertest.Must(t, json.Unmarshal([]byte(s.expectCommand("rules list --json", 0)), &listing))
	if settings := fmt.Sprint(listing.Rules[1].Settings); !strings.Contains(settings, "{ window 7m local} {freezer-1 above -15 local}") {
		t.Errorf("settings = %s", settings)
	}

	s.expectCommand("rules revert overheat", 0, "window reverted, 7m -> 5m", "above reverted, -15 -> 30")
	s.expectCommand("rules history overheat", 0, "(command line) rule overheat: above set, 30 -> 40")
	s.expectCommand("rules delete door", 0, "rule door deleted")
	s.expectCommand("rules delete --list blocked", 0, "list blocked deleted")
}

func TestRulesCommandsRefuseMistakes(t *testing.T) {
	s := newSite(t, "", "")
	s.expectCommand("rules apply -", 0)
	before := s.expectCommand("rules list --json", 0)
	bad := filepath.Join(t.TempDir(), "bad.yaml")
	servertest.Must(t, os.WriteFile(bad, []byte(strings.Replace(tweakableRules, `"blocked"`, `"blokced"`, 1)), 0o600))
	for line, words := range map[string]string{
		"rules apply " + bad:                  "bad.yaml:4",
		"rules apply absent.yaml":             "absent.yaml",
		"rules set overhaet above=1":          "did you mean overheat",
		"rules set overheat above=1 window=5": "no unit",
		"rules set overheat abve=1":           "did you mean above",
		"rules set overheat above 1":          "SETTING=VALUE",
		"rules set overheat above=1 above=2":  "twice",
		"rules set overheat above=1 --for 0":  "more than 0s",
		"rules set overheat above=1 --key=":   "name a key",
		"rules set overheat above=NaN":        "NaN",
		"rules set overheat below=50":         "every value",
		"rules delete --list blocked":         "rule door uses",
		"central init":                        "no central database",
	} {
		s.expectCommand(line, exitUsage, words)
	}
	if after := s.expectCommand("rules list --json", 0); after != before {
		t.Errorf("the rules changed to\n%s", after)
	}
}

func TestRulesExportCarriesOverToAnotherGateway(t *testing.T) {
	from, to := newSite(t, "", ""), newSite(t, "", "")
	from.expectCommand("rules apply -", 0)
	exported := from.expectCommand("rules export", 0)
	from.expectCommand("rules set overheat above=40", 0)
	file := filepath.Join(t.TempDir(), "rules.yaml")
	servertest.Must(t, os.WriteFile(file, []byte(from.expectCommand("rules export", 0, "# In force (local): overheat above=40")), 0o600))
	from.expectCommand("rules apply "+file, 0, "nothing changed")
	to.expectCommand("rules apply "+file, 0)
	if again := to.expectCommand("rules export", 0); again != exported {
		t.Errorf("exported\n%s\nand then\n%s", exported, again)
	}
}
