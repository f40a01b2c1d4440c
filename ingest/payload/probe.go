package payload

import (
	"math"

	"weir/engine"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
)

// probe finds the time of a message with a decoder of its own, which leaves the real one as it was.
type probe struct {
	decoder  *Decoder
	programs []*rule.Program
	earliest int64
}

// TimeOf returns the earliest time that the rules would give a reading of m, or else m's own.
// It is false if that time would come from the gateway's clock.
func (d *Decoder) TimeOf(m *ingest.Message) (int64, bool) {
	if d.probe == nil {
		d.probe = &probe{programs: d.programs}
		d.probe.decoder = d.twin(d.probe)
		d.probe.decoder.births, d.probe.decoder.birthsLent = d.births, true
	}
	d.probe.earliest = math.MaxInt64
	d.probe.decoder.Decode(m, 0, d.now)
	if d.probe.earliest == math.MaxInt64 {
		return m.Time, m.Time > 0
	}
	return d.probe.earliest, true
}

// twin returns a fresh Decoder with d's options and rules.
func (d *Decoder) twin(sink Sink) *Decoder {
	twin := NewDecoder(d.options, sink)
	twin.observer.off = true
	twin.SetPrograms(d.programs)
	return twin
}

func (p *probe) Add(program int, r *engine.Reading) {
	if !r.Stamped && p.programs[program].Time >= 0 {
		p.earliest = min(p.earliest, r.Time)
	}
}

func (*probe) Aside(*report.Aside) {}
