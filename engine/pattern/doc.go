// Package pattern finds a pattern rule's matches in the readings of one key. The engine owns
// keys, clocks and lateness; this package owns reordering, partial matches and their records.
//
// # The way of a reading
//
// Add tests a reading against every step and notes the results as its marks. It then waits in a
// heap until the key's clock passes it. Advance takes the waiting readings in order of time and
// shows each to the partial matches. A reading that affected one goes to the log, where it stays
// until no match can need it. Everything else can be worked out from the log, so only readings
// are stored, and after a restart the log is matched again without alerting.
//
// # Terms
//
//   - A start is a reading with which a match can begin. A key numbers its starts in sequence.
//   - A gate is a place in the pattern where a partial match waits: for a step's first reading,
//     for another reading of the same step, or for the deadline of a final not-step.
//   - An attempt is a partial match at a gate. One that can go on in two ways is two attempts.
//   - An attempt's future is all that decides how it will fare at its gate: how many readings the
//     step has taken, and the earlier values that conditions still read, such as A.v.
//   - A trail is the list of readings that an attempt took; a path is a finished trail.
//   - A search is a set of attempts, and a pass shows one reading to a search.
//   - A start is settled once it has alerted, failed, expired or been skipped.
//
// # Two searches
//
// Under "A 2+, then B", n readings of A begin about n*n/2 partial matches. The live search
// therefore keeps no trails, and merges attempts with the same future into one that lists their
// starts. After A1 A2 A3 it holds two attempts, and a flood adds no more:
//
//	at the gate for another A:  starts 1 to 3
//	at the gate for B:          starts 1 to 2
//
// A B now shows that starts 1 and 2 have matched, but not by which readings. Starts are settled
// oldest first, as the skip rules demand. When the oldest has matched, a second search retraces
// the log from that start alone, with trails, and picks its best match for the alert. Then the
// starts that after_match skips are dropped, and with them the front of the log.
//
// Under no_skip every match alerts, so nothing can be merged: the live search keeps trails and
// there is no second one.
//
// # Limits
//
// Some patterns cannot be matched exactly at a bounded cost. A key's readings are capped (Limits)
// and its work is metered (budget). Past either, attempts or repeated readings are given up from
// the middle, since the oldest are nearest to a match and the newest last longest, and
// Context.Overflow is told.
package pattern
