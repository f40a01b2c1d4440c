package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// The files of a trial.
const (
	configFile = "weir.yaml"
	rulesFile  = "rules.yaml"
)

// password guards a gateway that lives for seconds on loopback and holds made-up readings.
const password = "weir-bench-password"

// startWeir runs weir with the workload's rules.
func (t *trial) startWeir(ctx context.Context) error {
	if err := t.configureWeir(""); err != nil {
		return err
	}
	if err := t.weirCommand(ctx, "rules", "apply", t.path(rulesFile)); err != nil {
		return err
	}
	return t.launchWeir(ctx)
}

// configureWeir writes the rules file and a configuration that names addresses
// and sets nothing else, but for the extra lines.
func (t *trial) configureWeir(extra string) error {
	web, err := freeAddress()
	if err != nil {
		return err
	}
	t.subject = subject{url: "http://" + web.String(), taken: t.takenByWeir}
	config := fmt.Appendf(nil, "gateway: bench\ndata: %q\nweb: {listen: %q}\n%s", t.path("data"), web, extra)
	switch t.workload.input {
	case fromKafka:
		config = fmt.Appendf(config, "inputs: [{kafka: {brokers: [%q], topics: [%s]}}]\n", t.kafka.address, readingsTopic)
	case fromBroker:
		config = fmt.Appendf(config, "broker: {listen: %q}\n", t.broker.address)
	default:
		config = fmt.Appendf(config, "inputs: [{mqtt: {url: %q, topics: [%q], qos: %d}}]\n", t.mqtt.url(), t.filter(), t.qos())
	}
	switch t.workload.output {
	case toKafka:
		config = fmt.Appendf(config, "outputs: [{kafka: {brokers: [%q], topic: %s}}]\n", t.kafka.address, alertsTopic)
	case toMQTT:
		config = fmt.Appendf(config, "outputs: [{mqtt: {url: %q, topic: %s}}]\n", t.mqtt.url(), alertsTopic)
	case toWebhook:
		config = fmt.Appendf(config, "outputs: [{webhook: {url: %q}}]\n", t.webhook)
	}
	return errors.Join(t.write(configFile, config), t.writeRules())
}

func (t *trial) writeRules() error {
	return t.write(rulesFile, t.workload.job.rulesFile(t.workload.shape))
}

// launchWeir starts the configured gateway and waits for it to report good health.
func (t *trial) launchWeir(ctx context.Context) (err error) {
	cmd := t.measuredWeir("run", "--config", t.path(configFile))
	if t.workload.output == toStdout {
		cmd.Stdout = &t.alerts
	}
	if t.subject.process, err = t.spawn(cmd); err != nil {
		return err
	}
	return t.subject.await(ctx, "good health", func() bool {
		_, err := t.get(ctx, "/healthz")
		return err == nil
	})
}

// measuredWeir prepares the run of weir that the figures, and any profile, come from.
func (t *trial) measuredWeir(args ...string) *exec.Cmd {
	cmd := exec.Command(t.options.weir, args...)
	cmd.Env = append(os.Environ(), "WEIR_PASSWORD="+password)
	if dir := t.options.profiles; dir != "" {
		cmd.Env = append(cmd.Env, "WEIR_CPU_PROFILE="+filepath.Join(dir, strings.ReplaceAll(t.workload.name, "/", "-")+".prof"))
	}
	return cmd
}

// weirCommand runs a subcommand on the trial's configuration.
func (t *trial) weirCommand(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, t.options.weir, append(args, "--config", t.path(configFile))...)
	cmd.Env = append(os.Environ(), "WEIR_PASSWORD="+password)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("weir %s: %w:\n%.2000s", strings.Join(args, " "), err, output)
	}
	return nil
}

func (t *trial) takenByWeir(ctx context.Context) (int, error) {
	metrics, err := t.get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	var total float64
	for line := range strings.Lines(string(metrics)) {
		if fields := strings.Fields(line); strings.HasPrefix(line, "weir_messages_total") {
			n, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			if err != nil {
				return 0, err
			}
			total += n
		}
	}
	return int(total), nil
}

func (t *trial) get(ctx context.Context, path string) ([]byte, error) {
	return t.request(ctx, http.MethodGet, path, nil)
}

// request calls the subject's HTTP API.
func (t *trial) request(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, t.subject.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if !t.onPeer {
		request.SetBasicAuth("admin", password)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.300s", method, path, response.Status, answer)
	}
	return answer, err
}
