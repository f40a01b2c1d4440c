package gateway

import (
	"fmt"
	"slices"
	"time"

	"weir/engine/strict"
)

// The problems that weir raises alerts about, under its own rule.
const (
	inputDown    = "input_down"
	diskFailing  = "disk_failing"
	readingsLost = "readings_lost"
	dataLost     = "data_lost"
)

// inputPatience is how long an input may be down before that is an alert.
const inputPatience = 5 * time.Minute

// A loss is readings that an input could not get. It stays among the problems for a while.
type loss struct {
	input, detail string
	at            time.Duration
}

// watchInputs raises one alert for each input that has been down too long, and resolves it afterwards.
func (l *loop) watchInputs() {
	for _, s := range l.sources {
		if s.downFor >= inputPatience {
			detail := fmt.Sprintf("input %s has been down for %s", s.Name(), strict.FormatDuration(inputPatience))
			if len(s.status.Problems) > 0 {
				detail += ": " + s.status.Problems[0].Message
			}
			l.engine.Trouble(inputDown, s.Name(), detail)
		}
	}
	l.engine.Recover(inputDown, func(name string) bool {
		return !slices.ContainsFunc(l.sources, func(s *source) bool { return s.Name() == name && !s.status.Up })
	})
}

// watchDisk follows each commit. Its alerts reach the outputs even while nothing can be stored.
func (l *loop) watchDisk(err error) {
	if err != nil {
		l.engine.Trouble(diskFailing, "the disk", "weir cannot store its state, and acknowledges no reading until it can: "+err.Error())
	} else {
		l.engine.Recover(diskFailing, func(string) bool { return true })
	}
}

func (l *loop) reportLoss(problem, subject, detail string) {
	l.log.Error("data was lost", "in", subject, "detail", detail)
	l.engine.Notice(problem, subject, detail)
}

func (l *loop) remember(input, detail string) {
	l.losses = slices.DeleteFunc(l.losses, func(old loss) bool { return old.input == input })
	l.losses = append(l.losses, loss{input, detail, l.now.uptime})
}
