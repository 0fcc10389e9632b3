package engine

import "github.com/sluice/sluice/engine/internal/plan"

// Bin adds an int64 column that numbers the interval each value of another column
// falls in: 0 from origin up to origin+width, 1 for the next, -1 for the one before.
// Durations count in seconds, and times in seconds since 1970. A missing, NaN or
// infinite value has no bin. The arithmetic is float64's.
func (d *DataSet) Bin(name, column string, origin, width float64) *DataSet {
	return d.apply(plan.Compute{Name: name, Column: column, Formula: plan.Bin{Origin: origin, Width: width}})
}
