package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"weir/engine/strict"
	"weir/ingest"
	"weir/store/central"
	"weir/store/forward"
	"weir/webui"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show how the running gateway is, and what is wrong",
		Example: "  weir status --config /etc/weir/weir.yaml\n  weir status --json | jq .problems",
		Args:    cobra.NoArgs,
	}
	connect := clientFlag(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print what GET /api/status answers")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		var status webui.Status
		if err := client.Get(cmd.Context(), "/api/status", &status); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), status)
		}
		return printStatus(cmd.OutOrStdout(), status)
	}
	return cmd
}

// clientFlag adds --config, and returns a way to the gateway that runs on that configuration.
func clientFlag(cmd *cobra.Command) func() (*webui.Client, error) {
	load := configFlag(cmd)
	return func() (*webui.Client, error) {
		c, err := load()
		if err != nil {
			return nil, err
		}
		return webui.NewClient(c.Data), nil
	}
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// columns aligns rows of cells for a terminal.
type columns struct{ *tabwriter.Writer }

func newColumns(w io.Writer) columns { return columns{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// row escapes control characters, since a device's text must not steer the terminal.
func (c columns) row(cells ...string) {
	for i, cell := range cells {
		if strings.ContainsFunc(cell, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			cells[i] = strconv.QuoteToGraphic(cell)
		}
	}
	fmt.Fprintln(c, strings.Join(cells, "\t"))
}

func (c columns) section(title string) {
	c.row()
	c.row(title)
}

func printStatus(w io.Writer, s webui.Status) error {
	out := newColumns(w)
	out.row(fmt.Sprintf("%s: weir %s, running for %s", s.Gateway, s.Version, roughly(s.Uptime)))
	out.row("  Active alarms", humanize.Comma(int64(s.Alarms)))
	out.row("  Rules", humanize.Comma(int64(s.Rules)))
	out.row("  Keys", humanize.Comma(int64(s.Keys)))
	out.row("  Messages in", humanize.Comma(s.Messages))
	out.row("  Alerts raised", humanize.Comma(s.Alerts))
	out.row("  Disk", fmt.Sprintf("%s free of %s", humanize.IBytes(uint64(s.Disk.FreeBytes)), humanize.IBytes(uint64(s.Disk.TotalBytes))))
	out.row("  Outbox", fmt.Sprintf("%s of %s", humanize.IBytes(uint64(s.Disk.OutboxBytes)), humanize.IBytes(uint64(s.Disk.OutboxLimit))))
	printConnections(out, s)

	if len(s.SetAside) > 0 {
		out.section("Set aside")
	}
	for _, count := range s.SetAside {
		out.row("  "+string(count.Reason), humanize.Comma(count.Count), cmp.Or(count.Rule, "before any rule"))
	}

	if len(s.Problems) == 0 {
		out.section("No problems.")
	} else {
		out.section("Problems")
	}
	for _, problem := range s.Problems {
		if strings.Contains(problem.Message, problem.Subject) {
			out.row("  - " + problem.Message)
		} else {
			out.row("  - " + problem.Subject)
			out.row("    " + problem.Message)
		}
		if problem.Remedy != "" {
			out.row("    To do: " + problem.Remedy)
		}
	}
	return out.Flush()
}

func printConnections(out columns, s webui.Status) {
	out.section("Inputs")
	for _, input := range s.Inputs {
		out.row("  "+input.Name, inputState(input), strings.Join(input.Topics, ", "))
	}
	out.section("Outputs")
	for _, output := range s.Outputs {
		out.row("  "+output.Name, upOrDown(output.Up), outputBacklog(output))
	}
	if s.Sync != nil {
		last := "no sync since weir started"
		if !s.Sync.LastSync.IsZero() {
			last = "last sync " + roughly(s.Time.Sub(s.Sync.LastSync).Seconds()) + " ago"
		}
		out.section("Central database")
		out.row("  "+s.Sync.Server, syncState(s.Sync), last)
	}
}

func upOrDown(up bool) string {
	if up {
		return "up"
	}
	return "DOWN"
}

func syncState(sync *central.Status) string {
	if sync.Connected && sync.Error != "" {
		return "FAILING"
	}
	return upOrDown(sync.Connected)
}

func inputState(input ingest.Status) string {
	if input.Up && !input.CaughtUp {
		return "catching up"
	}
	return upOrDown(input.Up)
}

func outputBacklog(output forward.Status) string {
	text := fmt.Sprintf("%s sent, %s waiting", humanize.Comma(output.Sent), humanize.Comma(output.Backlog))
	if output.Backlog > 0 {
		text += ", the oldest for " + roughly(output.OldestSeconds)
	}
	return text
}

// roughly words a number of seconds, without the small change of a long time.
func roughly(seconds float64) string {
	d := time.Duration(max(seconds, 0)) * time.Second
	if d > time.Hour {
		d = d.Round(time.Minute)
	}
	return strict.FormatDuration(d)
}
