package rule

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // gateways often have no zone files

	"weir/engine/strict"
)

// ParseZone reads a time zone: a name such as Europe/Berlin, or a fixed offset such as +08:00.
func ParseZone(name string) (*time.Location, error) {
	name = strings.TrimSpace(name)
	if strings.EqualFold(name, "UTC") || name == "Z" {
		return time.UTC, nil
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, strings.TrimPrefix(name, "UTC")); err == nil {
			_, offset := t.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, strict.Mistake(fmt.Sprintf("there is no time zone %.48q", name), "write a name such as Europe/Berlin, with its capitals, or an offset such as +08:00")
	}
	return zone, nil
}
