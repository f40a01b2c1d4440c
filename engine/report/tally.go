package report

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	samplesKept  = 8
	sampleLength = 512
	// Once a count has its samples, it takes a new one at most this often, so a flood costs little.
	sampleEvery = time.Second
)

// Sample is one example of what was set aside.
type Sample struct {
	At      time.Time `json:"at"`
	Key     string    `json:"key,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	Topic   string    `json:"topic,omitempty"`
	Payload string    `json:"payload,omitempty"`
}

// Count is all that one rule set aside for one reason.
type Count struct {
	Rule    string    `json:"rule,omitempty"`
	Reason  Reason    `json:"reason"`
	Count   int64     `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Samples []Sample  `json:"samples"` // oldest first
}

type countID struct {
	rule   string
	reason Reason
}

// Tally counts and samples what is set aside. The zero value is ready; it is not safe for concurrent use.
type Tally struct {
	counts map[countID]*Count
}

// Add counts a, and keeps it if it is due for a sample.
func (t *Tally) Add(a *Aside, now time.Time) {
	id := countID{a.Rule, a.Reason}
	c := t.counts[id]
	if c == nil {
		if t.counts == nil {
			t.counts = map[countID]*Count{}
		}
		c = &Count{Rule: a.Rule, Reason: a.Reason, First: now}
		t.counts[id] = c
	}
	c.Count++
	c.Last = now
	if len(c.Samples) == samplesKept {
		if now.Sub(c.Samples[samplesKept-1].At) < sampleEvery {
			return
		}
		c.Samples = slices.Delete(c.Samples, 0, 1)
	}
	c.Samples = append(c.Samples, Sample{
		At: now, Key: Excerpt(a.Key, sampleLength), Detail: Excerpt(a.Detail, sampleLength),
		Topic: Excerpt(a.Topic, sampleLength), Payload: Excerpt(a.Payload, sampleLength),
	})
}

// Counts returns a copy of the tally, ordered by rule and reason.
func (t *Tally) Counts() []Count {
	counts := make([]Count, 0, len(t.counts))
	for _, c := range t.counts {
		copied := *c
		copied.Samples = slices.Clone(c.Samples)
		counts = append(counts, copied)
	}
	slices.SortFunc(counts, func(a, b Count) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Reason, b.Reason))
	})
	return counts
}

// Excerpt copies the first length bytes of text, as valid UTF-8, and marks a cut.
func Excerpt[T string | []byte](text T, length int) string {
	kept := string(text[:min(len(text), length)])
	if len(text) > length {
		kept += "…"
	}
	return strings.Clone(strings.ToValidUTF8(kept, "\uFFFD"))
}
