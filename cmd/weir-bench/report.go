package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A figure is one measurement from one run. Its name ends with its unit.
type figure struct {
	name  string
	value float64
}

const (
	cpuPerReading     = "CPU a reading, µs"
	readingsPerSecond = "readings/s" // the only figure of which more is better
)

// A result holds the figures from all runs of a workload.
type result struct {
	workload, peerName string
	weir, peer         []figure
}

func printWorkloads(out io.Writer, all []workload) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, w := range all {
		switch {
		case w.ekuiper:
			w.about += " (against eKuiper)"
		case w.flink:
			w.about += " (against Flink)"
		}
		fmt.Fprintf(table, "%s\t%s\n", w.name, w.about)
	}
	table.Flush()
}

// printSetting says what is measured, and on what.
func printSetting(ctx context.Context, out io.Writer, o *options) error {
	version, err := exec.CommandContext(ctx, o.weir, "version").Output()
	if err != nil {
		return fmt.Errorf("%w; name the weir binary with -weir", err)
	}
	fmt.Fprintf(out, "%s\n%s/%s, %d cores; scale %v; median (least to most) of %d runs\n\n",
		strings.TrimSpace(string(version)), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.scale, o.runs)
	return nil
}

// printResults writes a Markdown table. A ratio above 1 is in weir's favour.
func printResults(out io.Writer, results []result) {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	row := func(cells ...string) { fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	row("Workload", "Figure", "weir", "Peer", "Ratio")
	row("---", "---", "---", "---", "---")
	for _, r := range results {
		for _, name := range figureNames(r.weir) {
			ours, theirs := valuesOf(r.weir, name), valuesOf(r.peer, name)
			if len(theirs) == 0 {
				row(r.workload, name, spread(ours), "", "")
				continue
			}
			ratio := median(theirs) / median(ours)
			if name == readingsPerSecond {
				ratio = 1 / ratio
			}
			row(r.workload, name, spread(ours), r.peerName+" "+spread(theirs), number(ratio)+"×")
		}
	}
	table.Flush()
}

func figureNames(figures []figure) (names []string) {
	for _, f := range figures {
		if !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	return names
}

// valuesOf returns one figure's values in ascending order.
func valuesOf(figures []figure, name string) (values []float64) {
	for _, f := range figures {
		if f.name == name {
			values = append(values, f.value)
		}
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func spread(sorted []float64) string {
	if len(sorted) == 1 {
		return number(sorted[0])
	}
	return fmt.Sprintf("%s (%s to %s)", number(median(sorted)), number(sorted[0]), number(sorted[len(sorted)-1]))
}

// number shows at least three significant digits, and no exponent.
func number(v float64) string {
	if v <= 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}
