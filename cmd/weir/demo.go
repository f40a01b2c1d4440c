package main

import (
	"context"
	"errors"
	"net"
	"os"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/config"
	"weir/cmd/weir/internal/demo"
	"weir/ingest/broker"
	"weir/webui"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run the gateway on simulated sensors, in a scratch folder",
		Long: "Run the real gateway, with its built-in broker and its page, on a simulated plant with one rule of each kind.\n" +
			"Alerts appear on standard output within seconds. Ctrl-C stops it and removes its data.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "weir-demo-")
			if err != nil {
				return err
			}
			return errors.Join(runDemo(cmd, dir), os.RemoveAll(dir))
		},
	}
}

func runDemo(cmd *cobra.Command, dir string) error {
	ctx, stop := untilStopped(cmd.Context())
	defer stop()
	c, err := config.Load("")
	if err != nil {
		return err
	}
	c.Gateway, c.Data = "demo", dir
	c.Web.Listen, c.Broker.Listen = usualOrFree(ctx, webui.DefaultListen), usualOrFree(ctx, broker.DefaultListen)
	g, err := openGateway(cmd, c, demo.Rules)
	if err != nil {
		return err
	}
	cmd.PrintErrln("Simulated sensors are publishing. The first alert comes within ten seconds; Ctrl-C stops the demo.")
	simulated := make(chan error)
	go func() {
		err := demo.Simulate(ctx, g.BrokerAddr())
		stop()
		simulated <- err
	}()
	return errors.Join(runGateway(ctx, g), <-simulated)
}

// usualOrFree is addr, unless something listens there already, as a real gateway may.
func usualOrFree(ctx context.Context, addr string) string {
	if listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr); err == nil && listener.Close() == nil {
		return addr
	}
	return "127.0.0.1:0"
}
