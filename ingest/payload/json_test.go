package payload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"weir/engine/expr"
	"weir/ingest"
)

func TestNanLeavesTheFieldsBesideIt(t *testing.T) {
	r := newRig(t, "value: a + b")
	for _, word := range []string{"nan", "NaN", "-nan", "inf", "-Infinity", "null", "1e999"} {
		r.expect("t", `{"a":`+word+`,"c":[`+word+`],"b":2}`, "r0 a=null b=2")
	}
}

func TestWhatSurroundsAPayloadIsIgnored(t *testing.T) {
	r := newRig(t, "value: a")
	for _, payload := range []string{"{\"a\":1}\x00", "\uFEFF{\"a\":1}", " {\n\t\"a\" : 1\r\n}\r\n\x00\x00"} {
		r.expect("t", payload, "r0 a=1")
	}
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	r := newRig(t, "value: a")
	for payload, want := range map[string]string{
		`{"a":"21.5"}`:                  `"21.5"`,
		`{"a":-1.5e2}`:                  `-150`,
		`{"a":12345678901234567891}`:    `12345678901234567891`,
		`{"\u0061":"\"\ud83d\ude00\n"}`: `"\"😀\n"`,
		`{"b":{"a":1},"a":true}`:        `true`,
		`{"a":{"b":[1]}}`:               `{"b":[1]}`,
		`{}`:                            `null`,
	} {
		r.expect("t", payload, "r0 a="+want)
	}
}

func TestPathsReachInside(t *testing.T) {
	r := newRig(t, "value: 'a.b[1].c + `x-1`.温度'", "value: 'a.b[0]'")
	r.expect("t", `{"x-1":{"温度":3},"a":{"b":[7,{"c":2}]},"a.b":9}`, "r0 `x-1`.温度=3 a.b[1].c=2", "r1 a.b[0]=7")
	r.expect("t", `{"a":{"b":{"0":1}},"x-1":[3]}`, "r0 `x-1`.温度=null a.b[1].c=null", "r1 a.b[0]=null")
}

func TestAnElementThatIsAnArrayIsReadByPlace(t *testing.T) {
	r := newRig(t, "each: rows, time: '[0]', value: '[1] + value[2]'")
	r.expect("t", `{"rows":[[1773480413,2,ovf]]}`, "r0 [1]=2 value[2]=null")
	r.expectTimes("2026-03-14T09:26:53Z")
}

func TestManyNamedFieldsAreAllFound(t *testing.T) {
	var rules, members, want []string
	for i := range 3 * fewNames {
		rules, members = append(rules, fmt.Sprint("value: f", i)), append(members, fmt.Sprintf(`"f%d":%d`, i, i))
		want = append(want, fmt.Sprintf("r%d f%[1]d=%[1]d", i))
	}
	newRig(t, rules...).expect("t", "{"+strings.Join(members, ",")+"}", want...)
}

func TestDamagedJSONIsNeverHalfRead(t *testing.T) {
	r := newRig(t, "value: a")
	const whole = `[{"a":1,"b":["x\u00e9",{"c":-2.5e3,"d":null}]},{"a":2}]`
	for end := range len(whole) {
		r.expect("t", whole[:end], "bad_payload")
	}
	for _, payload := range []string{`{"a":1}{`, `{"a":1,}`, `{"a":1x}`, `{"a":1,"b":1..2}`, `{"a":1,"b":"\q"}`, `{"a":1,"b":[}}`, `e":3}`, "\x08\x01"} {
		r.expect("t", payload, "bad_payload")
	}
}

func TestLimitsRefuseAPayload(t *testing.T) {
	r := newRigWith(t, Options{MaxPayload: 30, MaxDepth: 3}, "value: a")
	r.expect("t", `{"a":1,"b":[[1]]}`, "r0 a=1")
	r.expect("t", `{"a":1,"b":[[[1]]]}`, "too_large")
	r.expect("t", `[{"a":1,"b":[[1]]}]`, "too_large")
	r.expect("t", `{"a":1,"b":"aaaaaaaaaaaaaaaaaa"}`, "too_large")
	r.expect("t", `{"a":`, "bad_payload")
}

func TestAShortMessageCannotStandForAHugeOne(t *testing.T) {
	r := newRigWith(t, Options{MaxPayload: 4000}, "each: rows, key: id, value: value")
	rows := `"rows":[` + strings.Repeat("1,", 900) + "1]}"
	r.expect("t", `{"id":"`+strings.Repeat("x", 2000)+`",`+rows, "too_large")
	r.expect("t", "{"+strings.Repeat(`"id":1,`, 250)+rows, "too_large")
}

func TestBarePayloadsAreTheFieldValue(t *testing.T) {
	r := newRig(t, "value: value")
	for payload, want := range map[string]string{"21.50\n": "21.5", "ON": `"ON"`, "true": "true", "nan": "null", `"7"`: `"7"`, "2 fast": `"2 fast"`} {
		r.expect("t", payload, "r0 value="+want)
	}
}

func TestPlainOnlineUnderAWildcardIsCounted(t *testing.T) {
	newRig(t, "from: 's/#', value: temperature").expect("s/1/status", "online", "bad_payload")
}

func TestElementsComeInTimeOrderWithTheOuterFields(t *testing.T) {
	r := newRig(t, "each: d.rows, key: id, value: v")
	r.expect("t", `{"d":{"rows":[{"v":2,"timestamp":1780000002,"id":"own"},{"timestamp":1780000001},{"v":3}]},"id":"outer","timestamp":1780000002}`,
		`r0 id="outer" v=null`, `r0 id="own" v=2`, `r0 id="outer" v=3`)
	if got := string(r.readings[2].Payload); got != `{"v":3}` {
		t.Errorf("the payload is %s, want the element", got)
	}
	r.expect("t", `[{"id":1,"d":{"rows":[{"v":1}]}},{"d":{"rows":{"v":2}}}]`, "r0 id=1 v=1", "r0 id=null v=2")
	r.expect("t", `{"id":1}`, "no_value")
	newRig(t, "value: value").expect("t", "[1, 2]", "r0 value=1", "r0 value=2")
}

func TestEachRuleGetsAnArrayInItsOwnTimesOrder(t *testing.T) {
	newRig(t, "time: a, value: v", "time: b, value: v").expect("t",
		`[{"v":1,"a":1780000001,"b":1780000002},{"v":2,"a":1780000002,"b":1780000001}]`, "r0 v=1", "r0 v=2", "r1 v=2", "r1 v=1")
}

func TestEnvelopeFields(t *testing.T) {
	r := newRig(t, "from: 'a/{id}/#', key: [id, $topic, $key], value: v", "key: id, value: v")
	r.send(&ingest.Message{Topic: "a/7/x", Key: []byte("k"), Payload: []byte(`{"id":"inner","v":1}`)}, now)
	if got, want := strings.Join(r.said, "; "), `r0 $key="k" $topic="a/7/x" id="7" v=1; r1 id="inner" v=1`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	r.expect("", `{"id":"inner","v":1}`, `r0 $key=null $topic=null id="inner" v=1`, `r1 id="inner" v=1`)
}

// FuzzJSON holds the scanner to encoding/json: it reads whatever that does, and finds the same values.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":1.5,"b":{"c":[1,"x\u00e9"]},"timestamp":"2026-06-01 10:00"}`, `[{"a":"\ud83d\ude00"},2]`, `{"rows":[{"a":nan}]}`, "ON",
	} {
		f.Add([]byte(seed))
	}
	programs := compile(f, "value: 'a + b.c[1] + value'", "each: rows, value: a")
	f.Fuzz(func(t *testing.T, data []byte) {
		r := &rig{t: t}
		r.Decoder = NewDecoder(Options{}, r)
		r.SetPrograms(programs)
		r.send(&ingest.Message{Topic: "t", Payload: data}, now)
		var object map[string]any
		if json.Unmarshal(data, &object) != nil || !utf8.Valid(data) || bytes.Count(data, []byte(`"a"`)) > 1 {
			return
		}
		v, err := NewExtractor(len(data), "a").Extract(data)
		if err != nil {
			t.Fatal(err)
		}
		text, isText := object["a"].(string)
		number, isNumber := object["a"].(float64)
		if (isText && string(v[0].Text) != text) || (isNumber && (v[0].Kind != expr.Number || v[0].Num != number)) {
			t.Fatalf("got %+v, want %v", v[0], object["a"])
		}
	})
}
