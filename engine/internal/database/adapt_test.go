package database

import (
	"testing"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
)

func TestColumnsThatWouldChangeAValueRefuseIt(t *testing.T) {
	flag := &field{declared: "TINYINT", types: []*column.Type{column.BoolType}}
	clock := &field{declared: "TIME", types: []*column.Type{column.DurationType}, tick: time.Second}
	for _, c := range []struct {
		to      *field
		from    *column.Type
		value   any
		refused bool
	}{
		{flag, column.Float64Type, 0.5, true},
		{flag, column.Float64Type, 1.0, false},
		{flag, column.StringType, "0.5", true},
		{flag, column.StringType, "true", false},
		{clock, column.TimeType, time.Unix(1e9, 0), true},
		{clock, column.DurationType, time.Hour, false},
		{clock, column.StringType, "2024-03-25 10:15:00", true},
		{clock, column.StringType, "10:15:00.5", true},
		{clock, column.StringType, "10:15:00", false},
	} {
		v, err := column.FromValues(c.from, c.value)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := adapt(v, c.to); (err != nil) != c.refused {
			t.Errorf("%v into %s: %v", c.value, c.to.declared, err)
		}
	}
}
