// Command weir-bench measures a weir binary under generated load, checks that
// its results are right, and compares it with eKuiper and Flink. It runs on
// Linux, and starts every server but MySQL itself, on loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// options are the command line.
type options struct {
	weir, ekuiper, mysql string
	scratch, profiles    string
	runs                 int
	scale                float64
	files                map[string]string  // by workload
	flink                map[string]float64 // µs of CPU a reading, by workload
}

const usage = `Usage: weir-bench [flags] [WORKLOAD...]

A workload is a name, or a pattern such as 'format/*'. The default is 'goal/*';
'*/*' runs them all. The exit status is 1 if weir lost or invented anything.

`

func main() {
	o := options{files: map[string]string{}, flink: map[string]float64{}}
	flag.StringVar(&o.weir, "weir", "weir", "the weir `binary` to measure")
	flag.StringVar(&o.ekuiper, "ekuiper", "", "`folder` of an eKuiper installation with Kafka support, to compare with")
	flag.StringVar(&o.mysql, "mysql", "", "`DSN` of a scratch MySQL database, which tool/sync fills with rules")
	flag.StringVar(&o.scratch, "dir", ".", "`folder` for scratch data; choose the disk that weir will use")
	flag.StringVar(&o.profiles, "profiles", "", "`folder` for a CPU profile of weir from each workload")
	flag.IntVar(&o.runs, "runs", 3, "runs of each workload")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the number of readings and the time spent watching")
	flag.Func("file", "`WORKLOAD=FILE`: replay this file in place of generated readings", func(s string) error {
		name, file, err := assignment(s)
		o.files[name] = file
		return err
	})
	flag.Func("flink", "`WORKLOAD=MICROSECONDS`: Flink's CPU a reading on the same file, for the ratio", func(s string) error {
		name, text, err := assignment(s)
		if err == nil {
			o.flink[name], err = strconv.ParseFloat(text, 64)
		}
		return err
	})
	quick := flag.Bool("quick", false, "one run at a tenth of the size: checks the counts, but start-up weighs on the figures")
	list := flag.Bool("list", false, "name the workloads and stop")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	if *list {
		printWorkloads(os.Stdout, workloads())
		return
	}
	if *quick {
		o.runs, o.scale = 1, o.scale/10
	}
	chosen, err := choose(flag.Args())
	if o.runs < 1 || o.scale <= 0 {
		err = errors.New("-runs and -scale must be above 0")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "weir-bench:", err)
		os.Exit(2)
	}
	if err := run(&o, chosen); err != nil {
		fmt.Fprintln(os.Stderr, "weir-bench:", err)
		os.Exit(1)
	}
}

// assignment splits WORKLOAD=VALUE, where the workload must be one that replays.
func assignment(s string) (name, value string, err error) {
	name, value, _ = strings.Cut(s, "=")
	for _, w := range workloads() {
		if w.name == name && w.flink && value != "" {
			return name, value, nil
		}
	}
	return "", "", errors.New("want NAME=VALUE, for a workload that -list compares with Flink")
}

// run measures each workload and prints the table. One failure does not stop the rest.
func run(o *options, chosen []workload) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := printSetting(ctx, os.Stdout, o); err != nil {
		return err
	}
	var results []result
	var failures []error
	for _, w := range chosen {
		began := time.Now()
		r, err := measure(ctx, o, w)
		switch {
		case errors.Is(err, errSkipped):
			fmt.Fprintf(os.Stderr, "%s: %v\n", w.name, err)
		case err != nil:
			fmt.Fprintf(os.Stderr, "%s: FAILED\n", w.name)
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
		default:
			fmt.Fprintf(os.Stderr, "%s: done in %.0f s\n", w.name, time.Since(began).Seconds())
			results = append(results, r)
		}
		if ctx.Err() != nil {
			break
		}
	}
	printResults(os.Stdout, results)
	return errors.Join(failures...)
}

// errSkipped marks a workload that needs something which this machine lacks.
var errSkipped = errors.New("skipped")

// measure runs one workload. weir and eKuiper take turns, so that a change in
// the machine's load falls on both.
func measure(ctx context.Context, o *options, w workload) (result, error) {
	r := result{workload: w.name}
	l, err := newLoad(o, w)
	if err != nil {
		return r, err
	}
	if micros, ok := o.flink[w.name]; ok {
		r.peerName, r.peer = "Flink", []figure{{cpuPerReading, micros}}
	}
	for range o.runs {
		figures, err := attempt(ctx, &trial{options: o, workload: w, load: l})
		if err != nil {
			return r, err
		}
		r.weir = append(r.weir, figures...)
		if o.ekuiper == "" || !w.ekuiper {
			continue
		}
		figures, err = attempt(ctx, &trial{options: o, workload: w, load: l, onPeer: true})
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: a run of eKuiper is left out: %v\n", w.name, err)
		}
		r.peerName, r.peer = "eKuiper", append(r.peer, figures...)
	}
	return r, nil
}

// attempt runs one trial in a folder of its own, and leaves nothing behind.
func attempt(ctx context.Context, t *trial) ([]figure, error) {
	dir, err := os.MkdirTemp(t.options.scratch, "weir-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if t.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	defer t.close()
	return t.workload.measure(ctx, t)
}
