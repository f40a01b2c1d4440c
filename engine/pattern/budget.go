package pattern

// Work is counted in units of one attempt looking at one reading, some tens of nanoseconds.
// Each reading earns work, and so does the time between readings. A slow stream can therefore
// hold very many attempts, and a flood costs a bounded amount for each reading.
const (
	workPerReading = 256
	nanosPerWork   = 4000
	// workReserve is how far a key may run ahead of what it has earned.
	workReserve = 8 << 20

	workPerAttempt         = 2
	workPerAlert           = 200
	readingsScannedPerWork = 8
)

// budget is the work that was done and not yet earned.
type budget struct {
	debt int64
	// recent is the work since the last reading.
	recent int64
}

func (b *budget) spend(work int64) {
	b.debt += work
	b.recent += work
}

// earn credits a reading that came the given nanoseconds after the one before.
func (b *budget) earn(elapsed int64) (earned int64) {
	earned = workPerReading + elapsed/nanosPerWork
	b.debt, b.recent = max(b.debt-earned, 0), 0
	return earned
}

func (b *budget) overdrawn() bool { return b.debt > workReserve }
