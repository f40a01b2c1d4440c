package ingest

import (
	"errors"
	"fmt"

	"weir/engine/wire"
)

// ErrNewerFormat means that an input's saved position was written by a later version of weir.
var ErrNewerFormat = errors.New("the input's saved position is from a newer weir; run that version or a later one")

// Versioned checks that a record of an input begins with the number of its format, and returns the rest.
func Versioned(record []byte, format byte) ([]byte, error) {
	switch {
	case len(record) > 0 && record[0] == format:
		return record[1:], nil
	case len(record) > 0 && record[0] > format:
		return nil, ErrNewerFormat
	}
	return nil, fmt.Errorf("an input's saved position: %w", wire.ErrMalformed)
}
