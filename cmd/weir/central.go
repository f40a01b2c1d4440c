package main

import (
	"errors"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/config"
	"weir/store/central"
	"weir/store/rules"
)

func centralCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "central",
		Short: "Set up the central MySQL database, and publish rules to it",
	}
	cmd.AddCommand(centralInitCommand(), centralPushCommand(), centralDetachCommand())
	return cmd
}

// onCentral adds --config to a command that needs the configuration to have a central block.
func onCentral(cmd *cobra.Command, run func(c *config.Config, args []string) error) *cobra.Command {
	load := configFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		if c.Central == nil {
			return usageError{errors.New(`no central database is configured; give --config a file with central: {dsn: "user:password@tcp(host:3306)/database"}`)}
		}
		return run(c, args)
	}
	return cmd
}

func centralInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Create weir's tables; safe to repeat",
		Example: "  weir central init --config office.yaml",
		Args:    cobra.NoArgs,
	}
	return onCentral(cmd, func(c *config.Config, _ []string) error {
		switch err := c.Central.Init(cmd.Context()); {
		case errors.Is(err, central.ErrNoTriggers):
			cmd.PrintErrf("weir: %v\nGateways will checksum the tables at every sync, which costs the server more. "+
				"To spare it, run init again with an account that may create triggers.\n", err)
		case err != nil:
			return err
		}
		return printChanges(cmd.OutOrStdout(), []string{"weir_rules, weir_settings, weir_lists and weir_revisions are ready"})
	})
}

func centralPushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "push FILE",
		Short:   "Publish the rules and lists of a file",
		Long:    "Adds or replaces the file's rules and lists in the central database, and leaves other rows alone. One mistake, and nothing changes.",
		Example: "  weir central push rules.yaml --config office.yaml\n  weir central push cold.yaml --gateways 'cold-*,gw-17' --config office.yaml",
		Args:    cobra.ExactArgs(1),
	}
	gateways := cmd.Flags().String("gateways", central.Everyone, "the gateways that it is for: names or globs, with commas between")
	return onCentral(cmd, func(c *config.Config, args []string) error {
		if err := central.CheckGateways(*gateways); err != nil {
			return usageError{err}
		}
		file, err := readRulesFile(cmd, c, args[0])
		if err != nil {
			return err
		}
		changes, err := c.Central.Push(cmd.Context(), file, *gateways)
		if err != nil {
			return err
		}
		return printChanges(cmd.OutOrStdout(), changes)
	})
}

func centralDetachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "detach",
		Short:   "Make this gateway's central rules, settings and lists its own",
		Long:    "For a gateway that no longer follows a central database. Every value in force stays, and can then be edited here.",
		Example: "  weir central detach --config /etc/weir/weir.yaml",
		Args:    cobra.NoArgs,
	}
	return editsStore(cmd, func(c *config.Config, store *rules.Store, _ []string) ([]rules.Change, error) {
		if c.Central != nil {
			return nil, usageError{errors.New("the next sync would undo this; remove the central block from the configuration and restart the gateway first")}
		}
		return store.Detach(operator())
	})
}
