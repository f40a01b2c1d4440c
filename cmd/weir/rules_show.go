package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/config"
	"weir/engine/report"
	"weir/store/rules"
)

// ruleListing is what `weir rules list --json` prints.
type ruleListing struct {
	Rules    []rules.View     `json:"rules"`
	Lists    []rules.ListView `json:"lists"`
	Problems []report.Problem `json:"problems"`
}

func rulesListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show the rules, the settings in force and where each came from",
		Example: "  weir rules list\n  weir rules list --json | jq '.rules[].id'",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with definitions and defaults too")
	return onStore(cmd, func(_ *config.Config, store *rules.Store, _ []string) error {
		snapshot, err := store.Snapshot()
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), ruleListing{snapshot.Rules, snapshot.Lists, append([]report.Problem{}, snapshot.Problems...)})
		}
		return errors.Join(printRules(cmd.OutOrStdout(), snapshot), printRuleProblems(cmd.ErrOrStderr(), snapshot))
	})
}

func printRules(w io.Writer, snapshot *rules.Snapshot) error {
	out := newColumns(w)
	if len(snapshot.Rules) > 0 {
		out.row("RULE", "KIND", "OWNER", "KEY", "SETTING", "VALUE", "FROM")
	}
	for _, view := range snapshot.Rules {
		for _, s := range view.Settings {
			// Showing enabled gives a line to a rule that sets nothing.
			if s.Origin != rules.Default || s.Name == "enabled" {
				out.row(view.ID, view.Kind, string(view.Origin), cmp.Or(s.Key, "-"), s.Name, s.Value, provenance(s))
			}
		}
	}
	if len(snapshot.Lists) > 0 {
		out.row()
		out.row("LIST", "OWNER", "ENTRIES")
	}
	for _, list := range snapshot.Lists {
		out.row(list.Name, string(list.Origin), strconv.Itoa(list.Size))
	}
	return out.Flush()
}

func provenance(s rules.Setting) string {
	text := string(s.Origin)
	if s.Under != "" {
		text += ", in place of " + s.Under
	}
	if !s.Expires.IsZero() {
		text += ", until " + s.Expires.Format(time.RFC3339)
	}
	return text
}

func printRuleProblems(w io.Writer, snapshot *rules.Snapshot) error {
	out := newColumns(w)
	for _, problem := range snapshot.Problems {
		out.row("weir: " + problem.String())
	}
	return out.Flush()
}

func rulesExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Print the definitions and lists as a rules file",
		Long:    "Prints a file that apply and replay read. It has the definitions, without tweaks or central settings; weir backup keeps those too.",
		Example: "  weir rules export > rules.yaml",
		Args:    cobra.NoArgs,
	}
	return onStore(cmd, func(_ *config.Config, store *rules.Store, _ []string) error {
		snapshot, err := store.Snapshot()
		if err != nil {
			return err
		}
		file, err := store.Export()
		if err != nil {
			return err
		}
		_, err = cmd.OutOrStdout().Write(append(file.YAML(), settingsOver(snapshot)...))
		return err
	})
}

// settingsOver lists, as comments, the values in force that the definitions do not show.
func settingsOver(snapshot *rules.Snapshot) (comments []byte) {
	for _, view := range snapshot.Rules {
		for _, s := range view.Settings {
			if s.Origin != rules.Local && s.Origin != rules.Central {
				continue
			}
			comments = fmt.Appendf(comments, "# In force (%s): %s %s=%s", s.Origin, s.Rule, s.Name, s.Value)
			if s.Key != "" {
				comments = fmt.Appendf(comments, " for key %q", s.Key)
			}
			comments = append(comments, '\n')
		}
	}
	return comments
}

func rulesHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history [ID]",
		Short:   "Show the changes to all rules and lists, or to one, newest first",
		Example: "  weir rules history overheat\n  weir rules history --limit 0 --json",
		Args:    cobra.MaximumNArgs(1),
	}
	limit := cmd.Flags().Uint16("limit", 50, "show at most this many; 0 for all")
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with the old and new definitions too")
	return onStore(cmd, func(_ *config.Config, store *rules.Store, args []string) error {
		changes, err := store.History(cmp.Or(args...), int(*limit))
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), changes)
		}
		out := newColumns(cmd.OutOrStdout())
		out.row("AT", "ORIGIN", "BY", "CHANGE")
		for _, c := range changes {
			out.row(c.At.Format(time.RFC3339), string(c.Origin), cmp.Or(c.By, "-"), c.String())
		}
		return out.Flush()
	})
}
