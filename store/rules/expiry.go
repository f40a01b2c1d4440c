package rules

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Moment is the time by the calendar, which may be wrong or be stepped, and by the machine's
// running time, which is steady but begins again at each boot.
type Moment struct {
	Wall   time.Time
	Boot   string // differs from one boot to the next
	Uptime time.Duration
}

func machineClock() func() Moment {
	// Without /proc there is no boot id, and only an uptime that went back shows a reboot.
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	boot := strings.TrimSpace(string(id))
	return func() Moment {
		var uptime unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime) // fails only for an unknown clock
		return Moment{Wall: time.Now(), Boot: boot, Uptime: time.Duration(uptime.Nano())}
	}
}

// isSet tells a calendar that has been set from one that began at 1970 or 2000 when the power came on.
func isSet(wall time.Time) bool { return wall.Year() >= 2025 }

// expiry is the end of a tweak: Length after a moment, which is given by both clocks.
type expiry struct {
	Length time.Duration `json:"length"`
	Wall   time.Time     `json:"wall"`
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
}

func newExpiry(now Moment, length time.Duration) *expiry {
	return &expiry{Length: length, Wall: now.Wall.UTC(), Boot: now.Boot, Uptime: now.Uptime}
}

// left is the time that remains. Within one boot it is exact, whatever the calendar does. After a
// reboot, at least this boot's uptime has passed, and as much as the calendar says if that is set.
func (e *expiry) left(now Moment) time.Duration {
	if now.Boot == e.Boot && now.Uptime >= e.Uptime {
		return e.Length - (now.Uptime - e.Uptime)
	}
	passed := now.Uptime
	if isSet(e.Wall) && isSet(now.Wall) {
		passed = max(passed, now.Wall.Sub(e.Wall))
	}
	return e.Length - passed
}

// isBehind reports that what is stored would misjudge, by an hour or more, the time left after
// a reboot now. Storing it again keeps a gateway that has no calendar and is switched off every
// night from keeping a tweak for ever. With a sound calendar it is never true.
func (e *expiry) isBehind(now Moment) bool {
	rebooted := Moment{Wall: now.Wall, Boot: e.Boot + " rebooted"}
	return (e.left(rebooted) - e.left(now)).Abs() >= time.Hour
}
