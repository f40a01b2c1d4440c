package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
)

func programs(t testing.TB, format string) []*rule.Program {
	t.Helper()
	file, err := rule.ParseFile("rules", []byte("rules: [{id: r, key: sensorId, value: v + a.b, above: 0, format: "+format+"}]"))
	if err != nil {
		t.Fatal(err)
	}
	set, err := file.Set()
	if err != nil {
		t.Fatal(err)
	}
	return set.Programs
}

// read returns each message in words, and the reason for each line that was set aside.
func read(in io.Reader, o Options, prepare func(*Reader) error) (said []string, err error) {
	o.Aside = func(a *report.Aside) { said = append(said, string(a.Reason)) }
	r, err := NewReader(in, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if prepare != nil {
		err = prepare(r)
	}
	for m := (ingest.Message{}); err == nil; {
		if err = r.Next(&m); err == nil && m.Topic == "" {
			said = append(said, string(m.Payload))
		} else if err == nil {
			said = append(said, fmt.Sprintf("%s %s %d %s", m.Topic, m.Key, m.Time, m.Payload))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return said, err
}

func expect(t *testing.T, o Options, text string, want ...string) {
	t.Helper()
	if o.Programs == nil {
		o.Programs = programs(t, "json")
	}
	got, err := read(iotest.HalfReader(strings.NewReader(text)), o, nil)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%.200q\n got %.200q, %v\nwant %q", text, got, err, want)
	}
}

func expectRefusal(t *testing.T, text, cause string) {
	t.Helper()
	if _, err := read(strings.NewReader(text), Options{Programs: programs(t, "json")}, nil); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("%.200q gives %v, want %q", text, err, cause)
	}
}

func TestJSONInItsLayouts(t *testing.T) {
	const a, b = `{"v":1}`, `{"v":"]\"}"}`
	for _, text := range []string{
		a + "\n" + b, "\uFEFF" + a + "\r\n\r\n" + b + "\r\n\x00\x00", a + "\r" + b + "\r",
		"[" + a + "," + b + "]", "[\n  " + a + ",\n  " + b + "\n]\n",
	} {
		expect(t, Options{}, text, a, b)
	}
	expect(t, Options{}, "{\n \"v\": 1\n}\n{\n \"v\": 2\n}", "{\n \"v\": 1\n}", "{\n \"v\": 2\n}")
	expect(t, Options{}, "[1,2]\n[3]\n", "[1,2]", "[3]")
	expect(t, Options{}, "21.5\n22\n", "21.5", "22")
	expect(t, Options{}, "ON\nOFF\n", "ON", "OFF")
	expect(t, Options{}, "nan\n22\n", "nan", "22")
	expect(t, Options{}, "\":0}\n"+a, `":0}`, a)
	expect(t, Options{Programs: programs(t, "senml")}, "[\n"+a+",\n"+a+"]", "[\n"+a+",\n"+a+"]")
	expect(t, Options{Programs: programs(t, "influx")}, "m,a=b v=1\n", "m,a=b v=1")
	expectRefusal(t, "[\n"+a+",\n", "cut short")
}

func TestALongLineDoesNotStopThoseBehindIt(t *testing.T) {
	long := `{"v":"` + strings.Repeat("x", 3*headSize) + `"}`
	expect(t, Options{}, long+"\n{"+strings.Repeat(" ", 8*ingest.DefaultMaxPayload)+"}\n{}", long, "too_large", "{}")
}

func TestCaptures(t *testing.T) {
	expect(t, Options{}, `{"tst":"2026-03-14T10:26:53.286208Z+0100","topic":"a","retain":0,"payload":"{\"v\":1}"}
{"tst":1773480413,"topic":"a","retain":1,"payload":{"v":2}}
{"topic":"k","ts":1773480413034,"key":"id","payload":"3"}
{"topic":"b","payload_base64":"T04="}
{"topic":"b","payload":true}
{"topic":"b","payload":null}
{"topic":"b","payload_base64":"!"}`,
		`a  1773480413286208000 {"v":1}`, "retained", "k id 1773480413034000000 3", "b  0 ON", "b  0 true", "bad_payload", "bad_payload")
	expect(t, Options{}, `{"topic":"a","payloadlen":2,"payload":ON}`+"\n"+`{"topic":"a","payloadlen":9,"payload":{"v":1}`, "a  0 ON", "bad_payload")
	expect(t, Options{}, "[\n{\"topic\":\"a\",\n\"payload\":1}]", "a  0 1")
	expect(t, Options{Format: JSONLines}, `{"topic":"a","payload":1}`, `{"topic":"a","payload":1}`)
}

func TestACaptureMayBeginWithATombstone(t *testing.T) {
	expect(t, Options{}, `{"topic":"k","payload":null}`+"\n"+`{"topic":"k","payload":"3"}`, "bad_payload", "k  0 3")
}

func TestACaptureMayBeginWithALongPayload(t *testing.T) {
	long := strings.Repeat("x", 2*headSize)
	expect(t, Options{}, `{"topic":"k","payload":"`+long+`"}`, "k  0 "+long)
}

func TestRawPayloadsWithLineBreaksAreCapturedWhole(t *testing.T) {
	line := func(payload string) string {
		return fmt.Sprintf(`{"tst":0,"topic":"a","payloadlen":%d,"payload":%s}`+"\n", len(payload), payload)
	}
	for _, payload := range []string{"{\"v\":1}\n", "{\n  \"v\": 1\n}", "10\r\n", "m v=1\n\nm v=2\n"} {
		expect(t, Options{}, line(payload)+line("2")+line(payload), "a  0 "+payload, "a  0 2", "a  0 "+payload)
	}
	cutShort := `{"tst":0,"topic":"a","payloadlen":500,"payload":{"v":` + "\n"
	expect(t, Options{}, cutShort+line("2")+cutShort, "bad_payload", "a  0 2", "bad_payload")
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "timestamp,sensorId,v\n1780000000,01,-1234.5\n1780000060,é,2\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		clean, utf16, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, ",", "\t"), strings.ReplaceAll(clean, "\n", ",\n"),
		"[Logger 7] export, of, many, cells\nSensor ID,01\n\n" + clean + ",,\n---,---\n# end\ntimestamp,sensorId,v\n",
		"sep=;\nTimestamp;Sensor ID;V\n1780000000;01;-1.234,5\n1780000060;é;2\n",
		"timestamp, sensorId, v\n\"1780000000\", \"01\" ,\"  (1,234.5)\"\n1780000060,é,\"   2\"\n",
		"\"timestamp\",\"sensorId\",\"v\"\n\"1\",1780000000,01,-1234.5\n\"2\",1780000060,é,2\n",
		"timestamp,sensorId,v\n１７８０００００００,01,－１２３４．５\n1780000060,é,＋２\n",
		"," + strings.NewReplacer("\n17800000", "\n0,17800000").Replace(clean),
	} {
		expect(t, Options{}, text, `{"timestamp":1780000000,"sensorId":"01","v":-1234.5}`, `{"timestamp":1780000060,"sensorId":"é","v":2}`)
	}
}

func TestCSVCells(t *testing.T) {
	expect(t, Options{}, "a.b,note,v\n1,\"x \"\"y\"\",\nz\",TRUE\n,5\" pipe,n/a\n3,short\n",
		`{"a":{"b":1},"note":"x \"y\",\nz","v":true}`, `{"a":{"b":null},"note":"5\" pipe","v":null}`, `{"a":{"b":3},"note":"short","v":null}`)
}

func TestCSVJoinsADateAndATimeOfDay(t *testing.T) {
	expect(t, Options{}, "timestamp,clock,v\n14.03.2026,9:26:53,1\n", `{"timestamp":"14.03.2026 9:26:53","clock":"9:26:53","v":1}`)
	expect(t, Options{}, "day,timestamp,v\n2026-03-14,09:26,1\n", `{"day":"2026-03-14","timestamp":"2026-03-14 09:26","v":1}`)
}

func TestCSVRowsThatAreNotReadings(t *testing.T) {
	expect(t, Options{}, "timestamp,v\nUTC,°C\n1780000000,21,5\n1780000060,2\nTotal,23\n",
		"bad_payload", "bad_payload", `{"timestamp":1780000060,"v":2}`, "bad_payload")
}

func TestCSVDecimalMarks(t *testing.T) {
	expect(t, Options{}, "v;x\n1,234;0\n", `{"v":1.234,"x":0}`)
	expect(t, Options{}, "v;x\n1.234;0\n0,5;0\n", `{"v":1234,"x":0}`, `{"v":0.5,"x":0}`)
	expect(t, Options{}, "v,x\n\"1,234\",0\n0.5,0\n", `{"v":1234,"x":0}`, `{"v":0.5,"x":0}`)
	expect(t, Options{Decimal: ','}, "v\tx\n1,234\t0\n", `{"v":1.234,"x":0}`)
	expect(t, Options{}, "v;x\n1,5E-03;0\n", `{"v":0.0015,"x":0}`)
	expect(t, Options{}, "v;x\n+1,5;0\n-,5;0\n", `{"v":1.5,"x":0}`, `{"v":-0.5,"x":0}`)
	expect(t, Options{}, "v;x\n1.234;0,5\n", `{"v":1234,"x":"0,5"}`)
	expect(t, Options{}, "v;x\n1.234;0.5\n", `{"v":1.234,"x":0.5}`)
	expect(t, Options{}, "v,x\n1.234,\"1,5\"\n", `{"v":1.234,"x":"1,5"}`)
	expectRefusal(t, "v\tx\n1,234\t0\n", "--decimal")
	expectRefusal(t, "v;x\n987;0\n1.234;0\n", "--decimal")
}

func TestCSVTextThatLooksLikeANumberKeepsItsSpelling(t *testing.T) {
	expect(t, Options{}, "a.b,v\n192.168.100.200,1.234\n12e45,2\n", `{"a":{"b":"192.168.100.200"},"v":1.234}`, `{"a":{"b":"12e45"},"v":2}`)
}

func TestCSVKeysThatDifferStayApart(t *testing.T) {
	expect(t, Options{}, "sensorId\n1.1\n1.10\n7.0\n+7\n", `{"sensorId":"1.1"}`, `{"sensorId":"1.10"}`, `{"sensorId":7.0}`, `{"sensorId":"+7"}`)
}

func TestFilesThatAreRefusedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"v,x\n1,\"open\n2,b\n":          "line 2 is never closed",
		"v,x\n1,\"open\n2,\"b\"\n":      "line 2 is never closed",
		"v,x,v\n1,2,3\n":                "columns 1 and 3",
		"sensorId,v\nK\xfcche,1\n":      "UTF-8",
		"timestamp,v\n1.77348E+12,1\n":  "rounded the time",
		"PK\x03\x04":                    "workbook",
		"when,level\n1780000000,21.5\n": "when, level",
	} {
		expectRefusal(t, text, cause)
	}
}

func TestReverseAfterPeek(t *testing.T) {
	lines := make([]string, 3*peekMessages)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"v":%d,"note":%q}`, i, strings.Repeat("x", i%100))
	}
	got, err := read(strings.NewReader(strings.Join(lines, "\n")), Options{}, func(r *Reader) error {
		_, err := r.Peek()
		return errors.Join(err, r.Reverse())
	})
	if slices.Reverse(got); err != nil || !slices.Equal(got, lines) {
		t.Errorf("got %d lines and %v, want %d in reverse", len(got), err, len(lines))
	}
}

// FuzzCSV demands that every row which is read becomes sound JSON. Under detection it covers the other formats.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"t\n\nv;a.b;timestamp\n\"1.234,5\";(2);\"x\ny\"\n", "v,sensorId\n1,-0.5,01\n", `[{"topic":"a","payload":"b"}]`} {
		f.Add(seed)
	}
	rules := programs(f, "json")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = read(strings.NewReader(text), Options{Programs: rules}, nil) // a refusal is fine
		rows, _ := read(strings.NewReader(text), Options{Programs: rules, Format: CSV}, nil)
		for _, row := range rows {
			if strings.HasPrefix(row, "{") && !json.Valid([]byte(row)) {
				t.Fatalf("a row became %s", row)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const rows = 20_000
	for _, c := range []struct{ name, header, row string }{
		{"jsonl", "", `{"sensorId":"sensor-123","v":31.2,"humidity":40.5,"timestamp":1700000000123}`},
		{"capture", "", `{"tst":"2026-03-14T10:26:53.286208+0100","topic":"s/1","retain":0,"payload":"{\"sensorId\":\"sensor-123\",\"v\":31.2}"}`},
		{"csv/small", "timestamp,sensorId,v\n", "2026-03-14 09:26:53,sensor-123,31.2"},
		{"csv/wide", "v" + strings.Repeat(",x", 30) + "\n", "31.2" + strings.Repeat(`,"19.890000000000001"`, 30)},
	} {
		b.Run(c.name, func(b *testing.B) {
			text, o := c.header+strings.Repeat(c.row+"\n", rows), Options{Programs: programs(b, "json")}
			for b.Loop() {
				r, err := NewReader(strings.NewReader(text), o)
				for m := new(ingest.Message); err == nil; {
					err = r.Next(m)
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/message")
		})
	}
}
