package payload

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"weir/ingest"
)

func TestInfluxValues(t *testing.T) {
	r := newRig(t, "format: influx, key: [measurement, 'tag'], value: f")
	for line, want := range map[string]string{
		`m f=-1.5e2`:                       `f=-150 measurement="m" tag=null`,
		`m,tag=a f=18446744073709551615u`:  `f=18446744073709551615 measurement="m" tag="a"`,
		`a\ b\,c,tag=x\=\ \,y\z f=-7i`:     `f=-7 measurement="a b,c" tag="x= ,y\\z"`,
		`m,tag="q" g=1,f="a \"b\", c\\"`:   `f="a \"b\", c\\" measurement="m" tag="\"q\""`,
		`m,tag=C:\\ f=1`:                   `f=1 measurement="m" tag="C:\\"`,
		`a\=b=c,tag=\\\\\x f=1`:            `f=1 measurement="a\\=b=c" tag="\\\\\\x"`,
		"m f=T":                            `f=true measurement="m" tag=null`,
		"# note\r\n\r\nm g=NaN,f=1.\r\n\n": `f=1 measurement="m" tag=null`,
	} {
		r.expect("t", line, "r0 "+want)
		r.expectTimes(arrival)
	}
}

func TestInfluxLinesComeInTimeOrderPastABadOne(t *testing.T) {
	r := newRig(t, "format: influx, value: f")
	for _, bad := range []string{"m", "m f", "m f=", "m f=x", "m,t f=1", `m f="x`, "m f=1 soon", "m f=1 1 2", `{"f":1}`} {
		r.expect("t", "m f=2 1773480413974944593\n"+bad+"\nm f=1 1773480413", "bad_payload", "r0 f=1", "r0 f=2")
	}
	r.expectTimes("2026-03-14T09:26:53Z", "2026-03-14T09:26:53.974944593Z")
	if got := string(r.readings[0].Payload); got != "m f=1 1773480413" {
		t.Errorf("the payload is %q, want the line", got)
	}
}

func TestSenMLBaseFieldsLastUntilReplaced(t *testing.T) {
	r := newRig(t, "format: senml, key: [name, unit], value: value")
	r.expect("t", `[{"bn":"a:","bt":1773480413.001,"bu":"A","bv":10,"bver":5},{"n":"x","v":1.5},{"n":"x","t":-5,"u":"V","v":2},
		{"n":"dead","t":1,"v":null},{"bn":"b","bv":0,"t":2,"vb":true},{"t":3,"vs":"open"}]`,
		`r0 name="a:x" unit="V" value=12`, `r0 name="a:x" unit="A" value=11.5`, `r0 name="a:dead" unit="A" value=null`,
		`r0 name="b" unit="A" value=true`, `r0 name="b" unit="A" value="open"`)
	r.expectTimes("2026-03-14T09:26:48.001Z", "2026-03-14T09:26:53.001Z", "2026-03-14T09:26:54.001Z", "2026-03-14T09:26:55.001Z", "2026-03-14T09:26:56.001Z")
}

func TestSenMLValueOrSumThatIsLeftOutIsTheBase(t *testing.T) {
	r := newRig(t, "format: senml, key: name, value: value + sum")
	r.expect("t", `[{"bn":"a","bv":20,"bs":100},{"t":-2},{"t":-1,"v":1},{"v":2,"s":5},{"s":6}]`,
		`r0 name="a" sum=100 value=20`, `r0 name="a" sum=100 value=21`, `r0 name="a" sum=105 value=22`, `r0 name="a" sum=106 value=null`)
}

func TestSenMLRelativeTimesCountFromArrival(t *testing.T) {
	r := newRig(t, "format: senml, value: value")
	r.expect("t", `[{"n":"a","v":1},{"n":"a","t":-60.5,"v":2}]`, "r0 value=2", "r0 value=1")
	r.expectTimes("2026-06-01T11:58:59.5Z", arrival)
	r.expectProblems()
}

func TestSenMLThatMustNotBeUsed(t *testing.T) {
	r := newRig(t, "format: senml, value: value")
	for _, rest := range []string{`,{"n":"b","scale_":2}]`, `,{"bver":11}]`, `,7]`, `,{"t":"x"}]`, `,`} {
		r.expect("t", `[{"n":"a","v":1}`+rest, "bad_payload")
	}
	r = newRigWith(t, Options{MaxPayload: 4000}, "format: senml, value: value")
	r.expect("t", `[{"bn":"`+strings.Repeat("x", 2000)+`"}`+strings.Repeat(`,{"v":1}`, 200)+"]", "too_large")
}

func varint(field protowire.Number, v uint64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), v))
}

func nested(field protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), strings.Join(parts, "")))
}

func float(v float32) string {
	return string(protowire.AppendFixed32(protowire.AppendTag(nil, metricFloat, protowire.Fixed32Type), math.Float32bits(v)))
}

func named(name string, parts ...string) string {
	return nested(payloadMetrics, append(parts, nested(metricName, name))...)
}

const sparkplugRule = "format: sparkplug, from: 'spBv1.0/+/DDATA/#', key: name, value: value"

func TestSparkplugValues(t *testing.T) {
	r := newRig(t, sparkplugRule)
	for parts, want := range map[string]string{
		varint(metricDatatype, typeInt8) + varint(metricInt, 0xE9):        "-23",
		varint(metricDatatype, typeInt16) + varint(metricInt, 0xFFFFFFE9): "-23",
		varint(metricDatatype, typeInt32) + varint(metricInt, 0xFFFFFFE9): "-23",
		varint(metricDatatype, typeInt64) + varint(metricLong, 1<<64-23):  "-23",
		varint(metricDatatype, 7) + varint(metricInt, 0xFFFFFFE9):         "4294967273",
		varint(metricIsNull, 1) + varint(metricInt, 0):                    "null",
		float(0.1): "0.1", float(float32(math.NaN())): "null", varint(metricBoolean, 1): "true", nested(metricString, "run"): `"run"`,
	} {
		r.expect("spBv1.0/g/DDATA/n/d", named("m", parts), `r0 name="m" value=`+want)
	}
	r.expect("spBv1.0/g/DDATA/n/d", named("m", float(1))+named("m", float(2))[:5], "bad_payload")
}

func TestSparkplugValuesOfBadQualityAreNoValue(t *testing.T) {
	r := newRig(t, sparkplugRule)
	for code, want := range map[uint64]string{0: "null", 500: "null", 192: "2"} {
		properties := nested(metricProperties, nested(propertyKeys, "engLow"), nested(propertyKeys, "Quality"),
			nested(propertyValues, varint(propertyInt, 0)), nested(propertyValues, varint(propertyInt, code)))
		r.expect("spBv1.0/g/DDATA/n/d", named("m", float(2), properties), `r0 name="m" value=`+want)
	}
}

func TestSparkplugSignIsNotGuessedWithoutABirth(t *testing.T) {
	r := newRig(t, sparkplugRule)
	data := named("m", varint(metricInt, 0xFFFFFFE9)) + named("small", varint(metricInt, 7))
	r.expect("spBv1.0/g/DDATA/n/d", data, "bad_payload", `r0 name="small" value=7`)
	r.expectProblems("birth")
	r.expect("spBv1.0/g/DBIRTH/n/d", named("m", varint(metricDatatype, typeInt32)))
	r.expect("spBv1.0/g/DDATA/n/d", data, `r0 name="m" value=-23`, `r0 name="small" value=7`)
}

func TestCompressedSparkplugIsRefused(t *testing.T) {
	data := named("algorithm", nested(metricString, "GZIP")) + nested(payloadUUID, "SPBV1.0_COMPRESSED")
	newRig(t, sparkplugRule).expect("spBv1.0/g/DDATA/n/d", data, "bad_payload")
}

func TestSparkplugMetricsComeInTimeOrder(t *testing.T) {
	r := newRig(t, sparkplugRule)
	r.expect("spBv1.0/g/DDATA/n/d", named("pump", nested(metricTemplate, named("rpm", float(2))))+
		named("a", float(1), varint(metricTimestamp, 1773480412000))+varint(payloadTimestamp, 1773480413000),
		`r0 name="a" value=1`, `r0 name="pump/rpm" value=2`)
	r.expectTimes("2026-03-14T09:26:52Z", "2026-03-14T09:26:53Z")
}

func TestSparkplugCommandsAndDeathsAreNotReadings(t *testing.T) {
	r := newRig(t, "format: sparkplug, value: value")
	for _, topic := range []string{"g/DCMD/n/d", "g/NDEATH/n", "STATE/host"} {
		r.expect("spBv1.0/"+topic, named("m", float(1)), "no_value")
	}
}

// records is an engine.Writer.
type records map[string]string

func (r records) Put(key, value []byte) { r[string(key)] = string(value) }
func (r records) Delete(key []byte)     { delete(r, string(key)) }
func (records) DeletePrefix([]byte)     {}

func TestSparkplugAliasesOutliveARestartButNotASession(t *testing.T) {
	const topic = "spBv1.0/g/DDATA/n/d"
	data := nested(payloadMetrics, varint(metricAlias, 0), varint(metricInt, 0xFFFFFFFF))
	first, saved := newRig(t, sparkplugRule), records{}
	first.expect(topic, data, "bad_payload")
	first.expectProblems("unknown_alias")
	first.expect("spBv1.0/g/DBIRTH/n/d", named("m", varint(metricAlias, 0), varint(metricDatatype, typeInt32)))
	first.expectProblems()
	first.Save(saved)

	second := newRig(t, sparkplugRule)
	for key, value := range saved {
		if err := second.Restore([]byte(key), []byte(value)); err != nil {
			t.Fatal(err)
		}
	}
	second.expect(topic, data, `r0 name="m" value=-1`)
	second.expect("spBv1.0/g/DDATA/other/d", data, "bad_payload")
	second.expect("spBv1.0/g/NBIRTH/n", named("bdSeq", varint(metricLong, 1)))
	second.expect(topic, data, "bad_payload")
	if second.Save(saved); len(saved) != 1 || saved["g/n/"] == "" {
		t.Errorf("the records are %q, want the node's alone", saved)
	}
	if err := second.Restore([]byte("g/n/d"), []byte{1}); err == nil {
		t.Error("a record that was cut short is taken")
	}
}

// fuzzFormat demands that whatever a format's reader takes becomes sound JSON, in time order.
func fuzzFormat(f *testing.F, format string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	programs := compile(f, "format: "+format+", key: name, value: value")
	f.Fuzz(func(t *testing.T, data []byte) {
		r := &rig{t: t}
		r.Decoder = NewDecoder(Options{}, r)
		r.SetPrograms(programs)
		r.send(&ingest.Message{Topic: "spBv1.0/g/DBIRTH/n/d", Payload: data}, now)
		for i, reading := range r.readings {
			if (i > 0 && reading.Time < r.readings[i-1].Time) || (format != "influx" && !json.Valid(reading.Payload)) {
				t.Fatalf("reading %d is %s at %d", i, reading.Payload, reading.Time)
			}
		}
	})
}

func FuzzInflux(f *testing.F) {
	fuzzFormat(f, "influx", "m,name=a\\ b value=1i,s=\"x\\\"\" 1773480413974944592\n# c\nm value=t")
}

func FuzzSenML(f *testing.F) {
	fuzzFormat(f, "senml", `[{"bn":"a","bt":1.7e9,"bv":1,"n":"b","v":2,"s":3,"u":"V"},{"t":-5,"vs":"x_"}]`)
}

func FuzzSparkplug(f *testing.F) {
	fuzzFormat(f, "sparkplug", varint(payloadTimestamp, 1773480413000)+named("m", varint(metricAlias, 1), float(1))+
		named("t", nested(metricTemplate, named("i", varint(metricDatatype, typeInt8), varint(metricInt, 200)))))
}
