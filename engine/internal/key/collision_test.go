package key

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/engine/internal/column"
)

func TestCollidingKeysStayApart(t *testing.T) {
	batch := func(values ...any) *column.Batch {
		v, _ := column.FromValues(column.StringType, values...)
		return &column.Batch{Len: v.Len, Cols: []*column.Vector{v}}
	}
	table := NewTable(column.Schema{{Type: column.StringType}})
	const text = "long enough to be hashed"
	table.Insert(batch(text), nil)
	table.keys = batch("another key, with the same hash")
	if ids := table.Find(batch(text), nil); ids[0] != -1 {
		t.Errorf("found it as %d", ids[0])
	}
	for range 2 {
		if ids := table.Insert(batch(text, text), nil); !slices.Equal(ids, []int32{1, 1}) {
			t.Errorf("got ids %v", ids)
		}
	}
}
