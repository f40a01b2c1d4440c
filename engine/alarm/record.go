package alarm

import "weir/engine/wire"

// AppendRecord appends the stored form of the state.
func (a *State) AppendRecord(b []byte) []byte {
	b = wire.AppendSpan(b, a.Sent)
	if b = wire.AppendBool(b, a.Turning); a.Turning {
		b = wire.AppendSpan(b, a.TurnStart)
	}
	if b = wire.AppendBool(b, a.Active); a.Active {
		b = wire.AppendFixed(b, int64(a.Episode.Run))
		b = wire.AppendUint(b, a.Episode.Serial)
		b = wire.AppendBool(b, a.Announced)
		b = wire.AppendBool(b, a.Acknowledged)
		b = wire.AppendSpan(b, a.Raised)
		b = wire.AppendSpan(b, a.Cause.Start)
		b = wire.AppendSpan(b, a.Cause.End-a.Cause.Start)
		b = wire.AppendFloat(b, a.Cause.Value)
		b = wire.AppendInt(b, a.Cause.Count)
		b = wire.AppendUint(b, uint64(a.Cause.Revision))
		b = wire.AppendFloat(b, a.Above)
		b = wire.AppendFloat(b, a.Below)
	}
	if b = wire.AppendBool(b, a.Shelved); a.Shelved {
		b = wire.AppendSpan(b, a.ShelvedUntil)
		b = wire.AppendSpan(b, a.ShelfEnd)
	}
	return wire.AppendBytes(wire.AppendBytes(b, a.By), a.Note)
}

// ReadState reads what AppendRecord wrote.
func ReadState(r *wire.Reader) State {
	a := State{Sent: r.Span()}
	if a.Turning = r.Bool(); a.Turning {
		a.TurnStart = r.Span()
	}
	if a.Active = r.Bool(); a.Active {
		a.Episode = ID{Run: uint64(r.Fixed()), Serial: r.Uint()}
		a.Announced, a.Acknowledged, a.Raised = r.Bool(), r.Bool(), r.Span()
		start := r.Span()
		a.Cause = Sample{Start: start, End: start + r.Span(), Value: r.Float(), Count: r.Int(), Revision: uint32(r.Uint())}
		a.Above, a.Below = r.Float(), r.Float()
	}
	if r.Bool() {
		a.Shelve(r.Span(), r.Span())
	}
	a.By, a.Note = r.Text(), r.Text()
	return a
}
