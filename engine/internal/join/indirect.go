package join

import (
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

// mustBuildRight reports whether the left side is to come first, but only a table of the right side
// lets a left row stop at its first match. The left rows are then stored, and probe when the right has ended.
func (spec Spec) mustBuildRight() bool {
	return spec.BuildLeft && (spec.AsOf != nil || spec.Kind.testsExistence() && len(spec.Ranges) > 0)
}

func (j *Join) turn() (err error) {
	spec := j.spec
	spec.BuildLeft = false
	j.stored = spill.NewBuffer(j.space, spec.Left.Schema)
	j.turned, err = New(j.space, spec)
	return err
}

func (j *Join) finishTurned(parallelism int) (column.Stream, error) {
	if err := j.turned.Built(parallelism); err != nil {
		return nil, err
	}
	left := j.stored.Stream()
	if j.turned.Spilled() {
		if err := j.space.Feed(parallelism, left, func() column.Writer { return heldBack{j.turned.Prober()} }); err != nil {
			return nil, err
		}
		return j.turned.Finish(parallelism)
	}
	return func() (column.Part, error) {
		part, err := left()
		if part == nil {
			return nil, err
		}
		return func(emit func(*column.Batch) error) error {
			prober := j.turned.Prober()
			return part(func(b *column.Batch) error { return prober.Probe(b, 0, emit) })
		}, nil
	}, nil
}

// heldBack is the prober of a join that gives all of its output in Finish.
type heldBack struct{ *Prober }

func (w heldBack) Add(b *column.Batch, pos int64) error { return w.Probe(b, pos, nil) }

// isOrderedCross reports whether every pair is tried, and they must come in order. Sorting them
// all would be far too much, so a build side that has spilled is read again for each probe row.
func (j *Join) isOrderedCross() bool {
	return j.spec.Kind == Inner && j.spec.Ordered && len(j.common) == 0 && len(j.bounds) == 0
}

// storeInOrder moves the build side from its partitions to a buffer.
func (j *Join) storeInOrder(parallelism int) error {
	defer j.build.partitions.Close()
	back := sorter.NewByPosition(j.space, j.build.schema)
	defer back.Close()
	rows := column.Parts(spill.Fanout, func(part int, emit func(*column.Batch) error) error {
		return spill.EachBatch(j.build.partitions.Blocks(part), emit)
	})
	if err := j.space.Feed(1, rows, back.Writer); err != nil {
		return err
	}
	sorted, err := back.Finish(parallelism)
	if err != nil {
		return err
	}
	j.stored = spill.NewBuffer(j.space, j.build.schema)
	if err := j.space.Feed(parallelism, sorted, j.stored.Writer); err != nil {
		return err
	}
	_, err = j.stored.Finish(parallelism)
	return err
}

func (p *Prober) crossStored(rows *column.Batch, emit func(*column.Batch) error) error {
	found := pairs{probe: rows}
	for i := range int32(rows.Len) {
		err := p.join.stored.Stream().Each(func(build *column.Batch) error {
			found.build = build
			found.reserve(build.Len)
			for row := range int32(build.Len) {
				found.add(i, row)
			}
			if err := p.matcher.filter(&found); err != nil || len(found.probeRows) == 0 {
				return err
			}
			return emit(p.join.output(found))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
