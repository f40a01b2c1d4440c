package payload

import (
	"fmt"
	"strings"
	"testing"

	"weir/engine"
	"weir/engine/report"
	"weir/ingest"
)

type counter struct{ readings, asides int }

func (c *counter) Add(int, *engine.Reading) { c.readings++ }
func (c *counter) Aside(*report.Aside)      { c.asides++ }

type workload struct {
	name    string
	rules   []string
	topics  []string
	payload string
}

func each(n int, format string) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return texts
}

func workloads() []workload {
	const plain = `{"sensorId":"sensor-123","temperature":31.2,"humidity":40.5,"timestamp":1700000000123}`
	one := func(text string) []string { return []string{text} }
	list := func(n int, format string) string { return "[" + strings.Join(each(n, format), ",") + "]" }
	average, topic := one("from: 'sensors/#', key: sensorId, window: 10s, value: avg(temperature)"), one("sensors/a")
	byName := func(format string) []string { return one("key: name, value: value, format: " + format) }
	const line, record = "climate,name=dryer-%d,site=north value=66.5,fan=1180i 1773480413974944592\n", `{"n":"temp-%d","t":%d,"v":12.5}`
	metric := named("Motor/Temp", varint(metricTimestamp, 1773480413000), varint(metricDatatype, 9), float(73.5))
	return []workload{
		{"json/small", average, topic, plain},
		{"json/rfc3339", average, topic, strings.Replace(plain, "1700000000123", `"2026-03-14T09:26:53.589Z"`, 1)},
		{"json/nanoseconds", average, topic, strings.Replace(plain, "1700000000123", "1773480413250000000", 1)},
		{"json/local-time", one(average[0] + ", timezone: Europe/Berlin"), topic, strings.Replace(plain, "1700000000123", `"2026-03-14 09:26:53"`, 1)},
		{"json/2KB", average, topic, `{"rx":` + list(20, `{"gateway_ids":{"gateway_id":"mast-%d","eui":"0200000000000009"},"rssi":-97,"snr":6.25,"ok":true}`) + "," + plain[1:]},
		{"json/array-100", average, topic, list(100, plain)},
		{"json/100-rules", each(100, average[0]), topic, plain},
		{"json/1000-rules-on-own-topics", each(1000, "from: 'site/%d/+', key: sensorId, value: temperature"), each(1000, "site/%d/a"), plain},
		{"json/100000-topics", one("from: 'tele/{device}/SENSOR', key: device, value: temperature"), each(100_000, "tele/plug-%d/SENSOR"), plain},
		{"influx/small", byName("influx"), topic, each(1, line)[0]},
		{"influx/100", byName("influx"), topic, strings.Join(each(100, line), "")},
		{"senml/small", byName("senml"), topic, `[{"bn":"tank:","bt":1773480413.25,"n":"temp","v":12.5}]`},
		{"senml/100", byName("senml"), topic, `[{"bn":"tank:","bt":1773480413.25},` + list(100, record)[1:]},
		{"sparkplug/small", byName("sparkplug"), one("spBv1.0/g/DDATA/n/d"), metric},
		{"sparkplug/100", byName("sparkplug"), one("spBv1.0/g/DDATA/n/d"), strings.Repeat(metric, 100)},
	}
}

// start returns a function that decodes the workload's next message, once the decoder is warm.
func (w workload) start(t testing.TB) (decode func(), c *counter) {
	c = &counter{}
	d := NewDecoder(Options{}, c)
	d.SetPrograms(compile(t, w.rules...))
	m, next := ingest.Message{Payload: []byte(w.payload)}, 0
	decode = func() {
		m.Topic = w.topics[next]
		if next++; next == len(w.topics) {
			next = 0
		}
		d.Decode(&m, 0, now)
	}
	for range 2*sampleBurst + len(w.rules) {
		decode()
	}
	if c.asides > 0 || c.readings == 0 {
		t.Fatalf("%s gives %+v", w.name, c)
	}
	c.readings = 0
	return decode, c
}

func TestDecodingAllocatesNothing(t *testing.T) {
	for _, w := range workloads() {
		decode, _ := w.start(t)
		if n := testing.AllocsPerRun(20, decode); n > 0 {
			t.Errorf("%s: %v allocations a message", w.name, n)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.name, func(b *testing.B) {
			decode, c := w.start(b)
			b.SetBytes(int64(len(w.payload)))
			for b.Loop() {
				decode()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(c.readings), "ns/reading")
		})
	}
}
