package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/config"
	"weir/ingest/connect"
)

const checkTimeout = 10 * time.Second

// A check is one thing that weir check tries.
type check struct {
	what string
	try  func(context.Context) error
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [RULES...]",
		Short: "Check the configuration, rules files and every connection",
		Long: "Check the configuration and any rules files, then try every input, output and the central database,\n" +
			"and say in words what is wrong. It changes nothing, sends no alert, and does not disturb a running gateway.",
		Example: "  weir check --config /etc/weir/weir.yaml\n  weir check rules.yaml",
	}
	load := configFlag(cmd)
	files := cmd.Flags().StringArray("rules", nil, "a rules `FILE` to check, like one given as an argument")
	offline := cmd.Flags().Bool("offline", false, "check only the files, and try no connection")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		var checks []check
		passed := func(context.Context) error { return nil }
		if c.Path != "" {
			checks = append(checks, check{"configuration " + c.Path, passed})
		}
		var mistakes []error
		for _, path := range append(args, *files...) {
			_, err := readRulesFile(cmd, c, path)
			checks, mistakes = append(checks, check{"rules " + path, passed}), append(mistakes, err)
		}
		if err := errors.Join(mistakes...); err != nil {
			return err
		}
		checks = append(checks, check{"stored rules in " + c.Data, func(context.Context) error { return checkStoredRules(c) }})
		if !*offline {
			checks = append(checks, connectionChecks(c)...)
		}
		return runChecks(cmd.Context(), cmd.OutOrStdout(), checks)
	}
	return cmd
}

func checkStoredRules(c *config.Config) error {
	store, err := c.OpenRules(nil)
	if err != nil {
		return err
	}
	snapshot, err := store.Snapshot()
	if err != nil {
		return err
	}
	var faults []error
	for _, p := range snapshot.Problems {
		if p.Code != "no_rules" { // a gateway is checked before it has any
			faults = append(faults, errors.New(p.String()))
		}
	}
	return errors.Join(faults...)
}

func connectionChecks(c *config.Config) (checks []check) {
	for _, in := range c.Inputs {
		if in.MQTT != nil {
			checks = append(checks, check{"input " + in.MQTT.InputName(), inWords(in.MQTT.Check)})
		} else {
			checks = append(checks, check{"input " + in.Kafka.InputName(), inWords(in.Kafka.Check)})
		}
	}
	for _, out := range c.Outputs {
		checks = append(checks, check{"output " + out.Name(), inWords(out.Check)})
	}
	if c.Central != nil {
		checks = append(checks, check{"central database", c.Central.Check})
	}
	return checks
}

// inWords gives the failure of a connection as its cause and remedy, as a running gateway shows it.
func inWords(try func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := try(ctx)
		if err == nil {
			return nil
		}
		cause, remedy := connect.Explain(err)
		return errors.New(strings.TrimSuffix(cause+"; "+remedy, "; "))
	}
}

// runChecks tries all at once, so that dead servers cost one timeout between them.
func runChecks(ctx context.Context, w io.Writer, checks []check) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	faults := make([]error, len(checks))
	var trying sync.WaitGroup
	for i, c := range checks {
		trying.Go(func() { faults[i] = c.try(ctx) })
	}
	trying.Wait()
	failed := 0
	for i, c := range checks {
		line := "ok      " + c.what
		if faults[i] != nil {
			failed++
			line = fmt.Sprintf("FAILED  %s: %v", c.what, faults[i])
		}
		if _, err := fmt.Fprintln(w, line); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d checks failed", failed, len(checks))
	}
	return nil
}
