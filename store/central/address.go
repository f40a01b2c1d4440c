package central

import (
	"fmt"
	"math"
	"path"
	"strings"
)

// Everyone addresses a row to all gateways.
const Everyone = "*"

// The ranks below those of a row that is for this gateway.
const (
	notForUs   = -2
	unreadable = -1
)

// rank says how closely a gateways column names a gateway: its own name beats any glob,
// and a glob with more plain characters beats one with fewer. Letter case does not count.
func rank(gateways, gateway string) int {
	best := notForUs
	if strings.TrimSpace(gateways) == "" {
		gateways = Everyone
	}
	gateway = strings.ToLower(gateway)
	for pattern := range strings.SplitSeq(strings.ToLower(gateways), ",") {
		pattern = strings.TrimSpace(pattern)
		matches, err := path.Match(pattern, gateway)
		switch {
		case pattern == gateway:
			return math.MaxInt
		case err != nil:
			best = max(best, unreadable)
		case matches, pattern == Everyone:
			best = max(best, len(pattern)-strings.Count(pattern, "*")-strings.Count(pattern, "?"))
		}
	}
	return best
}

// CheckGateways refuses text that cannot stand in a gateways column.
func CheckGateways(gateways string) error {
	for pattern := range strings.SplitSeq(gateways, ",") {
		if _, err := path.Match(pattern, ""); err != nil || strings.TrimSpace(pattern) == "" {
			return fmt.Errorf("gateways %q cannot be read; write names or globs with commas between, such as gw-17,cold-*", gateways)
		}
	}
	return nil
}
