package gateway

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/VictoriaMetrics/metrics"

	"weir/engine/alarm"
	"weir/engine/report"
	"weir/ingest"
	"weir/store/forward"
	"weir/webui"
)

// WriteMetrics implements webui.Gateway. Labels hold only inputs, outputs and fixed sets of words,
// never a rule, key or topic, so their number is bounded by the configuration.
func (g *Gateway) WriteMetrics(ctx context.Context, w io.Writer) error {
	var (
		s          webui.Status
		sent       map[alarm.Status]int64
		stateBytes int64
	)
	err := g.loop.do(ctx, func() {
		s, sent = g.status(), maps.Clone(g.loop.emitter.sent)
		_, stateBytes = g.loop.engine.Size()
	})
	if err != nil {
		return err
	}
	var e exposition
	e.family("weir_build_info", "The running version.").labelled("version", s.Version, 1)
	e.family("weir_messages_total", "Messages taken in and processed.").sample(float64(s.Messages))
	e.family("weir_alerts_total", "Alerts made.")
	for _, status := range []alarm.Status{alarm.Firing, alarm.Resolved, alarm.Acknowledged, alarm.Shelved, alarm.Unshelved, alarm.Forgotten} {
		e.labelled("status", string(status), float64(sent[status]))
	}
	e.setAside(s.SetAside)
	e.family("weir_rules", "Rules defined.").sample(float64(s.Rules))
	e.family("weir_keys", "Keys held, over all rules.").sample(float64(s.Keys))
	e.family("weir_state_bytes", "Memory that counts towards the limit on state.").sample(float64(stateBytes))
	e.family("weir_active_alarms", "Alarms that are active.").sample(float64(s.Alarms))
	e.family("weir_problems", "Things that are wrong now.").sample(float64(len(s.Problems)))
	e.connections(s)
	e.disk(s)
	metrics.WriteProcessMetrics(&e.text)
	_, err = e.text.WriteTo(w)
	return err
}

func (e *exposition) setAside(counts []report.Count) {
	byReason := map[report.Reason]int64{report.Late: 0, report.BadPayload: 0}
	for _, c := range counts {
		byReason[c.Reason] += c.Count
	}
	e.family("weir_set_aside_total", "Messages, readings and alerts that were set aside.")
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		e.labelled("reason", string(reason), float64(byReason[reason]))
	}
}

func (e *exposition) connections(s webui.Status) {
	inputs := func(name, help string, value func(ingest.Status) float64) {
		e.family(name, help)
		for _, in := range s.Inputs {
			e.labelled("input", in.Name, value(in))
		}
	}
	inputs("weir_input_up", "1 if the input is connected.", func(in ingest.Status) float64 { return bit(in.Up) })
	inputs("weir_input_backlog", "Messages known to be waiting.", func(in ingest.Status) float64 { return float64(in.Backlog) })
	outputs := func(name, help string, value func(forward.Status) float64) {
		e.family(name, help)
		for _, out := range s.Outputs {
			e.labelled("output", out.Name, value(out))
		}
	}
	outputs("weir_output_up", "1 if the output's last attempt went well.", func(o forward.Status) float64 { return bit(o.Up) })
	outputs("weir_output_sent_total", "Alerts delivered.", func(o forward.Status) float64 { return float64(o.Sent) })
	outputs("weir_output_backlog", "Alerts yet to be delivered.", func(o forward.Status) float64 { return float64(o.Backlog) })
	outputs("weir_output_oldest_unsent_seconds", "Age of the oldest unsent alert.", func(o forward.Status) float64 { return o.OldestSeconds })
	if s.Sync != nil {
		e.family("weir_central_up", "1 if the last sync reached the central database.").sample(bit(s.Sync.Connected))
	}
}

func (e *exposition) disk(s webui.Status) {
	d := s.Disk
	e.family("weir_disk_durable", "1 if the last commit was stored.").sample(bit(d.Durable))
	e.family("weir_disk_free_bytes", "Free space on the data folder's disk.").sample(float64(d.FreeBytes))
	e.family("weir_disk_written_bytes_total", "Bytes of state and outbox written.").sample(float64(d.WrittenBytes))
	e.family("weir_commits_total", "Commits written.").sample(float64(d.Commits))
	e.family("weir_checkpoints_total", "Checkpoints written.").sample(float64(d.Checkpoints))
	e.family("weir_outbox_bytes", "Size of the outbox.").sample(float64(d.OutboxBytes))
	e.family("weir_outbox_dropped_total", "Records that a full outbox dropped.")
	e.labelled("kind", "alert", float64(d.DroppedAlerts))
	e.labelled("kind", "late", float64(d.DroppedLate))
	e.labelled("kind", "result", float64(d.DroppedResults))
}

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// exposition builds Prometheus text, one family after another.
type exposition struct {
	text bytes.Buffer
	name string
}

// family begins a metric. By Prometheus's convention, its name says whether it is a counter.
func (e *exposition) family(name, help string) *exposition {
	kind := "gauge"
	if e.name = name; strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(&e.text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	return e
}

func (e *exposition) sample(v float64) {
	fmt.Fprintln(&e.text, e.name, strconv.FormatFloat(v, 'f', -1, 64))
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (e *exposition) labelled(label, text string, v float64) {
	fmt.Fprintf(&e.text, "%s{%s=\"%s\"} %s\n", e.name, label, labelEscaper.Replace(text), strconv.FormatFloat(v, 'f', -1, 64))
}
