package webui

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"weir/engine"
	"weir/ingest/servertest"
	"weir/store/history"
)

const overheatSettings = "PATCH /api/rules/overheat/settings"

func TestEmptyListsAreArrays(t *testing.T) {
	r := newRig(t)
	r.get("/api/status").has(`"problems":[]`, `"set_aside":[]`)
	for _, path := range []string{"/api/alarms", "/api/alerts", "/api/set-aside", "/api/rules/overheat/keys", "/api/rules?search=none"} {
		r.get(path).equals("[]")
	}
}

func TestARuleIsCreatedReplacedAndDeleted(t *testing.T) {
	r := newRig(t)
	r.curl("PUT /api/rules/cold", `{"value":"t","below":2}`).is(http.StatusOK).has(`"id":"cold"`, `"kind":"reading"`)
	r.curl("PUT /api/rules/cold", "id: cold\nvalue: t\nbelow: 3\n").is(http.StatusOK).has(`"below":3`)
	r.get("/api/rules/cold/yaml").equals("id: cold\nvalue: t\nbelow: 3")
	r.curl("POST /api/rules", `{"id":"cold","value":"t","below":4}`).is(http.StatusConflict)
	r.curl("PUT /api/rules/cold", `{"id":"overheat","value":"t","below":4}`).is(http.StatusBadRequest)
	r.curl("POST /api/rules", `{"id":"wet","value":"rain","above":4}`).is(http.StatusOK)

	page := r.get("/api/rules?offset=1&limit=2")
	if got := decode[[]struct{ ID string }](page); fmt.Sprint(got) != "[{cold} {guessing}]" || page.header.Get("X-Total-Count") != "5" {
		t.Errorf("got %v of %s", got, page.header.Get("X-Total-Count"))
	}
	r.curl("DELETE /api/rules/cold?key=s1", "").is(http.StatusBadRequest)
	r.curl("DELETE /api/rules/cold", "").is(http.StatusNoContent)
	r.curl("GET /api/rules/cold", "").is(http.StatusNotFound)
	r.curl("DELETE /api/rules/cold", "").is(http.StatusNotFound)
	r.get("/api/changes?name=cold&limit=1").has(`"action":"deleted"`, `"by":"admin@127.0.0.1"`)
}

func TestARulesMistakesComeWithTheirLines(t *testing.T) {
	r := newRig(t)
	const wrong = "id: overheat\nvalue: t\nabove: 1\nseverty: info\n"
	for _, line := range []string{"POST /api/check", "PUT /api/rules/overheat"} {
		r.curl(line, wrong).is(http.StatusBadRequest).has(`"line":4`, "severity")
	}
	r.curl("POST /api/check", `{"id":"x","value":"t","above":"1"}`).is(http.StatusOK).equals("id: x\nvalue: t\nabove: 1")
	r.curl("PUT /api/rules/overheat", r.get("/api/rules/overheat").body).is(http.StatusBadRequest).has("send only its definition")
	r.curl("PUT /api/rules/weir", `{"value":"t","above":1}`).is(http.StatusBadRequest)
	r.get("/api/rules/overheat").has(`"above":30`)
}

func TestSettingsAreTweakedAndReverted(t *testing.T) {
	r := newRig(t)
	r.curl(overheatSettings, `{"above": 28, "window": "2 min"}`).is(http.StatusOK).
		has(`"effective":{"above":28,`, `"window":"2m"`, `"name":"above","value":"28","origin":"local","under":"30"`)
	r.curl(overheatSettings+"?key=s1&for=2h", `{"above": "10"}`).is(http.StatusOK).has(`"effective":{"above":28,`, `"key":"s1"`, `"expires"`)
	r.minutes("s1", 20, 20, 20)
	r.minutes("s2", 20, 20, 20)
	r.get("/api/alarms").has(`"key_text":"s1"`, `"above":10`).lacks("s2")
	r.curl(overheatSettings, `{"above": null}`).is(http.StatusOK).has(`"effective":{"above":30,`, `"window":"2m"`)
	r.curl("PATCH /api/rules/boiler/settings", `{"params": {"gain": 2}, "enabled": false}`).is(http.StatusOK).has(`"gain":2`, `"enabled":false`)
}

func TestAMistakenTweakChangesNothing(t *testing.T) {
	r := newRig(t)
	before := r.get("/api/rules").body
	for _, c := range [][3]string{
		{"", `{"above": 1, "window": 5}`, "window"},
		{"", `{"abov": 1}`, "above"},
		{"", `{"above": "warm"}`, "warm"},
		{"", `{"above": [1]}`, "above"},
		{"", `{"below": 99}`, "band"},
		{"", `{}`, "at least one"},
		{"", `above=1`, "JSON"},
		{"", `[1]`, "in braces"},
		{"", ``, "in braces"},
		{"", `{"above": 1} {"below": 0}`, "one JSON object"},
		{"?kye=s1", `{"above": 1}`, "key"},
		{"?key=", `{"above": 1}`, "empty"},
		{"?key=a&key=b", `{"above": 1}`, "once"},
		{"?key=100%", `{"above": 1}`, "percent-encode"},
		{"?for=0s", `{"above": 1}`, "longer"},
	} {
		r.curl(overheatSettings+c[0], c[1]).is(http.StatusBadRequest).has(c[2])
	}
	r.curl("PATCH /api/rules/none/settings", `{"above": 1}`).is(http.StatusNotFound)
	r.curl(overheatSettings, `{"above": 1}`+strings.Repeat(" ", smallBody)).is(http.StatusRequestEntityTooLarge)
	r.get("/api/rules").equals(strings.TrimSpace(before))
}

func TestTheSecondOfTwoEditorsIsRefused(t *testing.T) {
	r := newRig(t)
	read := r.get("/api/rules/overheat").header.Get("ETag")
	r.curl(overheatSettings, `{"above": 28}`, "If-Match", read).is(http.StatusOK)
	r.curl(overheatSettings, `{"above": 35}`, "If-Match", read).is(http.StatusPreconditionFailed)
	r.curl(overheatSettings, `{"above": 35}`, "If-Match", `"0"`).is(http.StatusPreconditionFailed)
	r.curl("PUT /api/rules/overheat", `{"value":"t","above":1}`, "If-Match", read).is(http.StatusPreconditionFailed)
	r.curl("DELETE /api/rules/overheat", "", "If-Match", read).is(http.StatusPreconditionFailed)
	r.get("/api/rules/overheat").has(`"effective":{"above":28,`)
}

func TestListsAreEdited(t *testing.T) {
	r := newRig(t)
	r.curl("PUT /api/lists/rooms", `{"entries":"a"}`).is(http.StatusBadRequest).has("a JSON string does not fit in entries")
	read := r.curl("PUT /api/lists/rooms", `{"entries":["a"]}`, "If-None-Match", "*").is(http.StatusOK).header.Get("ETag")
	r.curl("PUT /api/lists/rooms", `{"entries":["b"]}`, "If-None-Match", "*").is(http.StatusPreconditionFailed)
	r.curl("PUT /api/lists/rooms", `{"entries":["a","b"]}`).is(http.StatusOK)
	r.curl("PUT /api/lists/rooms", `{"entries":[]}`, "If-Match", read).is(http.StatusPreconditionFailed)
	r.curl("PUT /api/lists/rooms", `{}`).is(http.StatusBadRequest)
	r.get("/api/lists/rooms").has(`"entries":["a","b"]`)
	r.curl("DELETE /api/lists/trusted", "").is(http.StatusBadRequest).has("guessing")
	r.curl("DELETE /api/lists/rooms", "").is(http.StatusNoContent)
	r.get("/api/lists").has("trusted").lacks("rooms")
}

func TestAPreviewCountsWhatTheEngineThenRaises(t *testing.T) {
	temperatures := []float64{20, 26, 27, 20, 31, 26, 24, 29, 0}
	feed := func(r *rig) {
		r.curl(overheatSettings+"?key=own", `{"above": 100}`).is(http.StatusOK)
		for _, sensor := range []string{"s1", "s2", "own"} {
			r.minutes(sensor, temperatures...)
		}
	}
	r := newRig(t)
	feed(r)
	r.curl("POST /api/rules/overheat/preview", `{"above": 25}`).is(http.StatusOK).equals(
		`{"keys":3,"values":24,"from":"2024-05-01T06:00:00Z","to":"2024-05-01T06:08:00Z",` +
			`"current":{"alerts":2,"episodes":2,"keys":2},"proposed":{"alerts":10,"episodes":6,"keys":2}}`)
	r.curl("POST /api/rules/overheat/preview?key=own", `{"above": null}`).is(http.StatusOK).has(`"proposed":{"alerts":1,`)
	r.curl("POST /api/rules/overheat/preview", `{"below": 99}`).is(http.StatusBadRequest)
	r.get("/api/rules/overheat").has(`"effective":{"above":30,`)

	lowered := newRig(t)
	lowered.curl(overheatSettings, `{"above": 25}`).is(http.StatusOK)
	feed(lowered)
	if firings := strings.Count(lowered.get("/api/alerts").body, `"status":"firing"`); firings != 10 {
		t.Errorf("the engine raised %d", firings)
	}
}

func TestAlarmsAreAcknowledgedShelvedAndForgotten(t *testing.T) {
	r := newRig(t)
	r.publish("boilers", `{"site":"a,b","unit":1,"heat":95}`, `{"site":"a","unit":2,"heat":20}`, `{"site":"c","unit":2,"heat":99}`)
	const target = `{"rule":"boiler","key":"a\\,b,1"`
	alarms := decode[[]engine.AlarmView](r.get("/api/alarms"))
	id := alarms[slices.IndexFunc(alarms, func(a engine.AlarmView) bool { return a.Key["site"] == "a,b" })].ID

	r.curl("POST /api/alarms/acknowledge", `{"alarm":"`+id+`","note":"seen"}`).is(http.StatusNoContent)
	r.get("/api/alarms").has(`"acknowledged":true`, `"note":"seen"`, `"by":"admin@127.0.0.1"`)
	for _, end := range []string{``, `,"for":"2"`, `,"until":"2001-01-01T00:00:00Z"`, `,"four":"2h"`} {
		r.curl("POST /api/alarms/shelve", target+end+"}").is(http.StatusBadRequest)
	}
	r.curl("POST /api/alarms/shelve", target+`,"for":"2h"}`).is(http.StatusNoContent)
	if left := time.Until(decode[[]engine.AlarmView](r.get("/api/alarms"))[1].ShelvedUntil); left.Round(time.Hour) != 2*time.Hour {
		t.Errorf("shelved for %v", left)
	}
	r.curl("POST /api/alarms/forget", target+"}").is(http.StatusNoContent)
	r.curl("POST /api/alarms/forget", target+"}").is(http.StatusNotFound)
	r.curl("POST /api/alarms/silence", target+"}").is(http.StatusNotFound)

	alerts := decode[[]struct{ Status string }](r.get("/api/alerts?rule=boiler&key=" + url.QueryEscape(`a\,b,1`)))
	if got := fmt.Sprint(alerts); got != "[{resolved} {forgotten} {shelved} {acknowledged} {firing}]" {
		t.Errorf("alerts = %s", got)
	}
	r.get("/api/alerts?rule=overheat").equals("[]")
}

func TestKeysArePagedSearchedAndCharted(t *testing.T) {
	r := newRig(t)
	for i := range 30 {
		r.minutes(fmt.Sprintf("s%02d", i), 20, float64(2+i), 22)
	}
	names := func(query string) string {
		page := r.get("/api/rules/overheat/keys?" + query)
		return fmt.Sprint(decode[[]struct{ Key string }](page), page.header.Get("X-Total-Count"))
	}
	for query, want := range map[string]string{"limit=2": "[{s29} {s00}]30", "search=s1&offset=8": "[{s18} {s19}]10"} {
		if got := names(query); got != want {
			t.Errorf("%s gives %s, want %s", query, got, want)
		}
	}
	r.get("/api/rules/overheat/key?key=s05&points=10").has(`"points":[[1714543260000,20],[1714543320000,7]]`, `"value":22,"count":1,"above":30`)
	r.get("/api/rules/overheat/keys?search=s05&points=10&span=30s").has(`"points":[[1714543320000,7]]`)
	r.curl("GET /api/rules/overheat/key?key=none", "").is(http.StatusNotFound)
	r.curl("GET /api/rules/overheat/keys?limit=-1", "").is(http.StatusBadRequest)
}

func TestAKeyWithNoHistoryStillChartsWhatRaisedItsAlarm(t *testing.T) {
	r := newRig(t)
	r.server.deps.History = history.Open(t.TempDir(), history.Options{})
	r.minutes("s1", 20, 35, 20)
	r.get("/api/rules/overheat/key?key=s1&points=10").has(`"points":[[1714543320000,35]]`)
}

func TestWhatKeptARuleFromFiringIsShown(t *testing.T) {
	r := newRig(t)
	r.minutes("s1", 20, 20, 20)
	r.minutes("s1", 99)
	r.publish("boilers", `{"site":"a","unit":1,"Heat":95}`)
	r.publish("logins", `{"user":"u","ok":0,"timestamp":1714543200}`, `{"user":"u","ok":0,"timestamp":1714543201}`, `{"user":"u","ok":2,"timestamp":1714543202}`)

	r.get("/api/set-aside?rule=overheat").has(`"reason":"late"`, `"key":"s1"`, `\"temperature\":99`).lacks("boiler")
	r.get("/api/status").has(`"reason":"late"`)
	r.get("/api/seen").has(`"missing":["heat"]`, `"path":"Heat"`)
	r.get("/api/rules/guessing/key?key=u").has(`"step":"B","counts":{"A":2}`)
}

func TestHistoryExportsWithKeysAsText(t *testing.T) {
	r := newRig(t)
	cells := map[string]string{"=1+2": "'=1+2", "-3": "'-3", " @a": "' @a", "a;=1": "a;'=1", "plain-1, \"x\"": "plain-1, \"x\""}
	for key := range cells {
		r.minutes(key, -1.5, 0)
	}
	for key, cell := range cells {
		rows, err := csv.NewReader(strings.NewReader(r.get("/api/rules/overheat/history.csv?key=" + url.QueryEscape(key)).body)).ReadAll()
		servertest.Must(t, err)
		if want := []string{cell, "2024-05-01T06:00:00Z", "2024-05-01T06:01:00Z", "-1.5", "1"}; len(rows) != 2 || !slices.Equal(rows[1], want) {
			t.Errorf("rows = %q, want %q", rows, want)
		}
	}
	if lines := strings.Count(r.get("/api/rules/overheat/history.csv").body, "\n"); lines != 1+len(cells) {
		t.Errorf("the whole rule has %d lines", lines)
	}
}

// BenchmarkViews times what the page asks for, with 100,000 keys of which half are alarming and a full history.
func BenchmarkViews(b *testing.B) {
	r := newRig(b)
	for i := range 100_000 {
		temperatures := slices.Repeat([]float64{float64(21 + i%20)}, 2)
		if i < 3000 {
			temperatures = slices.Repeat(temperatures, 50)
		}
		r.minutes("sensor-"+strconv.Itoa(i), temperatures...)
	}
	for _, c := range [][3]string{
		{"alarms", "GET /api/alarms?limit=6"},
		{"alerts", "GET /api/alerts?rule=overheat&key=sensor-5&limit=8"},
		{"rules", "GET /api/rules?limit=50"},
		{"keys", "GET /api/rules/overheat/keys?limit=20&points=160"},
		{"last-page", "GET /api/rules/overheat/keys?limit=20&points=160&offset=10000"},
		{"search", "GET /api/rules/overheat/keys?limit=20&points=160&search=777"},
		{"key", "GET /api/rules/overheat/key?key=sensor-5&points=600"},
		{"preview", "POST /api/rules/overheat/preview", `{"above": 25}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				r.curl(c[1], c[2]).is(http.StatusOK)
			}
		})
	}
}
