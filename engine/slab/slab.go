// Package slab stores many small records under dense numbers. Unlike one long slice it never
// copies all of them to grow, and records without pointers cost the garbage collector nothing.
package slab

const (
	chunkBits = 9
	chunkSize = 1 << chunkBits
)

// Slab is a growing array of T. The zero value is empty.
type Slab[T any] struct {
	chunks [][]T
	length uint32
}

// Len is the number of records.
func (s *Slab[T]) Len() uint32 { return s.length }

// At returns record i. The pointer is valid until the next Grow.
func (s *Slab[T]) At(i uint32) *T { return &s.chunks[i>>chunkBits][i%chunkSize] }

// Grow adds a zero record and returns its number.
func (s *Slab[T]) Grow() uint32 {
	if s.length%chunkSize == 0 {
		// The first chunk grows by doubling, so that thousands of rules with few keys stay small.
		s.chunks = append(s.chunks, make([]T, 0, min(s.length, chunkSize)))
	}
	var zero T
	last := &s.chunks[len(s.chunks)-1]
	*last = append(*last, zero)
	s.length++
	return s.length - 1
}
