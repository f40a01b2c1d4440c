package main

import (
	"context"
	_ "embed"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/config"
	"weir/cmd/weir/internal/footprint"
	"weir/cmd/weir/internal/gateway"
)

//go:embed overheat.yaml
var overheatRule []byte

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the gateway",
		Long: "Run the gateway until SIGTERM or Ctrl-C.\n\n" +
			"With no configuration file it keeps its data in ./weir-data, runs the built-in MQTT broker and the page\n" +
			"on loopback, starts with the overheat rule, and prints alerts on standard output.",
		Example: "  weir run\n  weir run --config /etc/weir/weir.yaml",
		Args:    cobra.NoArgs,
	}
	load := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		var seed []byte
		if c.Path == "" {
			seed = overheatRule
		}
		ctx, stop := untilStopped(cmd.Context())
		defer stop()
		g, err := openGateway(cmd, c, seed)
		if err != nil {
			return err
		}
		return runGateway(ctx, g)
	}
	return cmd
}

// untilStopped returns a context that ends when weir is told to stop. A closed terminal or pipe
// must not stop the alarms, so the signals for those are ignored.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
	return signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
}

// openGateway opens a gateway and says where to find it.
func openGateway(cmd *cobra.Command, c *config.Config, seed []byte) (*gateway.Gateway, error) {
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	g, err := gateway.Open(c, gateway.Options{Version: version, Log: log, Stdout: cmd.OutOrStdout(), Seed: seed})
	if err != nil {
		return nil, err
	}
	started := []any{"version", version, "gateway", c.Gateway, "data", c.Data, "page", g.Web().URL()}
	if addr := g.BrokerAddr(); addr != "" {
		started = append(started, "broker", addr)
	}
	log.Info("weir is running", started...)
	if password := g.Web().FirstPassword(); password != "" {
		cmd.PrintErrf("\nOpen %s and log in as admin with the password %s\nIt is shown only this once; weir password makes a new one.\n\n",
			g.Web().URL(), password)
	}
	return g, nil
}

// runGateway runs g until ctx ends, in as little memory as it can.
func runGateway(ctx context.Context, g *gateway.Gateway) error {
	var keeper sync.WaitGroup
	defer keeper.Wait()
	running, stopped := context.WithCancel(context.WithoutCancel(ctx)) // the last checkpoint comes after ctx ends
	defer stopped()
	keeper.Go(func() { footprint.Keep(running) })
	return g.Run(ctx)
}
