package history

import (
	"encoding/json"
	"time"

	"weir/engine/alarm"
	"weir/engine/wire"
	"weir/store/durable"
)

// The file is a run of durable frames. Each stands alone, so a damaged one loses only itself.
// A frame is the format's version and then entries, each a tag and its fields:
//
//	source  rule, shape                       applies to the series after it
//	series  key, n, n × (end, value, span, count)   end is counted from the one before
//	alert   JSON
const formatVersion = 1

const (
	sourceTag = iota + 1
	seriesTag
	alertTag
)

// pointBytes is about what a stored point takes.
const pointBytes = 18

// frameWriter builds one frame.
type frameWriter struct {
	frame  []byte
	source source
}

func (w *frameWriter) reset() {
	w.frame = append(w.frame[:0], make([]byte, durable.FrameHeader)...)
	w.frame = wire.AppendUint(w.frame, formatVersion)
	w.source = source{}
}

func (w *frameWriter) series(s *series, samples []alarm.Sample) {
	b := w.frame
	if w.source != s.table.source {
		w.source = s.table.source
		b = wire.AppendBytes(wire.AppendBytes(wire.AppendUint(b, sourceTag), w.source.rule), w.source.shape)
	}
	b = wire.AppendUint(wire.AppendBytes(wire.AppendUint(b, seriesTag), s.key), uint64(len(samples)))
	var end int64
	for i := range samples {
		p := pointOf(&samples[i])
		b = wire.AppendFloat(wire.AppendInt(b, p.end-end), p.value)
		b = wire.AppendUint(wire.AppendUint(b, uint64(p.span)), uint64(p.count))
		end = p.end
	}
	w.frame = b
}

func (w *frameWriter) alert(body []byte) {
	w.frame = wire.AppendBytes(wire.AppendUint(w.frame, alertTag), body)
}

func (w *frameWriter) sealed() []byte {
	durable.Seal(w.frame)
	return w.frame
}

// restore takes in a frame's entries, unless it is of a newer version, and returns that version.
func (s *Store) restore(payload []byte) (version uint64) {
	r := wire.NewReader(payload)
	if version = r.Uint(); version != formatVersion {
		return version
	}
	var src source
	for r.More() {
		switch r.Uint() {
		case sourceTag:
			src = source{rule: r.Text(), shape: r.Text()}
		case seriesTag:
			s.restoreSeries(src, r)
		case alertTag:
			if body := r.Bytes(); json.Valid(body) {
				s.alerts.add(body)
			}
		default:
			r.Fail()
		}
	}
	return version
}

func (s *Store) restoreSeries(src source, r *wire.Reader) {
	// Whatever was written later is more wanted, so it may take the place of anything before it.
	kept := s.room.hold(src, r.Text(), watched)
	var p point
	for range r.Count() {
		p = point{end: p.end + r.Int(), value: r.Float(), span: uint32(r.Uint()), count: uint32(r.Uint())}
		if kept != nil {
			s.room.add(kept, p)
		}
	}
	if kept != nil {
		kept.holds = [claims]time.Duration{active: claimLasts}
	}
}
