package config_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/cmd/weir/internal/config"
	"weir/engine/strict"
)

const secret = `hunter2#: "x"`

func parse(source string) (*config.Config, error) {
	return config.Parse("weir.yaml", []byte(source), func(name string) (string, bool) { return secret, name == "SECRET" })
}

func TestOnlyRunningWithNoFileStartsTheBroker(t *testing.T) {
	none, err := config.Load("")
	if err != nil || none.Broker == nil || none.Gateway == "" || none.CommitInterval != 5*time.Second {
		t.Errorf("with no file: %+v, %v", none, err)
	}
	if empty, err := parse(""); err != nil || empty.Broker != nil || empty.Limits != none.Limits || empty.Web != none.Web {
		t.Errorf("with an empty file: %+v, %v", empty, err)
	}
	if _, err := config.Load(filepath.Join(t.TempDir(), "absent.yaml")); !errors.As(err, new(strict.Errors)) {
		t.Errorf("with a missing file: %v", err)
	}
}

func TestValuesReachTheirComponents(t *testing.T) {
	c, err := parse(`
timezone: "+08:00"
broker:
limits: {payload: 64KiB, keys: 1e3, idle: 1d}
inputs:
  - mqtt: {url: "tcp://127.0.0.1:1884", topics: a/#, username: u, password: "${SECRET}"}
`)
	if err != nil {
		t.Fatal(err)
	}
	_, offset := time.Unix(0, 0).In(c.Decoder().Zone).Zone()
	limits := c.Limits.Engine()
	if offset != 8*3600 || c.Broker == nil || c.Decoder().MaxPayload != 64<<10 || string(c.Inputs[0].MQTT.Password) != secret ||
		limits.Keys != 1000 || limits.Idle != 24*time.Hour || limits.State != 256<<20 {
		t.Errorf("got %+v", c)
	}
}

func TestKafkaInputsAreJoinedOrNamedApart(t *testing.T) {
	c, err := parse(`
inputs:
  - kafka: {brokers: "127.0.0.1:9092", topics: a}
  - kafka: {brokers: "127.0.0.1:9092", topics: c, start: earliest}
  - kafka: {brokers: "127.0.0.1:9092", topics: b, start: latest}
`)
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Inputs) != 2 || !slices.Equal(c.Inputs[0].Kafka.Topics, []string{"a", "b"}) || c.Inputs[1].Kafka.InputName() != "kafka/c" {
		t.Errorf("got %+v", c.Inputs)
	}
}

func TestMistakesHaveALineAndNoSecret(t *testing.T) {
	const mqtt, kafka = "\n- mqtt: {url: '127.0.0.1:1884', ", "\n- kafka: {brokers: '127.0.0.1:9092', "
	for source, want := range map[string]string{
		"inputs:" + mqtt + "topics: a/#}" + mqtt + "topics: $share/g/+/b}":                "weir.yaml:3: inputs[1]: +/b overlaps a/#",
		"inputs:" + mqtt + "topics: a, client_id: x}" + mqtt + "topics: b, client_id: x}": "disconnect the other",
		"inputs:" + mqtt + "topics: a, name: x}" + kafka + "topics: b, name: x}":          "has this name",
		"inputs:" + kafka + "topics: a}" + kafka + "topics: [b, a], partitions: 1}":       "count twice",
		"inputs:" + kafka + "topics: a, start: '${SECRET}'}":                              "${SECRET}",
		"inputs:" + mqtt + "topics: a, username: u, password: x,hunter2}":                 "a comma ends an entry",
		"inputs:\n- mqtt:\n    url: 127.0.0.1\n    topics: a\n    qos: 2":                 "weir.yaml:5:",
		"inputs:\n- {}":  "exactly one of",
		"outputs:\n- {}": "exactly one of",
		"central: {dsn: 'u:${DB}@tcp(h:3306)/d'}": "DB is not set",
		"central: u:hunter2@tcp(h:3306)/d":        "the names are dsn",
		"limits: {outbox: 256}":                   "256 B is out of range",
		"commit_interval: 5":                      "no unit",
		"web:\n  listn: 127.0.0.1:80":             "weir.yaml:2: web: unknown field \"listn\"; did you mean listen?",
		"rules: []":                               "weir rules apply",
	} {
		_, err := parse(source)
		var errs strict.Errors
		if !errors.As(err, &errs) || len(errs) != 1 || errs[0].Line == 0 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngot %v, want %q", source, err, want)
		}
	}
}
