package history

import (
	"strings"
	"time"
)

// The memory that history may hold, besides the alerts.
const (
	maxChunks      = 12288 // 6 MiB
	maxIndexBytes  = 512 << 10
	seriesOverhead = 160 // a series and its places in the map and the list
	// seriesChunks keeps one busy key's chart and preview quick: about 41,000 points.
	seriesChunks = 2048
	// smallRule is how many of a rule's keys come before those of rules that hold more.
	smallRule = 100
	// candidates is how many series are weighed against a key that breaches.
	candidates = 16
)

// A claim is a key's reason to be kept when there are too many. Stronger claims come later.
type claim int

const (
	unclaimed claim = iota
	active
	breaching
	watched
	claims
)

// A claim lasts this long after its last cause.
const claimLasts = 2 * time.Hour

// weight ranks the claim of a key whose rule holds so many. A key that is looked at comes first,
// and then the keys of small rules, so that one rule with many keys cannot empty the others' charts.
func (c claim) weight(keys int) int {
	if c == watched || c != unclaimed && keys <= smallRule {
		return int(c + claims)
	}
	return int(c)
}

func (s *series) weight(now time.Duration) int {
	c := watched
	for c > unclaimed && s.holds[c] <= now {
		c--
	}
	return c.weight(len(s.table.series))
}

// room shares bounded memory fairly among the keys that are kept. It allocates only to grow
// towards its bound and to admit a key.
type room struct {
	tables map[source]*table
	recent *table    // saves a lookup while one rule keeps recording
	all    []*series // in no order
	hand   int       // goes round all, looking for a series to take from

	indexBytes int
	allocated  int    // chunks, in use or free
	free       *chunk // left by evicted series
	now        time.Duration
}

func (r *room) find(src source, key string) *series {
	if r.recent == nil || r.recent.source != src {
		r.recent = r.tables[src]
		if r.recent == nil {
			return nil
		}
	}
	return r.recent.series[key]
}

// hold renews a key's claim. It returns nil if the key is not kept and no weaker one gives way.
func (r *room) hold(src source, key string, c claim) *series {
	s := r.find(src, key)
	if s == nil {
		keys := 1
		if r.recent != nil { // find has left it at src's table
			keys += len(r.recent.series)
		}
		for r.indexBytes+seriesOverhead+len(key) > maxIndexBytes {
			if !r.evictFor(c, c.weight(keys)) {
				return nil
			}
		}
		s = r.admit(src, key)
	}
	s.holds[c] = r.now + claimLasts
	return s
}

func (r *room) admit(src source, key string) *series {
	t := r.tables[src]
	if t == nil {
		t = &table{source: src, series: map[string]*series{}}
		r.tables[src] = t
	}
	s := &series{table: t, key: strings.Clone(key)}
	t.series[s.key] = s
	r.all = append(r.all, s)
	r.indexBytes += seriesOverhead + len(key)
	return s
}

// evictFor drops a series of less than the given weight, if it finds one as soon as c deserves.
func (r *room) evictFor(c claim, weight int) bool {
	tries := len(r.all)
	switch c {
	case active:
		tries = min(tries, 1)
	case breaching:
		tries = min(tries, candidates)
	default: // A person is waiting, and this is rare.
	}
	for range tries {
		if r.next().weight(r.now) < weight {
			r.evict(r.hand)
			return true
		}
	}
	return false
}

func (r *room) next() *series {
	if r.hand++; r.hand >= len(r.all) {
		r.hand = 0
	}
	return r.all[r.hand]
}

func (r *room) evict(i int) {
	s, last := r.all[i], len(r.all)-1
	r.all[i], r.all[last] = r.all[last], nil
	r.all = r.all[:last]
	r.indexBytes -= seriesOverhead + len(s.key)
	for s.chunks > 0 {
		c := s.pop()
		c.next, r.free = r.free, c
	}
	delete(s.table.series, s.key)
	if len(s.table.series) == 0 {
		delete(r.tables, s.table.source)
		r.recent = nil
	}
}

func (r *room) add(s *series, p point) {
	if s.newest == nil || s.filled == chunkPoints {
		s.push(r.chunkFor(s))
	}
	s.newest.points[s.filled] = p
	s.filled++
}

// chunkFor finds s an empty chunk. Once memory is used up, that is the oldest chunk of a
// series with more than an equal share, or else s's own.
func (r *room) chunkFor(s *series) *chunk {
	switch {
	case s.chunks == seriesChunks:
		return s.pop()
	case r.free != nil:
		c := r.free
		r.free = c.next
		return c
	case r.allocated < maxChunks:
		r.allocated++
		return new(chunk)
	}
	share := maxChunks / len(r.all)
	if s.chunks >= share {
		return s.pop()
	}
	// Every chunk is in use and s is under its share, so some series is over.
	for {
		if other := r.next(); other.chunks > share {
			return other.pop()
		}
	}
}
