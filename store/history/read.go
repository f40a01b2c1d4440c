package history

import (
	"cmp"
	"maps"
	"slices"

	"weir/engine/alarm"
	"weir/engine/rule"
)

// Keys lists, in order, the keys of a rule that have a place in the history.
func (s *Store) Keys(p *rule.Program) []string {
	var keys []string
	s.mu.Lock()
	if t := s.room.tables[sourceOf(p)]; t != nil {
		keys = slices.Collect(maps.Keys(t.series))
	}
	s.mu.Unlock()
	slices.Sort(keys)
	return keys
}

// Watch says that someone is looking at a key, which gives it a place however many keys there are.
func (s *Store) Watch(p *rule.Program, key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.room.hold(sourceOf(p), key, watched)
}

// Samples returns what is kept of one key. Readings come in the order they arrived;
// windows come in order of time, each once, with its last revision.
func (s *Store) Samples(p *rule.Program, key string) []alarm.Sample {
	var samples []alarm.Sample
	s.mu.Lock()
	if found := s.room.find(sourceOf(p), key); found != nil {
		samples = found.appendLast(make([]alarm.Sample, 0, found.len()), found.len())
	}
	s.mu.Unlock()
	if p.Kind == rule.Window {
		return lastRevisions(samples)
	}
	return samples
}

func lastRevisions(windows []alarm.Sample) []alarm.Sample {
	SortByTime(windows)
	kept := windows[:0]
	for i, w := range windows {
		if i+1 == len(windows) || windows[i+1].End != w.End || windows[i+1].Start != w.Start {
			kept = append(kept, w)
		}
	}
	return kept
}

// SortByTime orders samples by their end, and leaves ties in the order they were recorded.
func SortByTime(samples []alarm.Sample) {
	slices.SortStableFunc(samples, func(a, b alarm.Sample) int { return cmp.Compare(a.End, b.End) })
}

// Thinnest is the fewest samples that Thin can be asked for.
const Thinnest = 3

// Thin returns no more than most samples: the last one, and the least and
// greatest of each stretch before it, so that no peak is lost. It overwrites samples.
func Thin(samples []alarm.Sample, most int) []alarm.Sample {
	if len(samples) <= most {
		return samples
	}
	last, stretches := len(samples)-1, (most-1)/2
	kept := samples[:0]
	for stretch := range slices.Chunk(samples[:last], (last+stretches-1)/stretches) {
		low, high := 0, 0
		for i, sample := range stretch {
			if sample.Value < stretch[low].Value {
				low = i
			} else if sample.Value > stretch[high].Value {
				high = i
			}
		}
		first, second := stretch[min(low, high)], stretch[max(low, high)]
		kept = append(kept, first)
		if low != high {
			kept = append(kept, second)
		}
	}
	return append(kept, samples[last])
}
