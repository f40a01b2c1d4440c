package main

import (
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// A shape is a way to write readings as a message.
type shape struct {
	settings string // what a rule must say to read it, in YAML's flow style
	field    string // where a rule finds the value
	batch    int    // readings in a message
	encode   func(dst []byte, readings []reading) []byte

	topic          string // for MQTT; empty: one of sensors/0 to sensors/999, by key
	format, header string // for replay
}

// large returns the shape with 100 readings in a message.
func (s shape) large() shape {
	s.batch = 100
	return s
}

// joined makes an encoder that writes each reading with one, between the given texts.
func joined(open, separator, end string, one func([]byte, reading) []byte) func([]byte, []reading) []byte {
	return func(dst []byte, readings []reading) []byte {
		dst = append(dst, open...)
		for i, r := range readings {
			if i > 0 {
				dst = append(dst, separator...)
			}
			dst = one(dst, r)
		}
		return append(dst, end...)
	}
}

// sensorShape is a shape with one reading a message, and a sensorId and a temperature in it.
func sensorShape(one func([]byte, reading) []byte) shape {
	return shape{settings: "key: [sensorId]", field: "temperature", batch: 1, format: "jsonl", encode: joined("", "\n", "", one)}
}

func humidity(r reading) float64 { return 30 + float64((r.time+int64(r.key))%600)/10 }

func appendPlain(dst []byte, r reading) []byte {
	return fmt.Appendf(dst, `{"sensorId":"sensor-%d","temperature":%.1f,"humidity":%.1f,"timestamp":%d}`,
		r.key, r.value, humidity(r), r.time)
}

func plain() shape { return sensorShape(appendPlain) }

func jsonArray() shape {
	s := plain()
	s.encode = joined("[", ",", "]", appendPlain)
	return s
}

// shuffled changes the order and spacing of the fields from one reading to the next.
func shuffled() shape {
	layouts := []string{
		`{"timestamp":%[4]d,"humidity":%.1[3]f,"temperature":%.1[2]f,"sensorId":"sensor-%[1]d"}`,
		`{"temperature": %.1[2]f, "sensorId": "sensor-%[1]d", "timestamp": %[4]d, "humidity": %.1[3]f}`,
		`{"humidity":%.1[3]f,"timestamp":%[4]d,"ok":true,"sensorId":"sensor-%[1]d","temperature":%.1[2]f}`,
	}
	return sensorShape(func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, layouts[r.time%3], r.key, r.value, humidity(r), r.time)
	})
}

func textTime() shape {
	zone := time.FixedZone("", 2*3600)
	return sensorShape(func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, `{"sensorId":"sensor-%d","temperature":%.1f,"humidity":%.1f,"timestamp":%q}`,
			r.key, r.value, humidity(r), time.UnixMilli(r.time).In(zone).Format(time.RFC3339Nano))
	})
}

func compositeKey() shape {
	s := sensorShape(func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, `{"site":"site-%d","line":%d,"unit":"unit-%d","temperature":%.1f,"timestamp":%d}`,
			r.key/100, r.key/10%10, r.key%10, r.value, r.time)
	})
	s.settings = "key: [site, line, unit]"
	return s
}

// nested is about 2 KB, with the fields that matter deep inside and at the end.
func nested() shape {
	radio := `{"gateway":"mast \"north\"","rssi":-97,"snr":7.25,"position":{"lat":48.137,"lon":11.575},"channels":[1,2,3,4,5,6,7,8]}`
	radios := strings.Repeat(radio+",", 15) + radio
	s := sensorShape(func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, `{"device":{"model":"th-2","id":"sensor-%d"},"radios":[%s],"uplink":{"decoded":{"humidity":%.1f,"temperature":%.1f},"at":%d}}`,
			r.key, radios, humidity(r), r.value, r.time)
	})
	s.settings, s.field = "key: [device.id], time: uplink.at", "uplink.decoded.temperature"
	return s
}

func login() shape {
	s := sensorShape(func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, `{"src_ip":"10.0.%d.%d","hostname":"host-%d","login_type":%.0f,"timestamp":%d}`,
			r.key/250, r.key%250, r.key%50, r.value, r.time)
	})
	s.settings, s.field = "key: [src_ip, hostname]", "login_type"
	return s
}

func csv() shape {
	s := sensorShape(func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, "sensor-%d,%.1f,%.1f,%d", r.key, r.value, humidity(r), r.time)
	})
	s.format, s.header = "csv", "sensorId,temperature,humidity,timestamp\n"
	return s
}

func capture() shape {
	s := sensorShape(func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, `{"topic":"sensors/%d","qos":0,"payload":%q}`, r.key, appendPlain(nil, r))
	})
	s.format = "capture"
	return s
}

func influx() shape {
	s := sensorShape(func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, "climate,sensorId=sensor-%d temperature=%.1f,humidity=%.1f %d000000", r.key, r.value, humidity(r), r.time)
	})
	s.settings += ", format: influx"
	return s
}

func senml() shape {
	record := func(dst []byte, r reading) []byte {
		return fmt.Appendf(dst, `{"n":"sensor-%d","u":"Cel","v":%.1f,"t":%d.%03d}`, r.key, r.value, r.time/1000, r.time%1000)
	}
	return shape{settings: "key: [name], format: senml", field: "value", batch: 1, encode: joined("[", ",", "]", record)}
}

func sparkplug() shape {
	return shape{
		settings: "key: [name], format: sparkplug", field: "value", batch: 1,
		topic: "spBv1.0/plant/DDATA/node/device", encode: joined("", "", "", appendMetric),
	}
}

// appendMetric writes one entry of a Sparkplug B payload's metrics.
func appendMetric(dst []byte, r reading) []byte {
	const (
		metricsField                                 = 2
		nameField, timeField, typeField, doubleField = 1, 3, 4, 13
		doubleType                                   = 10
	)
	m := protowire.AppendString(protowire.AppendTag(nil, nameField, protowire.BytesType), fmt.Sprint("sensor-", r.key))
	m = protowire.AppendVarint(protowire.AppendTag(m, timeField, protowire.VarintType), uint64(r.time))
	m = protowire.AppendVarint(protowire.AppendTag(m, typeField, protowire.VarintType), doubleType)
	m = protowire.AppendFixed64(protowire.AppendTag(m, doubleField, protowire.Fixed64Type), math.Float64bits(r.value))
	return protowire.AppendBytes(protowire.AppendTag(dst, metricsField, protowire.BytesType), m)
}
