package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/backup"
	"weir/cmd/weir/internal/config"
	"weir/store/state"
)

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Bring back what weir backup saved",
		Long: "Make the rules, settings and lists those of the backup. A running gateway follows within a second.\n\n" +
			"A data folder in which no gateway has run yet, as on a replacement, also gets the backup's open windows,\n" +
			"alarms and outbox. One that has its own keeps them, since they are newer.",
		Example: "  weir restore /mnt/usb/gw-17.zip --config /etc/weir/weir.yaml",
		Args:    cobra.ExactArgs(1),
	}
	load := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		file, err := backup.Open(args[0])
		if err != nil {
			return usageError{err}
		}
		return errors.Join(restore(cmd, c, file), file.Close())
	}
	return cmd
}

func restore(cmd *cobra.Command, c *config.Config, file backup.File) error {
	outcome := "restored the open windows, alarms and outbox"
	if err := file.RestoreState(c.Data); errors.Is(err, state.ErrLocked) || errors.Is(err, state.ErrExists) {
		outcome = "kept the gateway's own open windows, alarms and outbox"
	} else if err != nil {
		return err
	}
	store, err := c.OpenRules(nil)
	if err != nil {
		return err
	}
	changes, err := file.RestoreRules(store, "restore")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "restored the rules, with %d changes; %s\n", len(changes), outcome)
	return err
}
