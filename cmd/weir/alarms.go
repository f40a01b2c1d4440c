package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weir/engine"
	"weir/webui"
)

var alarmID = regexp.MustCompile(`^[0-9a-f]{32}$`)

func alarmsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "alarms",
		Short: "List, acknowledge and shelve the running gateway's alarms",
		Example: "  weir alarms list\n" +
			"  weir alarms ack overheat freezer-1 --note 'on my way'\n" +
			"  weir alarms shelve overheat freezer-1 --for 2h --note defrosting\n" +
			"  weir alarms forget offline retired-sensor",
	}
	ack := alarmActionCommand("ack", engine.Acknowledge, "Say that someone has seen an alarm, which stops its reminders", "acknowledged")
	ack.Aliases = []string{"acknowledge"}
	cmd.AddCommand(
		alarmListCommand(),
		ack,
		alarmActionCommand("shelve", engine.Shelve, "Hold back a key's alerts for a time", "shelved"),
		alarmActionCommand("unshelve", engine.Unshelve, "End a shelf early", "unshelved"),
		alarmActionCommand("forget", engine.Forget, "Drop a retired key, and resolve its alarm", "forgotten"),
	)
	return cmd
}

func alarmListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the active alarms, most pressing first", Args: cobra.NoArgs}
	connect := clientFlag(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print what GET /api/alarms answers")
	limit := cmd.Flags().Int("limit", 1000, "list at most this many")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		var alarms []engine.AlarmView
		if err := client.Get(cmd.Context(), fmt.Sprint("/api/alarms?limit=", *limit), &alarms); err != nil {
			return usageIfBad(err)
		}
		if len(alarms) == *limit {
			cmd.PrintErrf("These are the first %d; there may be more. Raise --limit to see them.\n", *limit)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), alarms)
		}
		return printAlarms(cmd.OutOrStdout(), alarms)
	}
	return cmd
}

func printAlarms(w io.Writer, alarms []engine.AlarmView) error {
	out := newColumns(w)
	if len(alarms) == 0 {
		out.row("No active alarms.")
	} else {
		out.row("RULE", "KEY", "SEVERITY", "SINCE", "STATE", "MESSAGE")
	}
	for _, a := range alarms {
		state := "active"
		if !a.ShelvedUntil.IsZero() {
			state = "shelved until " + a.ShelvedUntil.Local().Format(time.DateTime)
		} else if a.Acknowledged {
			state = "acknowledged"
		}
		out.row(a.Rule, cmp.Or(a.KeyText, "-"), a.Severity, a.Since.Local().Format(time.DateTime), state, a.Message)
	}
	return out.Flush()
}

func alarmActionCommand(name string, kind engine.ActionKind, short, done string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " {RULE [KEY] | ALARM-ID}",
		Short: short,
		Long:  short + ".\nThe action is stored, and sent to the outputs. ALARM-ID is the alarm field of an alert.",
		Args:  cobra.RangeArgs(1, 2),
	}
	connect := clientFlag(cmd)
	var request webui.ActionRequest
	cmd.Flags().StringVar(&request.Key, "key", "", "the key, in place of KEY")
	cmd.Flags().StringVar(&request.Note, "note", "", "a note for whoever looks next")
	cmd.Flags().StringVar(&request.By, "by", "", "who is acting (default admin)")
	if kind == engine.Shelve {
		cmd.Flags().StringVar(&request.For, "for", "", "how long, such as 2h")
		cmd.Flags().TimeVar(&request.Until, "until", time.Time{}, []string{time.RFC3339}, "until when, such as 2027-01-02T18:00:00+01:00")
		cmd.MarkFlagsOneRequired("for", "until")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 2 && request.Key != "":
			return usageError{errors.New("give the key once: as KEY or with --key")}
		case len(args) == 2:
			request.Rule, request.Key = args[0], args[1]
		case request.Key == "" && alarmID.MatchString(args[0]):
			request.Alarm = args[0]
		default:
			request.Rule = args[0]
		}
		client, err := connect()
		if err != nil {
			return err
		}
		if err := client.Post(cmd.Context(), "/api/alarms/"+string(kind), request); err != nil {
			return usageIfBad(err)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", strings.TrimSpace(args[0]+" "+request.Key), done)
		return err
	}
	return cmd
}

func usageIfBad(err error) error {
	if errors.Is(err, webui.ErrBadRequest) {
		return usageError{err}
	}
	return err
}
