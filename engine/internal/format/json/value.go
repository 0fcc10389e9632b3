// Package json reads and writes JSON.
package json

import (
	"fmt"

	"github.com/sluice/sluice/engine/internal/column"
)

// ValueParser returns a function that appends one JSON value to a vector of type t.
func ValueParser(t *column.Type) (func(v *column.Vector, text []byte) error, error) {
	return nil, fmt.Errorf("text does not convert to %s", t)
}
