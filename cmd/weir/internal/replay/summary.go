package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"weir/engine/report"
	"weir/engine/rule"
)

const (
	exampleLength = 120
	detailLength  = 600
	// When more than one reading in this many is late, the input's order is the likely cause.
	lateShare = 5
)

// summarize says what was read, what fired, and what was set aside and why.
func (r *run) summarize() {
	fmt.Fprintf(r.Stderr, "Read %s in %s.\n",
		plural(r.messages+r.output.skipped, "message"), time.Since(r.started).Round(time.Millisecond))
	for _, p := range r.engine.Programs() {
		c := r.output.count(p.ID)
		var judged string
		switch p.Kind {
		case rule.Window:
			judged = plural(c.results, "window") + ", "
		case rule.Reading:
			judged = plural(c.results, "reading") + ", "
		}
		fmt.Fprintf(r.Stderr, "%s: %s%s firing, %s resolved\n", p.ID, judged, humanize.Comma(c.firing), humanize.Comma(c.resolved))
	}
	r.summarizeAsides()
	for _, p := range r.decoder.Problems() {
		fmt.Fprintf(r.Stderr, "Warning: %s\n  %s\n", printable(p.Message, detailLength), printable(p.Remedy, detailLength))
	}
}

func (r *run) summarizeAsides() {
	ids := slices.SortedFunc(maps.Keys(r.output.asides), func(a, b asideID) int {
		return cmp.Or(cmp.Compare(a.rule, b.rule), cmp.Compare(a.reason, b.reason))
	})
	mostlyLate := false
	for _, id := range ids {
		c, by := r.output.asides[id], ""
		if id.rule != "" {
			by = " by " + id.rule
		}
		fmt.Fprintf(r.Stderr, "Set aside%s: %s %s\n  first at %s\n", by, humanize.Comma(c.count), id.reason, c.first)
		mostlyLate = mostlyLate || (id.reason == report.Late && c.count*lateShare > r.messages)
	}
	if mostlyLate {
		fmt.Fprint(r.Stderr, "Warning: many readings were late, so the input is not in time order\n"+
			"  if it is newest first, use --order reverse; give several files oldest first; otherwise sort it, or raise out_of_order\n")
	}
}

// checkReadable fails a replay in which no message could be decoded. That is the wrong format, not a quiet day.
func (r *run) checkReadable() error {
	total := r.messages + r.output.skipped
	bad := r.output.asides[asideID{reason: report.BadPayload}]
	if bad != nil && bad.count >= total && len(r.decoder.Seen().Rules) == 0 {
		return errors.New("no message could be read; check --format and the rules' format")
	}
	return nil
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// printable shortens text from an input, and keeps it from driving the terminal.
func printable(text string, length int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, report.Excerpt(text, length))
}
