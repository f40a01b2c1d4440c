package footprint

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// region is a range of addresses.
type region struct{ start, end uintptr }

// unmapProgram lets go of the pages of the executable. Starting touches nearly all of them, for SQLite,
// YAML and the like, and few are used again. They stay in the page cache, where the kernel drops them
// first if memory is short, and from where those in use come back without reading the disk.
func unmapProgram() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return
	}
	for _, r := range unchanged(string(maps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED) // a refusal only leaves them mapped
	}
}

// unchanged lists the read-only mappings of a file that still equal it. A position-independent
// build has others, which the loader wrote to before it protected them.
func unchanged(smaps, file string) (regions []region) {
	var r region
	readOnly := false
	for line := range strings.Lines(smaps) {
		name, rest, _ := strings.Cut(line, " ")
		if !strings.HasSuffix(name, ":") {
			_, err := fmt.Sscanf(name, "%x-%x", &r.start, &r.end)
			readOnly = err == nil && strings.HasPrefix(rest, "r-") && strings.HasSuffix(rest, " "+file+"\n")
		} else if name == "Anonymous:" && readOnly && strings.TrimSpace(rest) == "0 kB" {
			regions = append(regions, r)
		}
	}
	return regions
}
