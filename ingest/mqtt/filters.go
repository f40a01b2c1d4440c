package mqtt

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weir/engine/rule"
)

// sharing is the prefix of a shared subscription, which the topics delivered do not carry.
var sharing = regexp.MustCompile(`^(\$share/[^/+#]+/|\$queue/)`)

type filter struct {
	rule.Filter
	share string
}

func parseFilters(topics []string) ([]filter, error) {
	var filters []filter
	var errs []error
	for _, topic := range topics {
		share := sharing.FindString(topic)
		parsed, err := rule.ParseFilter(topic[len(share):])
		if err != nil {
			errs = append(errs, fmt.Errorf("topics: %w", err))
		}
		filters = append(filters, filter{parsed, share})
	}
	return filters, errors.Join(errs...)
}

// subscriptions returns what to ask the broker for. Brokers may deliver a message once for each filter that
// it matches, and such copies look just like a device's second publish, so filters that overlap become one.
func subscriptions(filters []filter) ([]string, error) {
	var apart []filter
	for _, f := range filters {
		for {
			i := slices.IndexFunc(apart, func(other filter) bool { return other.Overlaps(f.Filter) })
			if i < 0 {
				break
			}
			both, err := rule.ParseFilter(widen(apart[i].Levels, f.Levels))
			if err != nil {
				return nil, err
			}
			f.Filter, apart = both, slices.Delete(apart, i, i+1)
		}
		apart = append(apart, f)
	}
	texts := make([]string, len(apart))
	for i, f := range apart {
		texts[i] = f.share + strings.Join(f.Levels, "/")
	}
	return texts, nil
}

// widen returns the narrowest filter that covers two overlapping ones.
func widen(a, b []string) string {
	var levels []string
	for i := range max(len(a), len(b)) {
		switch {
		case i >= len(a) || i >= len(b) || a[i] == "#" || b[i] == "#":
			return strings.Join(append(levels, "#"), "/")
		case a[i] == b[i]:
			levels = append(levels, a[i])
		default:
			levels = append(levels, "+")
		}
	}
	return strings.Join(levels, "/")
}
