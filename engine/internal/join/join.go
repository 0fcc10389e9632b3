// Package join is the hash join, of every kind and any size.
//
// One side, the build side, is read first into a table. The other is probed against it a
// batch at a time. If the build side outgrows the budget, both are divided by hash into
// spilled partitions, and joined pair by pair when the input has ended (spilled.go).
//
// Rows come in the order of the probe side, each with its matches in the order of the build
// side; then come the build side's unmatched rows. A key with a missing value matches nothing.
package join

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A Kind says which rows a join keeps.
type Kind uint8

// The kinds.
const (
	Inner Kind = iota
	LeftOuter
	RightOuter
	FullOuter
	Semi // the left rows that have a match
	Anti // the left rows that have none
)

// A Side is one input.
type Side struct {
	Schema column.Schema
	Keys   []int
	Out    []int // the columns to pass on
}

// A Spec describes a join. Its output is Left.Out, then Right.Out.
type Spec struct {
	Kind        Kind
	Left, Right Side
	BuildLeft   bool // ignored by Semi and Anti
	Marks       bool // add two Bool columns: whether the left and the right row are present
	Ordered     bool // keep the order of rows even after spilling, at the cost of a sort
}

// A Join takes the build side through its writers, then the probe side through its probers.
type Join struct {
	spec         Spec
	space        *spill.Space
	build, probe side
	common       column.Schema // of the keys

	writers  spill.Workers[*writer]
	held     atomic.Int64
	account  *spill.Account
	overflow atomic.Bool
	table    *table // nil after an overflow
}

// A side's rows are held as their keys in the common types, then the other columns of Out.
type side struct {
	Side
	outer      bool // its unmatched rows are kept
	others     []int
	schema     column.Schema
	out        []int // where the held rows have each column of Out
	partitions *spill.Partitions
}

// New returns a join, or says why the keys cannot be compared.
func New(space *spill.Space, spec Spec) (*Join, error) {
	if len(spec.Left.Keys) != len(spec.Right.Keys) {
		return nil, errors.New("the two sides have different numbers of keys")
	}
	if spec.Kind == Semi || spec.Kind == Anti {
		spec.BuildLeft, spec.Right.Out = false, nil
	}
	j := &Join{spec: spec, space: space, account: space.Account()}
	for k, c := range spec.Left.Keys {
		f := spec.Left.Schema[c]
		t, err := key.Common(f.Type, spec.Right.Schema[spec.Right.Keys[k]].Type)
		if err != nil {
			return nil, fmt.Errorf("key %s: %w", f.Name, err)
		}
		j.common = append(j.common, column.Field{Name: f.Name, Type: t})
	}
	j.probe = j.newSide(spec.Left, spec.Kind == LeftOuter || spec.Kind == FullOuter || spec.Kind == Anti)
	j.build = j.newSide(spec.Right, spec.Kind == RightOuter || spec.Kind == FullOuter)
	if spec.BuildLeft {
		j.build, j.probe = j.probe, j.build
	}
	return j, nil
}

func (j *Join) newSide(in Side, outer bool) side {
	s := side{Side: in, outer: outer, schema: j.common}
	for _, c := range in.Out {
		at := slices.Index(in.Keys, c)
		if at < 0 || !j.common[at].Type.Equal(in.Schema[c].Type) {
			at, s.others, s.schema = len(s.schema), append(s.others, c), s.schema.With(in.Schema[c])
		}
		s.out = append(s.out, at)
	}
	s.partitions = spill.NewPartitions(j.space, s.schema.With(column.PositionField), column.Range(0, len(j.common)))
	return s
}

// held returns input rows in the form in which they are held.
func (s *side) held(b *column.Batch) *column.Batch {
	rows := &column.Batch{Len: b.Len, Cols: make([]*column.Vector, 0, len(s.schema))}
	for k, c := range s.Keys {
		v, lost := key.Align(b.Cols[c], s.schema[k].Type)
		rows.Cols = append(rows.Cols, v.WithNulls(lost))
	}
	return rows.With(b.Pick(s.others).Cols...)
}

const (
	// tableBytes is what a table needs for each row, apart from the row and its key.
	tableBytes = 64
	// maxBuildBytes keeps a table's text within what one vector can hold.
	maxBuildBytes = 7 << 30
)

// cost is the memory that a table of these rows takes while it is built, when they are held twice.
func cost(rows int, size int64) int64 { return 2*size + tableBytes*int64(rows) }

type writer struct {
	*Join
	batches []placed
	out     *spill.PartitionWriter
}

type placed struct {
	rows *column.Batch
	pos  int64
}

// Writer returns a writer of the build side for one goroutine.
func (j *Join) Writer() column.Writer {
	return j.writers.Add(&writer{Join: j, out: j.build.partitions.Writer()})
}

func (w *writer) Add(b *column.Batch, pos int64) error {
	rows := w.build.held(b)
	if !w.overflow.Load() {
		rows = rows.Clone()
		if held := w.held.Add(cost(rows.Len, rows.Size())); held > maxBuildBytes || !w.account.Keep(held) && held > w.space.Share() {
			w.overflow.Store(true)
		}
	}
	if w.batches = append(w.batches, placed{rows, pos}); w.overflow.Load() {
		return w.spill()
	}
	return nil
}

func (w *writer) spill() error {
	for i, b := range w.batches {
		if err := w.out.Add(b.rows.With(column.Positions(b.pos, b.rows.Len))); err != nil {
			return err
		}
		w.batches[i].rows = nil
	}
	w.batches = nil
	return nil
}

// Built ends the build side.
func (j *Join) Built(parallelism int) error {
	writers := j.writers.Take()
	if j.overflow.Load() {
		if err := j.space.Parallel(parallelism, len(writers), func(i int) error { return writers[i].spill() }); err != nil {
			return err
		}
		j.account.Release()
		return j.build.partitions.Finish()
	}
	var batches []placed
	for _, w := range writers {
		batches, w.batches = append(batches, w.batches...), nil
	}
	slices.SortFunc(batches, func(a, b placed) int { return cmp.Compare(a.pos, b.pos) })
	rows := &column.Batch{Cols: make([]*column.Vector, len(j.build.schema))}
	for _, b := range batches {
		rows.Len += b.rows.Len
	}
	err := j.space.Parallel(parallelism, len(rows.Cols), func(c int) error {
		parts := make([]*column.Vector, len(batches))
		for i, b := range batches {
			parts[i], b.rows.Cols[c] = b.rows.Cols[c], nil
		}
		rows.Cols[c] = shareRepeats(column.Concat(j.build.schema[c].Type, parts...))
		return nil
	})
	if err != nil {
		return err
	}
	if j.table, err = j.newTable(rows); err != nil {
		return err
	}
	j.account.Force(j.table.size())
	return nil
}

// Spilled reports, after Built, whether the result is held back until Finish.
// If not, the probe side may be probed any number of times.
func (j *Join) Spilled() bool { return j.overflow.Load() }

// A Prober joins batches of the probe side for one goroutine.
type Prober struct {
	join    *Join
	matcher *matcher
	out     *spill.PartitionWriter
}

// Prober returns a new prober, after Built.
func (j *Join) Prober() *Prober {
	if j.Spilled() {
		return &Prober{join: j, out: j.probe.partitions.Writer()}
	}
	return &Prober{join: j, matcher: j.table.newMatcher()}
}

// Probe passes on the output for b, whose first row is at pos. That may share memory with b.
func (p *Prober) Probe(b *column.Batch, pos int64, emit func(*column.Batch) error) error {
	j := p.join
	rows := j.probe.held(b)
	if p.out != nil {
		return p.out.Add(rows.With(column.Positions(pos, b.Len)))
	}
	return p.matcher.probe(rows, nil, true, func(probe, build []int32) error {
		return emit(j.output(rows, probe, j.table.rows, build))
	})
}

// Finish ends the probe side, and returns the rest of the output.
func (j *Join) Finish(parallelism int) (column.Stream, error) {
	if j.Spilled() {
		return j.finishSpilled(parallelism)
	}
	unmatched := slices.Collect(slices.Chunk(j.table.unmatched(), column.BatchRows))
	none := column.NewBatch(j.probe.schema, 0)
	return column.Parts(len(unmatched), func(i int, emit func(*column.Batch) error) error {
		return emit(j.output(none, absent(len(unmatched[i])), j.table.rows, unmatched[i]))
	}), nil
}

func absent(n int) []int32 { return slices.Repeat([]int32{-1}, n) }

// output puts together pairs of rows, where -1 is no row.
func (j *Join) output(probe *column.Batch, probeRows []int32, build *column.Batch, buildRows []int32) *column.Batch {
	left, right := probe.Pick(j.probe.out), build.Pick(j.build.out).TakeOrNull(buildRows)
	if !isEveryRow(probeRows, probe.Len) {
		left = left.TakeOrNull(probeRows)
	}
	leftRows, rightRows := probeRows, buildRows
	if j.spec.BuildLeft {
		left, right, leftRows, rightRows = right, left, rightRows, leftRows
	}
	out := left.With(right.Cols...)
	if j.spec.Marks {
		out = out.With(marks(leftRows), marks(rightRows))
	}
	return out
}

func isEveryRow(rows []int32, n int) bool {
	for i, row := range rows {
		if int(row) != i {
			return false
		}
	}
	return len(rows) == n
}

func marks(rows []int32) *column.Vector {
	v := column.New(column.BoolType, len(rows))
	for _, row := range rows {
		v.AppendBool(row >= 0)
	}
	return v
}
