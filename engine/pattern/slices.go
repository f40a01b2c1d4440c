package pattern

// push appends an item. An array that is outgrown may be part of a state, and so stay in memory:
// it must not keep its contents alive.
func push[T any](s []T, item *T) []T {
	grown := append(s, *item) //nolint:gocritic // s is still needed.
	if len(s) == cap(s) {
		clear(s)
	}
	return grown
}

// shrink gives back the room that a flood left behind.
func shrink[T any](s []T) []T {
	if cap(s) <= 64 || len(s) > cap(s)/8 {
		return s
	}
	return append([]T(nil), s...)
}

// emptied readies a scratch slice for reuse, holding on to nothing.
func emptied[T any](s []T) []T {
	clear(s)
	return shrink(s)[:0]
}
