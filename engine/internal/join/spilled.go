package join

import (
	"math"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
)

func (j *Join) finishSpilled(parallelism int) (column.Stream, error) {
	if err := j.probe.partitions.Finish(); err != nil {
		return nil, err
	}
	stream := column.Parts(spill.Fanout, func(part int, emit func(*column.Batch) error) error {
		return j.joinPartition(j.build.partitions, j.probe.partitions, part, math.MaxInt64, emit)
	})
	if !j.spec.Ordered {
		return stream, nil
	}
	schema := j.spec.Left.Schema.Pick(j.spec.Left.Out).With(j.spec.Right.Schema.Pick(j.spec.Right.Out)...)
	if j.spec.Marks {
		schema = schema.With(column.Field{Name: "left", Type: column.BoolType}, column.Field{Name: "right", Type: column.BoolType})
	}
	width := len(schema)
	back := sorter.New(j.space, schema.With(column.PositionField, column.PositionField), key.Ascending([]int{width, width + 1}), -1)
	if err := j.space.Pour(parallelism, stream, back.Writer); err != nil {
		return nil, err
	}
	j.build.partitions.Close()
	j.probe.partitions.Close()
	stream, err := back.Finish(parallelism)
	return stream.Map(func(b *column.Batch) *column.Batch { return b.Pick(column.Range(0, width)) }), err
}

// joinPartition joins one pair of partitions. before is the cost of the build side before its last split.
func (j *Join) joinPartition(build, probe *spill.Partitions, part int, before int64, emit func(*column.Batch) error) error {
	buildBlocks, probeBlocks := build.Blocks(part), probe.Blocks(part)
	defer build.Free(part)
	defer probe.Free(part)
	if len(buildBlocks) == 0 && !j.probe.outer || len(probeBlocks) == 0 && !j.build.outer {
		return nil
	}
	total := cost(build.Rows(part), build.Size(part))
	account := j.space.Account()
	defer account.Release()
	room := min(max(2*j.space.Share(), 256<<10), maxBuildBytes)
	if total < maxBuildBytes && account.Work(total) {
		room = max(room, total)
	}
	// Splitting does not help when most rows have one key, and is not worth it for a few pieces.
	if total <= 4*room || total > before/2 || !build.CanSplit() {
		account.Force(min(room, total))
		return j.joinPieces(pieces(buildBlocks, room), probeBlocks, emit)
	}
	build, err := build.Split(part)
	if err != nil {
		return err
	}
	defer build.Close()
	if probe, err = probe.Split(part); err != nil {
		return err
	}
	defer probe.Close()
	for part := 0; part < spill.Fanout && err == nil; part++ {
		err = j.joinPartition(build, probe, part, total, emit)
	}
	return err
}

// pieces divides blocks into at least one list, each of which makes a table that fits in room.
func pieces(blocks []*spill.Block, room int64) [][]*spill.Block {
	all, size := make([][]*spill.Block, 1), int64(0)
	for _, block := range blocks {
		more := cost(block.Rows, block.Size)
		if size > 0 && size+more > room {
			all, size = append(all, nil), 0
		}
		all[len(all)-1], size = append(all[len(all)-1], block), size+more
	}
	return all
}

// joinPieces runs the whole probe side past each piece of the build side in turn.
func (j *Join) joinPieces(build [][]*spill.Block, probe []*spill.Block, emit func(*column.Batch) error) error {
	earlier := make([][]bool, len(probe))
	for i := 0; len(build) > 1 && i < len(probe); i++ {
		earlier[i] = make([]bool, probe[i].Rows)
	}
	for p, piece := range build {
		var batches []*column.Batch
		err := spill.EachBatch(piece, func(b *column.Batch) error { batches = append(batches, b); return nil })
		if err != nil {
			return err
		}
		t, err := j.newTable(column.ConcatBatches(j.build.schema.With(column.PositionField), batches...))
		if err != nil {
			return err
		}
		m, block := t.newMatcher(), -1
		err = spill.EachBatch(probe, func(rows *column.Batch) error {
			block++
			return m.probe(rows, earlier[block], p == len(build)-1, func(probeRows, buildRows []int32) error {
				return emit(j.spilledOutput(rows, probeRows, t.rows, buildRows))
			})
		})
		none := column.NewBatch(j.probe.schema.With(column.PositionField), 0)
		for rest := t.unmatched(); len(rest) > 0 && err == nil; rest = rest[min(len(rest), column.BatchRows):] {
			some := rest[:min(len(rest), column.BatchRows)]
			err = emit(j.spilledOutput(none, absent(len(some)), t.rows, some))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// spilledOutput is output, with the positions of both rows if the result is to be sorted by them.
func (j *Join) spilledOutput(probe *column.Batch, probeRows []int32, build *column.Batch, buildRows []int32) *column.Batch {
	out := j.output(probe, probeRows, build, buildRows)
	if !j.spec.Ordered {
		return out
	}
	return out.With(probe.Cols[len(j.probe.schema)].TakeOrNull(probeRows), build.Cols[len(j.build.schema)].TakeOrNull(buildRows))
}
