package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"
)

// A workload is one line of the benchmark: readings, the rules for them, their
// way in and out, and what to measure.
type workload struct {
	name, about string
	measure     func(context.Context, *trial) ([]figure, error)

	source   source
	readings int
	rate     int  // messages a second; 0: as fast as they can be sent
	open     bool // the windows are left open, so no alert is due
	shape    shape
	job      job
	input    inputKind
	output   outputKind
	// partitions, if set, spreads the readings by key over so many of Kafka's, compressed with zstd.
	partitions int32
	nagle      bool // Mosquitto keeps its default, and holds small packets back

	ekuiper, flink bool // the peers that it is compared with
}

type inputKind int

const (
	fromKafka inputKind = iota
	fromMQTT0
	fromMQTT1
	fromBroker // weir's own, with a connection for each topic
	fromFile
)

type outputKind int

const (
	toKafka outputKind = iota
	toMQTT
	toWebhook
	toStdout
)

// workloads returns them all. What an entry leaves out is as in the usual job:
// 1,000 sensors send plain JSON over Kafka, a rule averages each over 10 s, and
// its alerts go to Kafka.
func workloads() []workload {
	const k, m = 1000, 1000 * 1000
	many, fiveMinutes := sensors(100*k), averages(5*time.Minute, 1)
	all := []workload{
		{name: "goal/kafka", about: "windows from Kafka", readings: 2 * m, ekuiper: true},
		{name: "goal/mqtt0", about: "windows from MQTT at QoS 0", readings: 500 * k, input: fromMQTT0, output: toMQTT, ekuiper: true},
		{name: "goal/mqtt1", about: "windows from MQTT at QoS 1", readings: 300 * k, input: fromMQTT1, output: toMQTT, ekuiper: true},
		{name: "goal/rules-100", about: "100 window rules at 1,000 readings/s", readings: 20 * k, rate: k, job: averages(10*time.Second, 100), input: fromMQTT0, output: toMQTT, ekuiper: true},
		{name: "goal/replay-1k", about: "windows from a file, 1,000 sensors", readings: 3 * m, input: fromFile, flink: true},
		{name: "goal/replay-100k", about: "windows from a file, 100,000 sensors", readings: 3 * m, source: many, input: fromFile, flink: true},
		{name: "goal/replay-pattern", about: "the login pattern from a file", readings: 2 * m, source: logins, shape: login(), job: bruteForce(), input: fromFile, flink: true},
		{name: "goal/latency", about: "publish to alert at 1,000 readings/s, QoS 1", measure: latency, readings: 10 * k, rate: k, source: oneEach, job: threshold(), input: fromMQTT1, output: toMQTT, ekuiper: true},
		{name: "goal/memory", about: "1,000,000 readings from 100,000 sensors in open windows", readings: m, source: many, job: fiveMinutes, open: true, ekuiper: true},
		{name: "goal/idle", about: "at rest, with no keys and with 100,000", measure: idle, readings: 100 * k, source: many, job: fiveMinutes, open: true, input: fromMQTT0},
		{name: "goal/restart", about: "start to first reading, with 100,000 keys", measure: restart, readings: 100 * k, source: many, job: fiveMinutes, open: true},

		{name: "rule/sliding", about: "5-minute windows that slide by 5 s", readings: m, job: sliding(5*time.Minute, 5*time.Second)},
		{name: "rule/sliding-fine", about: "1-hour windows that slide by 1 s, 10 sensors", readings: 100 * k, source: sensors(10), job: sliding(time.Hour, time.Second)},
		{name: "rule/reading", about: "a limit on each reading, often crossed", readings: 300 * k, job: threshold()},
		{name: "rule/silence", about: "silence, from a file", readings: 2 * m, source: dropouts, job: silence(), input: fromFile},
		{name: "rule/pattern", about: "the login pattern from Kafka", readings: m, source: logins, shape: login(), job: bruteForce()},
		{name: "rule/pattern-burst", about: "100,000 failed logins and a success, from a file", readings: 100 * k, source: burst, shape: login(), job: bruteForce(), input: fromFile},
		{name: "rule/topics-1k", about: "1,000 rules on different topics", readings: 300 * k, job: perTopic(averages(10*time.Second, 1)), input: fromMQTT0},

		{name: "format/json-array", about: "JSON, 100 readings a message", readings: m, shape: jsonArray().large()},
		{name: "format/json-nested", about: "JSON, 2 KB and nested", readings: 100 * k, shape: nested()},
		{name: "format/json-shuffled", about: "JSON, fields in changing order", readings: m, shape: shuffled()},
		{name: "format/json-text-time", about: "JSON, RFC 3339 times", readings: m, shape: textTime()},
		{name: "format/influx", about: "line protocol, one line a message", readings: m, shape: influx()},
		{name: "format/influx-large", about: "line protocol, 100 lines a message", readings: m, shape: influx().large()},
		{name: "format/senml", about: "SenML, one record a message", readings: m, shape: senml()},
		{name: "format/senml-large", about: "SenML, 100 records a message", readings: m, shape: senml().large()},
		{name: "format/sparkplug", about: "Sparkplug B over MQTT, one metric a message", readings: 300 * k, shape: sparkplug(), input: fromMQTT0},
		{name: "format/sparkplug-large", about: "Sparkplug B over MQTT, 100 metrics a message", readings: m, shape: sparkplug().large(), input: fromMQTT0},
		{name: "format/csv", about: "a CSV file", readings: 2 * m, shape: csv(), input: fromFile},
		{name: "format/capture", about: "a capture with payloads as text", readings: m, shape: capture(), input: fromFile},

		{name: "input/broker", about: "the built-in broker, 1,000 clients at QoS 1", readings: 200 * k, input: fromBroker},
		{name: "input/broker-steady", about: "the built-in broker at 2,000 readings/s", readings: 20 * k, rate: 2 * k, input: fromBroker},
		{name: "input/kafka-steady", about: "Kafka at 2,000 readings/s", readings: 20 * k, rate: 2 * k},
		{name: "input/kafka-idle", about: "goal/idle, with a Kafka input", measure: idle, readings: 100 * k, source: many, job: fiveMinutes, open: true},
		{name: "input/kafka-partitions", about: "12 Kafka partitions, compressed", readings: 2 * m, partitions: 12},
		{name: "input/memory-mqtt0", about: "goal/memory over MQTT at QoS 0", readings: m, source: many, job: fiveMinutes, open: true, input: fromMQTT0},
		{name: "input/memory-mqtt1", about: "goal/memory over MQTT at QoS 1", readings: m, source: many, job: fiveMinutes, open: true, input: fromMQTT1},
		{name: "input/composite-key", about: "a key of three fields", readings: m, shape: compositeKey()},
		{name: "input/disorder", about: "readings up to 8 s out of order", readings: m, source: disordered(sensors(k))},
		{name: "input/keys-100k", about: "100,000 sensors", readings: 2 * m, source: many},
		{name: "input/keys-1m", about: "1,000,000 sensors in open windows", readings: 2 * m, source: sensors(m), job: fiveMinutes, open: true},
		{name: "input/trickle", about: "10 readings/s at QoS 1", readings: 200, rate: 10, source: sensors(10), input: fromMQTT1},

		{name: "output/kafka", about: "an alert on every reading, to Kafka", readings: 200 * k, source: flapping, job: threshold()},
		{name: "output/mqtt", about: "an alert on every reading, to MQTT", readings: 50 * k, source: flapping, job: threshold(), output: toMQTT},
		{name: "output/latency-nagle", about: "goal/latency, with Mosquitto's default TCP settings", measure: latency, readings: 10 * k, rate: k, source: oneEach, job: threshold(), input: fromMQTT1, output: toMQTT, nagle: true, ekuiper: true},
		{name: "output/latency-kafka", about: "goal/latency, to Kafka", measure: latency, readings: 10 * k, rate: k, source: oneEach, job: threshold(), input: fromMQTT1},
		{name: "output/webhook", about: "an alert on every reading, to a webhook", readings: 20 * k, source: flapping, job: threshold(), output: toWebhook},
		{name: "output/stdout", about: "an alert on every reading, to standard output", readings: 200 * k, source: flapping, job: threshold(), output: toStdout},

		{name: "tool/cli", about: "commands, with 1,000 rules", measure: commands, readings: k, job: perTopic(fiveMinutes), open: true, input: fromMQTT0},
		{name: "tool/page", about: "the page's requests, with 100,000 keys and a third of them in alarm", measure: page, readings: 100 * k, source: many, job: fiveMinutes},
		{name: "tool/page-open", about: "ingest from 100,000 sensors with the page open, against none", measure: openPage, readings: 6 * m, source: many, job: fiveMinutes},
		{name: "tool/sync", about: "1,000 rules from MySQL (needs -mysql)", measure: centralSync, readings: k, job: perTopic(fiveMinutes), open: true, input: fromMQTT0},
	}
	for i := range all {
		all[i].fillIn()
	}
	return all
}

func (w *workload) fillIn() {
	if w.source == nil {
		w.source = sensors(1000)
	}
	if w.shape.encode == nil {
		w.shape = plain()
	}
	if w.job.rules == nil {
		w.job = averages(10*time.Second, 1)
	}
	if w.measure == nil {
		w.measure = stream
		if w.input == fromFile {
			w.measure = replay
		}
	}
}

// choose returns the workloads whose names match the patterns.
func choose(patterns []string) ([]workload, error) {
	if len(patterns) == 0 {
		patterns = []string{"goal/*"}
	}
	var chosen []workload
	for _, pattern := range patterns {
		matching := slices.DeleteFunc(workloads(), func(w workload) bool {
			ok, err := path.Match(pattern, w.name)
			return !ok || err != nil
		})
		if len(matching) == 0 {
			return nil, fmt.Errorf("no workload matches %q; -list names them, and flags go first", pattern)
		}
		chosen = append(chosen, matching...)
	}
	return chosen, nil
}
