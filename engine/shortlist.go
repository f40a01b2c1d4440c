package engine

import "slices"

// A shortlist keeps the first few of many items without sorting them all.
type shortlist[T any] struct {
	items   []T
	size    int
	full    bool // items[size-1] is an item that any newcomer must beat
	compare func(a, b T) int
}

func newShortlist[T any](size int, compare func(a, b T) int) *shortlist[T] {
	return &shortlist[T]{size: size, compare: compare}
}

func (s *shortlist[T]) add(item T) {
	if s.size <= 0 || s.full && s.compare(item, s.items[s.size-1]) >= 0 {
		return
	}
	if s.items = append(s.items, item); len(s.items)/2 >= s.size {
		s.items, s.full = s.sorted(), true
	}
}

func (s *shortlist[T]) sorted() []T {
	slices.SortFunc(s.items, s.compare)
	return s.items[:max(0, min(s.size, len(s.items)))]
}
