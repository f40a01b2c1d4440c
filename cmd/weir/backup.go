package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/backup"
	"weir/cmd/weir/internal/config"
	"weir/store/durable"
	"weir/webui"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the rules, the state and the outbox to a file",
		Long: "Copy the rules, settings and lists, the open windows, partial matches and alarms, and the outbox to FILE.\n" +
			"The gateway may be running or stopped.",
		Example: "  weir backup /mnt/usb/gw-17.zip --config /etc/weir/weir.yaml",
		Args:    cobra.ExactArgs(1),
	}
	load := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		err = durable.Replace(durable.OS{}, args[0], func(f durable.File) error {
			return writeBackup(cmd.Context(), c, io.NewOffsetWriter(f, 0))
		})
		if err == nil {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "backed up %s to %s\n", c.Data, args[0])
		}
		return err
	}
	return cmd
}

func writeBackup(ctx context.Context, c *config.Config, w io.Writer) error {
	if _, err := os.Stat(c.Data); err != nil {
		return fmt.Errorf("there is nothing to back up: %w; name the gateway's configuration with --config", err)
	}
	if err := webui.NewClient(c.Data).Backup(ctx, w); !errors.Is(err, webui.ErrNotRunning) {
		return err
	}
	ruleStore, err := c.OpenRules(nil)
	if err != nil {
		return err
	}
	stateStore, err := c.OpenState(nil)
	if err != nil {
		return err
	}
	return errors.Join(backup.Write(w, stateStore, ruleStore), stateStore.Close())
}
