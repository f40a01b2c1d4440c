// Command weir runs window, pattern, reading and silence rules on sensor readings, on a gateway.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"weir/engine/strict"
)

// The exit statuses other than 0.
const (
	exitFailed = 1
	exitUsage  = 2 // bad usage, rules or configuration
)

// usageError marks a mistake of the user's, as opposed to a failure.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func main() {
	os.Exit(execute(context.Background(), rootCommand()))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Alarms on sensor readings, for gateways that nobody looks after",
		Long: "weir takes sensor readings over MQTT or Kafka, runs rules on them and forwards alerts.\n" +
			"It keeps alarming when the uplink, the clock or the power fails.",
		Example:       "  weir demo\n  weir run --config /etc/weir/weir.yaml\n  weir replay --rules rules.yaml readings.csv",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		runCommand(),
		demoCommand(),
		rulesCommand(),
		centralCommand(),
		checkCommand(),
		backupCommand(),
		restoreCommand(),
		alarmsCommand(),
		statusCommand(),
		passwordCommand(),
		replayCommand(),
		versionCommand(),
	)
	return root
}

// execute runs the command line and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	// cobra has no type for its own errors, but they all come before a command runs.
	started := false
	markStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started:
		root.PrintErrf("weir: %s\nRun '%s --help' for usage.\n", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return exitUsage
	case errors.As(err, new(strict.Errors)):
		root.PrintErrln(err)
		return exitUsage
	}
	root.PrintErrln("weir:", err)
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailed
}

// markStart has each command below parent set started when it begins,
// and makes a group of commands refuse a name that it does not have.
func markStart(parent *cobra.Command, started *bool) {
	for _, cmd := range parent.Commands() {
		markStart(cmd, started)
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				*started = true
				return profiled(func() error { return run(cmd, args) })
			}
		} else if cmd.HasSubCommands() {
			// A misspelt command would otherwise be reported as the flags that follow it.
			cmd.RunE, cmd.FParseErrWhitelist.UnknownFlags = needSubcommand, true
		}
	}
}

func needSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if len(args) == 0 {
		return fmt.Errorf("%s needs one of: %s", cmd.Name(), strings.Join(names, ", "))
	}
	return fmt.Errorf("%s has no command %q; it has: %s", cmd.Name(), args[0], strings.Join(names, ", "))
}
