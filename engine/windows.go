package engine

import "weir/engine/window"

// advanceWindows fires a key's windows that end after settled and by due, and closes those that clock has passed.
// It returns how much further due must go for the next to fire, or never.
func (e *Engine) advanceWindows(j *job, id uint32, settled, clock, due int64) (wait int64) {
	pending := j.windows.Advance(&j.keys.At(id).series, settled, clock, due, func(f window.Firing) {
		offset := j.offset(id)
		f.Start += offset
		f.End += offset
		e.touch(j, id)
		e.judge(j, id, f.Settings, f.Sample, f.Newest)
	})
	if pending == window.Never {
		return never
	}
	return pending - due
}
