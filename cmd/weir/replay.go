package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"weir/cmd/weir/internal/replay"
	"weir/ingest/file"
	"weir/ingest/payload"
)

func replayCommand() *cobra.Command {
	var rulesFile string
	var o replay.Options
	var dates payload.DateOrder
	cmd := &cobra.Command{
		Use:   "replay --rules FILE [INPUT...]",
		Short: "Run rules over saved readings",
		Long: "Runs rules over files, or over standard input, as the gateway would have.\n" +
			"Alerts go to standard output as JSON lines, and a summary to standard error.\n" +
			"Of a configuration, only the timezone and the limits are used.",
		Example: "  weir replay --rules rules.yaml readings.csv\n" +
			"  mosquitto_sub -t 'sensors/#' -F %j -W 600 | weir replay --rules rules.yaml --all",
	}
	load := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, inputs []string) error {
		if err := checkReplayFiles(rulesFile, o.Late, inputs); err != nil {
			return usageError{err}
		}
		c, err := load()
		if err != nil {
			return err
		}
		rules, err := readRulesFile(cmd, c, rulesFile)
		if err != nil {
			return err
		}
		set, err := rules.Set()
		if err != nil {
			return err
		}
		o.Decoder, o.Limits = c.Decoder(), c.Limits.Engine()
		o.Decoder.Dates = dates
		o.Stdin, o.Stdout, o.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
		return replay.Run(set, inputs, o)
	}
	flags := cmd.Flags()
	flags.StringVar(&rulesFile, "rules", "", "the rules `FILE`, YAML or JSON")
	flags.Var(oneOf(&o.Format, map[string]file.Format{"jsonl": file.JSONLines, "csv": file.CSV, "capture": file.Capture}),
		"format", "the inputs' format (default: found from each one's start)")
	flags.StringVar(&o.Topic, "topic", "", "the `TOPIC` of messages that have none; without one, from is not applied")
	flags.StringVar(&o.Late, "late", "", "write late readings to `FILE`")
	flags.BoolVar(&o.All, "all", false, "print every window, not only those that breach")
	flags.Var(oneOf(&dates, map[string]payload.DateOrder{"dmy": payload.DayFirst, "mdy": payload.MonthFirst}),
		"dates", "how to read a date such as 03/04/2026")
	flags.Var(oneOf(&o.Decimal, map[string]byte{"point": '.', "comma": ','}),
		"decimal", "the decimal mark in CSV (default: found from the first rows)")
	flags.Var(oneOf(&o.Order, map[string]replay.Order{"as-is": replay.AsIs, "reverse": replay.Reverse}),
		"order", "which way to read each input (default: reverse if it is newest first)")
	return cmd
}

func checkReplayFiles(rules, late string, inputs []string) error {
	switch {
	case rules == "":
		return errors.New("replay needs --rules FILE")
	case rules == "-" && (len(inputs) == 0 || slices.Contains(inputs, "-")):
		return errors.New("standard input can hold the rules or the readings, not both; name a file for one")
	case late != "" && slices.ContainsFunc(append([]string{rules}, inputs...), sameFileAs(late)):
		return fmt.Errorf("--late would overwrite %s, which is being read", late)
	}
	return nil
}

func sameFileAs(path string) func(string) bool {
	info, err := os.Stat(path)
	return func(other string) bool {
		otherInfo, otherErr := os.Stat(other)
		return err == nil && otherErr == nil && info.Mode().IsRegular() && os.SameFile(info, otherInfo)
	}
}

// choice is a flag that takes one of a few words.
type choice[T any] struct {
	target *T
	words  map[string]T
	given  string
}

func oneOf[T any](target *T, words map[string]T) *choice[T] {
	return &choice[T]{target: target, words: words}
}

func (c *choice[T]) String() string { return c.given }

func (c *choice[T]) Type() string { return strings.Join(slices.Sorted(maps.Keys(c.words)), "|") }

func (c *choice[T]) Set(word string) error {
	value, ok := c.words[strings.ToLower(word)]
	if !ok {
		return fmt.Errorf("choose one of %s", c.Type())
	}
	*c.target, c.given = value, word
	return nil
}
