package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// startEKuiper runs the installation in the trial's folder, and gives it the
// workload's job with the settings under which it was found to be fastest.
func (t *trial) startEKuiper(ctx context.Context) error {
	if err := t.launchEKuiper(ctx); err != nil {
		return err
	}
	kind, topic := "kafka", readingsTopic
	var settings string
	if t.workload.input == fromKafka {
		settings = fmt.Sprintf(`{"brokers": %q}`, t.kafka.address)
	} else {
		kind, topic = "mqtt", t.filter()
		settings = fmt.Sprintf(`{"server": %q, "qos": %d, "protocolVersion": "3.1.1"}`, t.mqtt.url(), t.qos())
	}
	if _, err := t.request(ctx, http.MethodPut, "/metadata/sources/"+kind+"/confKeys/c", []byte(settings)); err != nil {
		return err
	}
	job := t.workload.job
	shared, keepAll := len(job.sql) > 1, `"disableBufferFullDiscard": true`
	if shared { // eKuiper refuses that option here, so its buffers must hold all that one watermark releases
		keepAll = `"bufferLength": 32768`
	}
	stream := fmt.Sprintf("CREATE STREAM s (sensorId string, temperature float, humidity float, `timestamp` bigint)"+
		` WITH (DATASOURCE=%q, TYPE=%q, FORMAT="json", CONF_KEY="c", TIMESTAMP="timestamp", SHARED="%t")`, topic, kind, shared)
	if _, err := t.request(ctx, http.MethodPost, "/streams", fmt.Appendf(nil, `{"sql": %q}`, stream)); err != nil {
		return err
	}
	for i, sql := range job.sql {
		rule := fmt.Appendf(nil, `{"id": "r%d", "sql": %q, "actions": [%s], "options": {"isEventTime": %t, "lateTolerance": "10s", %s}}`,
			i, sql, t.eKuiperSink(), job.span > 0, keepAll)
		if _, err := t.request(ctx, http.MethodPost, "/rules", rule); err != nil {
			return err
		}
	}
	return t.subject.await(ctx, "its rules to run", func() bool {
		rules, err := t.get(ctx, "/rules")
		return err == nil && strings.Count(string(rules), `"running"`) == len(job.sql)
	})
}

func (t *trial) eKuiperSink() string {
	if t.workload.output == toKafka {
		return fmt.Sprintf(`{"kafka": {"brokers": %q, "topic": %q}}`, t.kafka.address, alertsTopic)
	}
	return fmt.Sprintf(`{"mqtt": {"server": %q, "topic": %q, "qos": 1, "protocolVersion": "3.1.1"}}`, t.mqtt.url(), alertsTopic)
}

// launchEKuiper leaves the installation untouched, and keeps eKuiper to
// loopback: by default it listens on every interface.
func (t *trial) launchEKuiper(ctx context.Context) error {
	errs := []error{os.CopyFS(t.path("etc"), os.DirFS(filepath.Join(t.options.ekuiper, "etc")))}
	for _, dir := range []string{"data", "log", "plugins/sources", "plugins/sinks", "plugins/functions", "plugins/portable"} {
		errs = append(errs, os.MkdirAll(t.path(dir), 0o700))
	}
	rest, restErr := freeAddress()
	rpc, rpcErr := freeAddress()
	push, pushErr := freeAddress()
	program, err := filepath.Abs(filepath.Join(t.options.ekuiper, "bin", "kuiperd"))
	if err := errors.Join(append(errs, restErr, rpcErr, pushErr, err)...); err != nil {
		return err
	}
	cmd := exec.Command(program)
	cmd.Dir = t.dir
	cmd.Env = append(os.Environ(), "KuiperBaseKey="+t.dir,
		"KUIPER__BASIC__RESTIP=127.0.0.1", fmt.Sprint("KUIPER__BASIC__RESTPORT=", rest.Port),
		"KUIPER__BASIC__IP=127.0.0.1", fmt.Sprint("KUIPER__BASIC__PORT=", rpc.Port),
		"KUIPER__SOURCE__HTTPSERVERIP=127.0.0.1", fmt.Sprint("KUIPER__SOURCE__HTTPSERVERPORT=", push.Port),
		"KUIPER__BASIC__PPROF=false", "KUIPER__BASIC__PROMETHEUS=false", "KUIPER__BASIC__LOGLEVEL=error")
	p, err := t.spawn(cmd)
	if err != nil {
		return err
	}
	t.subject = subject{process: p, url: "http://" + rest.String(), taken: t.takenByEKuiper}
	return p.await(ctx, "its API to answer", func() bool {
		_, err := t.get(ctx, "/ping")
		return err == nil
	})
}

// takenByEKuiper asks how many messages have passed the first rule's decoder.
func (t *trial) takenByEKuiper(ctx context.Context) (int, error) {
	body, err := t.get(ctx, "/rules/r0/status")
	if err != nil {
		return 0, err
	}
	var status map[string]json.RawMessage
	if err := json.Unmarshal(body, &status); err != nil {
		return 0, err
	}
	for name, value := range status {
		if strings.HasSuffix(name, "decoder_0_records_out_total") {
			var taken int
			err := json.Unmarshal(value, &taken)
			return taken, err
		}
	}
	return 0, fmt.Errorf("eKuiper's rule has no decoder: %.300s", body)
}
