package main

import (
	"os"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/config"
	"weir/engine/rule"
)

// configFlag gives cmd and the commands below it --config, and returns the function that loads it.
func configFlag(cmd *cobra.Command) func() (*config.Config, error) {
	path := cmd.PersistentFlags().StringP("config", "c", os.Getenv("WEIR_CONFIG"), "the configuration `FILE`; WEIR_CONFIG sets its default")
	return func() (*config.Config, error) { return config.Load(*path) }
}

// readRulesFile reads and validates a rules file; - is standard input.
func readRulesFile(cmd *cobra.Command, c *config.Config, path string) (*rule.File, error) {
	var data []byte
	var err error
	if path == "-" {
		data, err = config.Read(cmd.InOrStdin())
	} else {
		data, err = config.ReadFile(path)
	}
	if err != nil {
		return nil, usageError{err}
	}
	return c.Limits.Rule().ParseFile(path, data)
}
