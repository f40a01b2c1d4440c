package expr

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"unsafe"
)

// Lists holds lists by name. A list that is not there is empty.
type Lists map[string]*List

// List is an immutable set of exact values and network ranges.
type List struct {
	entries []string
	texts   map[string]struct{}
	numbers map[float64]struct{} // the numeric entries that a float64 tells apart
	ranges  []netip.Prefix       // ascending and disjoint
}

// NewList indexes entries. An IP address or CIDR range matches an address however it is spelt.
func NewList(entries []string) *List {
	l := &List{
		entries: slices.Clone(entries),
		texts:   map[string]struct{}{},
		numbers: map[float64]struct{}{},
	}
	for _, entry := range entries {
		if network, ok := parseNetwork(entry); ok {
			l.ranges = append(l.ranges, network)
			continue
		}
		l.texts[entry] = struct{}{}
		if f, ok := ParseNumber([]byte(entry)); ok && math.Abs(f) < maxExact {
			l.numbers[f] = struct{}{}
		}
	}
	l.ranges = outermost(l.ranges)
	return l
}

// CheckEntry refuses a list entry that is meant as a network range and is not one.
// Taken as plain text, it would never match.
func CheckEntry(entry string) error {
	address, _, isRange := strings.Cut(entry, "/")
	_, err := netip.ParseAddr(strings.TrimSpace(address))
	dotted := strings.Count(address, ".") >= 2 && strings.Trim(address, "0123456789.") == ""
	if _, ok := parseNetwork(entry); isRange && !ok && (err == nil || dotted) {
		return fmt.Errorf("%q is not a network range; write one such as 198.51.100.0/24 or 2001:db8::/32", entry)
	}
	return nil
}

func parseNetwork(entry string) (netip.Prefix, bool) {
	if address, ok := parseAddress(entry); ok {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(entry)
	if err != nil {
		return network, false
	}
	if network = network.Masked(); network.Addr().Is4In6() {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	return network, true
}

func parseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	return address.Unmap().WithZone(""), err == nil
}

// outermost sorts networks and drops those inside another. Two networks either nest or are disjoint.
func outermost(networks []netip.Prefix) []netip.Prefix {
	slices.SortFunc(networks, netip.Prefix.Compare)
	kept := networks[:0]
	for _, network := range networks {
		if len(kept) == 0 || !kept[len(kept)-1].Contains(network.Addr()) {
			kept = append(kept, network)
		}
	}
	return kept
}

// Entries returns the entries as they were given. The caller must not change them.
func (l *List) Entries() []string {
	if l == nil {
		return nil
	}
	return l.entries
}

// Contains reports whether v equals an entry or is an address inside one.
func (l *List) Contains(v Value) bool {
	if l == nil || v.Kind == None {
		return false
	}
	if v.Kind == Number && math.Abs(v.Num) < maxExact {
		_, found := l.numbers[v.Num]
		return found
	}
	text := v.text()
	if _, found := l.texts[string(text)]; found || len(l.ranges) == 0 {
		return found
	}
	address, ok := parseAddress(unsafe.String(unsafe.SliceData(text), len(text)))
	if !ok {
		return false
	}
	i, found := slices.BinarySearchFunc(l.ranges, address, func(network netip.Prefix, a netip.Addr) int {
		return network.Addr().Compare(a)
	})
	return found || i > 0 && l.ranges[i-1].Contains(address)
}
