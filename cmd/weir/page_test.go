package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kfake"

	"weir/ingest/servertest"
)

const (
	pageConfig = `broker: {listen: "$BROKER"}`
	pageRules  = `
rules:
  - {id: overheat, from: sensors/#, key: [sensorId], window: 1m, out_of_order: 0s, value: avg(temperature), above: 30}
  - {id: boiler, from: boilers, key: [unit], value: heat, above: 90, severity: critical}
  - {id: offline, from: sensors/#, key: [sensorId], silent_for: 1h}
  - id: guessing
    from: logins
    key: [user]
    out_of_order: 0s
    within: 1h
    pattern: [{name: denied, where: ok == 0, times: 2}, {name: passed, where: ok == 1}]
`
)

// eachMinute makes one reading a minute for sensor s1, from the given minute of a day long past.
func eachMinute(from int, temperatures ...float64) (payloads []string) {
	for i, temperature := range temperatures {
		at := time.Date(2024, 5, 1, 6, from+i, 0, 0, time.UTC)
		payloads = append(payloads, fmt.Sprintf(`{"sensorId":"s1","temperature":%v,"timestamp":%d}`, temperature, at.Unix()))
	}
	return payloads
}

func startPage(t *testing.T, config string) (*site, device, *browser) {
	t.Helper()
	s := newSite(t, config, pageRules)
	s.Start()
	return s, connectDevice(t, s.Broker), openPage(t, s)
}

func (s *site) answers(path, part string) {
	s.t.Helper()
	servertest.Eventually(s.t, part+" at "+path, func() bool { return strings.Contains(s.Call(http.MethodGet, path, ""), part) })
}

func TestALimitLoweredOnThePageRaisesAnAlertThereAndInKafka(t *testing.T) {
	kafka := servertest.StartKafka(t, kfake.SeedTopics(1, "alerts"))
	_, sensor, b := startPage(t, pageConfig+fmt.Sprintf("\noutputs: [{kafka: {brokers: [%q], topic: alerts}}]", kafka.Addr))
	b.fill("password", "not the password"+kb.Enter)
	b.sees("#login .error", "Wrong password")
	b.logIn()

	sensor.Send("sensors/s1", eachMinute(0, 24, 27, 28, 24)...)
	b.click("nav a", "Rules")
	b.click("main a", "overheat")
	b.sees("td a", "s1")
	b.fill("above", "25")
	b.sees(".preview", "would have raised 2 alerts")
	b.click("button", "Save")
	b.sees(".note", "Open windows finish under the old values")
	b.sees(".origin", "Revert to 30")

	// The window that was open keeps the old limit, so only the one after it alerts.
	sensor.Send("sensors/s1", eachMinute(3, 28, 26.5, 26.5)...)
	const message = "s1: avg(temperature) 26.5 is above 25"
	b.click("nav a", "Overview")
	b.sees("h1", "1 active alarm")
	b.sees(".alarm", message)
	b.sees(".alert", message)
	if alert := parseAlerts(t, string(kafka.Consume("alerts", 1)[0].Value)+"\n")[0]; alert.Message != message || alert.Above != 25 {
		t.Errorf("Kafka has %+v", alert)
	}

	b.visit("rule?id=overheat")
	b.click("button", "Revert to 30")
	b.sees("[name=above]", "30")
}

func TestAnAlarmIsAcknowledgedAndShelvedOnThePage(t *testing.T) {
	s, boiler, b := startPage(t, pageConfig)
	const name = `<b>1</b> & "2"?#`
	boiler.Send("boilers", fmt.Sprintf(`{"unit":%q,"heat":95}`, name))
	b.logIn().sees(".alarm", name)
	b.click("button", "Acknowledge")
	b.sees(".alarm .badge", "acknowledged")
	b.click("button", "Shelve")
	b.fill("note", "descaling"+kb.Enter)
	b.sees(".alarm", "shelved until")
	if alerts := s.AwaitPrinted(3); alerts[1].Status != "acknowledged" || alerts[2].Status != "shelved" {
		t.Errorf("upstream got %+v", alerts)
	}

	// A restart asks for the password again, and the page carries on where it was.
	b.click(".alarm a", "boiler")
	b.sees("h1", name)
	s.Kill()
	b.sees("#stale", "does not answer")
	b.fill("above", "97")
	b.sees(".preview", "does not answer")
	b.locate("h2", "Set aside")
	s.Start()
	b.logIn().seesNo("#stale", "")
	b.seesNo(".preview", "does not answer")
	b.sees("[name=above]", "97")
	b.sees(".alarm", "descaling")

	b.click("button", "Forget")
	if b.scrolled() == 0 {
		t.Error("the first click after the login sent the page to its top")
	}
	b.click("dialog button", "Forget")
	b.sees(".note", "has forgotten it")
	s.answers("/api/alerts?rule=boiler&key="+url.QueryEscape(name), `"status":"resolved"`)
}

func TestTheLimitLineMovesAndAnotherEditorIsNotOverwritten(t *testing.T) {
	s, sensor, b := startPage(t, pageConfig)
	sensor.Send("sensors/s1", eachMinute(0, 20, 21, 22)...)
	b.logIn().visit("rule?id=overheat&key=s1")
	b.sees(".note", "stands at 22, within its limit")

	b.do(chromedp.Focus(chromedp.CSS(".limit")), chromedp.KeyEvent(kb.ArrowUp+kb.ArrowUp))
	b.sees("[name=above]", "30.4")
	b.drag(".limit", 1000)
	b.sees(".preview", "would have raised 2 alerts")

	// An update leaves alone what is being typed, the focus and the scroll.
	b.do(chromedp.EmulateViewport(1280, 500))
	b.fill("above", "26")
	b.locate("h2", "Set aside")
	s.Call(http.MethodPatch, "/api/rules/overheat/settings?key=s1", `{"above": 35}`)
	b.sees(".origin", "saved: 35")
	if scrolled := b.scrolled(); scrolled < 300 {
		t.Errorf("the page has jumped to %v", scrolled)
	}
	b.do(chromedp.EmulateReset())
	b.do(chromedp.KeyEvent(".5" + kb.Enter))
	b.sees(".error", "someone else changed this rule")
	s.answers("/api/rules/overheat", `"key":"s1","name":"above","value":"35"`)
	b.click("button", "Save")
	s.answers("/api/rules/overheat", `"key":"s1","name":"above","value":"26.5"`)
}

func TestALimitIsDraggedByAFingerAndThePhoneSaysWhenItApplies(t *testing.T) {
	_, sensor, b := startPage(t, pageConfig)
	sensor.Send("sensors/s1", eachMinute(0, 20, 21, 22)...)
	b.do(chromedp.EmulateViewport(360, 640, chromedp.EmulateTouch))
	b.logIn().visit("rule?id=overheat")
	b.sees("td.number", "21") // the last window's result, which is what an alarm would rest on
	b.touch(".chart circle", 0)
	b.sees(".tip", "s1 20")

	b.fill("above", "29")
	await[bool](b, "the field to be clear of the Save bar", `() =>
		document.activeElement.getBoundingClientRect().bottom <= document.querySelector('.pending').getBoundingClientRect().top`)
	b.do(chromedp.KeyEvent(kb.Escape))
	b.sees("[name=above]", "30")

	b.touch(".limit", 250)
	b.sees(".preview", "would have raised 2 alerts")
	b.click("button", "Save")
	b.sees("#toast", "Open windows finish under the old values")
}

func TestRulesAndListsAreWrittenOnThePage(t *testing.T) {
	s, sensor, b := startPage(t, pageConfig)
	sensor.Send("cellar/1", `{"room":"a","humidity":80}`)
	b.logIn().visit("list")
	b.fill("name", "dry")
	b.fill("entries", "attic\r\r garage ")
	b.click("button", "Save")
	s.answers("/api/lists", "dry")
	s.answers("/api/lists/dry", `["attic","garage"]`)
	b.sees("main li", "2 entries")

	b.visit("edit")
	await[bool](b, "the topics and fields seen", `() => !!document.querySelector('option[value="cellar/#"]') && !!document.querySelector('option[value=humidity]')`)
	for _, field := range [][2]string{{"id", "damp"}, {"from", "cellar/#"}, {"key", "room"}, {"value", "humid"}, {"above", "70"}} {
		b.fill(field[0], field[1])
	}
	b.click("button", "Create rule")
	b.sees("h1", "damp")
	sensor.Send("cellar/1", `{"room":"a","humidity":80}`)
	b.sees(".chips.critical", "humid")
	b.sees(".chips.neutral", "humidity")

	b.click("a", "Edit")
	b.sees("textarea", "avg(humid)")
	b.fill("yaml", "id: damp\rvalue: humidity\rabove: 70\rseverty: info")
	b.sees(".editor .wrong", "4")
	b.sees(".mistakes", "severity")
	b.fill("yaml", "id: damp\rvalue: humidity\rabove: 70")
	b.click("button", "Save")
	b.sees("h1 .badge", "reading")

	b.click("button", "Disable")
	b.click("dialog button", "Disable")
	b.click("button", "Enable")
	b.seesNo("h1 .badge", "tweaked")
	b.click("a", "Edit")
	b.sees("textarea", "humidity")
	b.click("button", "Delete rule")
	b.click("dialog button", "Delete")
	b.sees("main li", "boiler")
	b.seesNo("main li", "damp")
}

func TestEveryViewFitsAPhone(t *testing.T) {
	_, sensor, b := startPage(t, pageConfig)
	long := strings.Repeat("long", 40)
	sensor.Send("sensors/"+long, append(eachMinute(0, 35, 36, 37), eachMinute(0, 99)...)...)
	sensor.Send("boilers", `{"unit":"`+long+`","heat":95}`)
	for i, ok := range []int{0, 0, 1, 0, 2} {
		sensor.Send("logins", fmt.Sprintf(`{"user":"eve","ok":%d,"timestamp":%d}`, ok, 1714543200+i*i))
	}
	b.do(chromedp.EmulateViewport(360, 740))
	b.logIn().click("summary", "guessing matched")
	b.sees(".timeline", "denied × 2")
	b.sees(".alert pre", "passed +4 s")

	for _, view := range [][2]string{
		{"", "active alarms"}, {"rules", "readings match denied, then passed"}, {"rule?id=boiler", long},
		{"rule?id=overheat&key=s1", "came too late"}, {"rule?id=offline&key=s1", "the alarm comes at 1h"},
		{"rule?id=guessing&key=eve", "waits for step denied"}, {"rule?id=overheat&key=s2", "no reading for this key"},
		{"rule?id=none", "No such rule"}, {"edit", "Alarm below"}, {"edit?id=guessing", "No mistakes"},
		{"lists", "no lists yet"}, {"data", long},
	} {
		b.visit(view[0])
		b.sees("main", view[1])
		if width := await[int](b, "the width", `() => document.documentElement.scrollWidth`); width > 360 {
			t.Errorf("#/%s is %d pixels wide", view[0], width)
		}
	}
}
