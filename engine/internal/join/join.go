// Package join joins two inputs on any condition, at any size.
//
// One side, the build side, is read first into a table. The other is probed against it a
// batch at a time. Keys and ranges narrow the table to a probe row's candidates, and the rest of
// the condition is applied to those pairs. If the build side outgrows the budget, both are divided
// by hash into spilled partitions, and joined pair by pair when the input has ended.
//
// Rows come in the order of the probe side, each with its matches in the order of the build side;
// then come the build side's unmatched rows. Semi, Anti, Mark and as-of joins keep the left
// side's order, whichever is built. [Spec.Ordered] says when that holds.
//
//	spec.go      what to join
//	join.go      the operator
//	build.go     reading the build side
//	table.go     its rows by key, and with ranges.go by value
//	match.go     probing
//	spilled.go   joining partitions
//	indirect.go  two cases that need no table of the build side
//	filter.go    a filter for the probe side's source
package join

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A Join takes the build side through its writers, then the probe side through its probers.
type Join struct {
	spec         Spec
	space        *spill.Space
	build, probe side
	common       column.Schema // of the keys
	strict       []int         // the keys that match nothing where they are missing
	bounds       []bound

	writers   spill.Workers[*writer]
	held      atomic.Int64
	buildRows atomic.Int64
	account   *spill.Account
	overflow  atomic.Bool
	table     *table // nil after an overflow

	turned *Join         // see indirect.go
	stored *spill.Buffer // likewise
}

// A side's rows are held as their keys in the common types, then the other columns that are read.
type side struct {
	Side
	outer      bool // its unmatched rows are kept
	tellsLost  bool // its last key says where another had a value that the common type cannot hold
	others     []int
	schema     column.Schema
	out        []int // where the held rows have each column of Out
	residual   []int // and of the Residual
	partitions *spill.Partitions
}

// New returns a join, or says why the sides cannot be compared.
func New(space *spill.Space, spec Spec) (*Join, error) {
	if err := spec.check(); err != nil {
		return nil, err
	}
	if spec.Kind.testsExistence() {
		spec.Right.Out = nil
	}
	j := &Join{spec: spec, space: space, account: space.Account()}
	if spec.mustBuildRight() {
		return j, j.turn()
	}
	tellsLost := false
	for k, c := range spec.Left.Keys {
		left, right := spec.Left.Schema[c], spec.Right.Schema[spec.Right.Keys[k]]
		t, err := key.Common(left.Type, right.Type)
		if err != nil {
			return nil, fmt.Errorf("key %s: %w", left.Name, err)
		}
		j.common = append(j.common, column.Field{Name: left.Name, Type: t})
		if k < len(spec.MissingMatches) && spec.MissingMatches[k] {
			tellsLost = tellsLost || !left.Type.Equal(right.Type)
		} else {
			j.strict = append(j.strict, k)
		}
	}
	if tellsLost {
		j.strict, j.common = append(j.strict, len(j.common)), append(j.common, column.Field{Name: "comparable", Type: column.BoolType})
	}
	left := side{Side: spec.Left, tellsLost: tellsLost, schema: j.common}
	right := side{Side: spec.Right, tellsLost: tellsLost, schema: j.common}
	left.outer, right.outer = spec.Kind.keepsUnmatched()
	left.out, right.out = left.hold(left.Out...), right.hold(right.Out...)
	if spec.Residual != nil {
		left.residual, right.residual = left.hold(spec.Residual.Left...), right.hold(spec.Residual.Right...)
	}
	for _, r := range spec.ranges() {
		l, r, op := left.hold(r.Left)[0], right.hold(r.Right)[0], r.Op
		if spec.BuildLeft {
			j.bounds = append(j.bounds, bound{build: l, op: op, probe: r})
		} else {
			j.bounds = append(j.bounds, bound{build: r, op: op.flipped(), probe: l})
		}
	}
	j.build, j.probe = right, left
	if spec.BuildLeft {
		j.build, j.probe = left, right
	}
	for _, s := range []*side{&j.build, &j.probe} {
		s.partitions = spill.NewPartitions(space, s.schema.With(column.PositionField), j.keyColumns())
	}
	return j, nil
}

func (j *Join) keyColumns() []int { return column.Range(0, len(j.common)) }

// hasConditions reports whether equal keys are not enough for a match.
func (j *Join) hasConditions() bool { return len(j.bounds) > 0 || j.spec.Residual != nil }

// hold returns where the held rows have some columns of the input, and adds those that they lack.
func (s *side) hold(cols ...int) (places []int) {
	for _, c := range cols {
		at := slices.Index(s.Keys, c)
		if at < 0 || !s.schema[at].Type.Equal(s.Schema[c].Type) {
			if !slices.Contains(s.others, c) {
				s.others, s.schema = append(s.others, c), s.schema.With(s.Schema[c])
			}
			at = len(s.schema) - len(s.others) + slices.Index(s.others, c)
		}
		places = append(places, at)
	}
	return places
}

// held returns input rows in the form in which they are held.
func (s *side) held(b *column.Batch) *column.Batch {
	rows := &column.Batch{Len: b.Len, Cols: make([]*column.Vector, 0, len(s.schema))}
	var fits *column.Vector
	if s.tellsLost {
		fits = column.FromInts(column.BoolType, make([]int64, b.Len))
	}
	for k, c := range s.Keys {
		v, lost := key.Align(b.Cols[c], s.schema[k].Type)
		rows.Cols = append(rows.Cols, v.WithNulls(lost))
		if s.tellsLost {
			fits = fits.WithNulls(lost)
		}
	}
	if s.tellsLost {
		rows.Cols = append(rows.Cols, fits)
	}
	return rows.With(b.Pick(s.others).Cols...)
}

// Spilled reports, after Built, whether the result may be held back until Finish.
// If not, the probe side may be probed any number of times.
func (j *Join) Spilled() bool { return j.table == nil }

// Empty reports, after Built, whether the build side had no rows.
func (j *Join) Empty() bool { return j.buildRows.Load() == 0 }

// Rows counts those of the build side.
func (j *Join) Rows() int64 { return j.buildRows.Load() }

// A Prober joins batches of the probe side for one goroutine.
type Prober struct {
	join    *Join
	matcher *matcher
	out     *spill.PartitionWriter // after an overflow
	turned  column.Writer
}

// Prober returns a new prober, after Built.
func (j *Join) Prober() *Prober {
	switch {
	case j.turned != nil:
		return &Prober{join: j, turned: j.turned.Writer()}
	case j.stored != nil:
		return &Prober{join: j, matcher: j.newMatcher(nil)}
	case j.table == nil:
		return &Prober{join: j, out: j.probe.partitions.Writer()}
	}
	return &Prober{join: j, matcher: j.newMatcher(j.table)}
}

// Lend lets the prober use the memory of each batch of its output again for the next.
func (p *Prober) Lend() {
	if p.matcher != nil {
		p.matcher.lend()
	}
}

// Probe passes on the output for b, whose first row is at pos. That may share memory with b.
func (p *Prober) Probe(b *column.Batch, pos int64, emit func(*column.Batch) error) error {
	j := p.join
	if p.turned != nil {
		return p.turned.Add(b, pos)
	}
	rows := j.probe.held(b)
	switch {
	case p.out != nil:
		return p.out.Add(rows.With(column.Positions(pos, b.Len)))
	case j.stored != nil:
		return p.crossStored(rows, emit)
	}
	return p.matcher.probe(rows, nil, true, func(found pairs) error { return emit(j.output(found)) })
}

// Finish ends the probe side, and returns the rest of the output.
func (j *Join) Finish(parallelism int) (column.Stream, error) {
	switch {
	case j.turned != nil:
		return j.finishTurned(parallelism)
	case j.stored != nil:
		return column.StreamOf(), nil
	case j.table == nil:
		return j.finishSpilled(parallelism)
	}
	return j.table.rest(j.probe.schema, j.output), nil
}

// pairs are rows of the output, as rows of the two sides. -1 is no row.
type pairs struct {
	probe, build         *column.Batch
	probeRows, buildRows []int32
	marks                []int64 // of a Mark join

	oneToOne             bool                  // each row of probe has one match, so probeRows are 0, 1, 2...
	probeRoom, buildRoom *column.BatchGatherer // nil if the output must last
}

// columns returns some columns of each side, with the left ones first.
func (j *Join) columns(p pairs, probeCols, buildCols []int) *column.Batch {
	left, right := p.probe.Pick(probeCols), p.build.Pick(buildCols)
	if p.oneToOne {
		right = p.buildRoom.Gather(right, p.buildRows)
	} else {
		right = takeOrNull(right, p.buildRows, p.buildRoom)
		if !isEveryRow(p.probeRows, p.probe.Len) {
			left = takeOrNull(left, p.probeRows, p.probeRoom)
		}
	}
	if j.spec.BuildLeft {
		left, right = right, left
	}
	return left.With(right.Cols...)
}

func (j *Join) output(p pairs) *column.Batch {
	out := j.columns(p, j.probe.out, j.build.out)
	if j.spec.Kind == Mark {
		return out.With(column.FromInts(column.BoolType, p.marks))
	}
	return out
}

func takeOrNull(b *column.Batch, rows []int32, room *column.BatchGatherer) *column.Batch {
	if len(b.Cols) > 0 && anyAbsent(rows) {
		return room.GatherOrNull(b, rows)
	}
	return room.Gather(b, rows)
}

// anyAbsent reports whether any of rows is -1.
func anyAbsent(rows []int32) bool {
	var union int32
	for ; len(rows) >= 4; rows = rows[4:] {
		union |= rows[0] | rows[1] | rows[2] | rows[3]
	}
	return union < 0 || slices.Contains(rows, -1)
}

func isEveryRow(rows []int32, n int) bool {
	if len(rows) != n {
		return false
	}
	for i, row := range rows {
		if int(row) != i {
			return false
		}
	}
	return true
}
