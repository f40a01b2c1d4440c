package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/config"
	"weir/engine/rule"
	"weir/store/rules"
)

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "Apply, list and tweak rules",
		Long:  "These commands work whether or not the gateway is running. A running one follows within a second.",
	}
	cmd.AddCommand(
		rulesApplyCommand(), rulesListCommand(), rulesExportCommand(), rulesDeleteCommand(), rulesSetCommand(),
		rulesRevertCommand(), rulesHistoryCommand(),
	)
	return cmd
}

// onStore adds --config to a command and has it run on that configuration's rule store.
func onStore(cmd *cobra.Command, run func(c *config.Config, store *rules.Store, args []string) error) *cobra.Command {
	load := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		store, err := c.OpenRules(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		if err != nil {
			return err
		}
		if err = run(c, store, args); errors.Is(err, rules.ErrCentral) && c.Central == nil {
			err = fmt.Errorf("%w\nThis gateway no longer has a central block; `weir central detach` makes the central rules its own", err)
		}
		if errors.Is(err, rules.ErrInvalid) || errors.Is(err, rules.ErrNotFound) || errors.Is(err, rules.ErrCentral) {
			return usageError{err}
		}
		return err
	}
	return cmd
}

// editsStore is onStore for a command that changes the store and says what it changed.
func editsStore(cmd *cobra.Command, edit func(c *config.Config, store *rules.Store, args []string) ([]rules.Change, error)) *cobra.Command {
	return onStore(cmd, func(c *config.Config, store *rules.Store, args []string) error {
		changes, err := edit(c, store, args)
		if err != nil {
			return err
		}
		lines := make([]string, len(changes))
		for i, change := range changes {
			lines[i] = change.String()
		}
		return printChanges(cmd.OutOrStdout(), lines)
	})
}

func printChanges(w io.Writer, changes []string) error {
	out := newColumns(w)
	for _, change := range changes {
		out.row(change)
	}
	if len(changes) == 0 {
		out.row("nothing changed")
	}
	return out.Flush()
}

// operator names whoever runs the command, for the history.
func operator() string {
	name := os.Getenv("SUDO_USER")
	if me, err := user.Current(); name == "" && err == nil {
		name = me.Username
	}
	return strings.TrimSpace(name + " (command line)")
}

func rulesApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "apply FILE",
		Short:   "Add or replace the rules and lists of a file",
		Long:    "Adds or replaces the file's rules and lists, and leaves the others alone. One mistake, and nothing changes.",
		Example: "  weir rules apply rules.yaml\n  weir rules apply - < rules.yaml",
		Args:    cobra.ExactArgs(1),
	}
	return editsStore(cmd, func(c *config.Config, store *rules.Store, args []string) ([]rules.Change, error) {
		file, err := readRulesFile(cmd, c, args[0])
		if err != nil {
			return nil, err
		}
		return store.Apply(file, operator())
	})
}

func rulesDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete ID",
		Short:   "Delete a rule or a list",
		Example: "  weir rules delete overheat\n  weir rules delete --list trusted",
		Args:    cobra.ExactArgs(1),
	}
	isList := cmd.Flags().Bool("list", false, "delete the list of this name")
	return editsStore(cmd, func(_ *config.Config, store *rules.Store, args []string) ([]rules.Change, error) {
		if *isList {
			return store.DeleteList(args[0], rules.Edit{By: operator()})
		}
		return store.Delete(args[0], rules.Edit{By: operator()})
	})
}

func rulesSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set ID SETTING=VALUE...",
		Short: "Tweak a rule's settings, leaving its definition as it is",
		Long:  "The settings are above, below, window, within, for, clear_for, clear_margin, silent_for, enabled and the rule's params.",
		Example: "  weir rules set overheat above=40 window=7m\n  weir rules set overheat above=-15 --key freezer-1\n" +
			"  weir rules set overheat enabled=false --for 2h",
		Args: cobra.MinimumNArgs(2),
	}
	key := keyFlag(cmd)
	var length rule.Duration
	cmd.Flags().Func("for", "end the tweak after this `duration`, such as 2h", func(text string) error {
		if err := length.UnmarshalText([]byte(text)); err != nil || length > 0 {
			return err
		}
		return errors.New("write a duration of more than 0s, or leave the flag out")
	})
	return editsStore(cmd, func(_ *config.Config, store *rules.Store, args []string) ([]rules.Change, error) {
		values, err := parseAssignments(args[1:])
		if err != nil {
			return nil, usageError{err}
		}
		return store.Set(args[0], rules.Tweaking{Key: *key, Values: values, For: time.Duration(length)}, rules.Edit{By: operator()})
	})
}

// keyFlag adds --key. An empty one, as from an unset shell variable, must not mean the whole rule.
func keyFlag(cmd *cobra.Command) *string {
	var key string
	cmd.Flags().Func("key", "only this `key` of the rule; a composite one is written a,b", func(text string) error {
		if key = text; key == "" {
			return errors.New("name a key, or leave the flag out for the whole rule")
		}
		return nil
	})
	return &key
}

func parseAssignments(args []string) (map[string]string, error) {
	values := map[string]string{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("%q is not SETTING=VALUE; write it like above=28, with no spaces", arg)
		}
		if _, twice := values[name]; twice {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		values[name] = value
	}
	return values, nil
}

func rulesRevertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revert ID [SETTING...]",
		Short:   "End local tweaks",
		Long:    "Ends the named tweaks. With none named it ends all of the key's, or without --key all of the rule's, every key's too.",
		Example: "  weir rules revert overheat\n  weir rules revert overheat above --key freezer-1",
		Args:    cobra.MinimumNArgs(1),
	}
	key := keyFlag(cmd)
	return editsStore(cmd, func(_ *config.Config, store *rules.Store, args []string) ([]rules.Change, error) {
		if len(args) == 1 {
			return store.Revert(args[0], *key, rules.Edit{By: operator()})
		}
		return store.Set(args[0], rules.Tweaking{Key: *key, Revert: args[1:]}, rules.Edit{By: operator()})
	})
}
