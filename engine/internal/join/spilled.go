package join

import (
	"math"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/group"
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
	schema := j.spec.output()
	width := len(schema)
	back := sorter.New(j.space, schema.With(column.PositionField, column.PositionField), key.Ascending([]int{width, width + 1}), -1)
	if err := j.space.Feed(parallelism, stream, back.Writer); err != nil {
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
	room := min(max(2*j.space.Quota(), 256<<10), maxBuildBytes)
	if total < maxBuildBytes && account.Work(total) {
		room = max(room, total)
	}
	// Splitting does not help when most rows have one key, and is not worth it for a few pieces.
	if total <= 4*room || total > before/2 || !build.CanSplit() {
		account.Force(min(room, total))
		return j.joinBlocks(pieces(buildBlocks, room), probeBlocks, emit)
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

// joinBlocks joins the pieces of a build partition with the probe side's.
func (j *Join) joinBlocks(build [][]*spill.Block, probe []*spill.Block, emit func(*column.Batch) error) error {
	if len(build) == 1 || j.spec.AsOf == nil {
		return j.joinPieces(build, probe, j.spilledOutput, emit)
	}
	// Each piece gives its own nearest match, and the nearest of those counts.
	asOf, width := j.bounds[0], len(j.spec.output())
	schema := j.spec.output().With(column.PositionField, column.PositionField, j.build.schema[asOf.build])
	order := []key.Order{{Col: width + 2, Desc: asOf.op.wantsLess()}, {Col: width + 1, Desc: true}}
	nearest := group.NewFirst(j.space, schema, []int{width}, order, 1)
	defer nearest.Close()
	output := func(p pairs) *column.Batch {
		return j.withPositions(p).With(p.build.Cols[asOf.build].TakeOrNull(p.buildRows))
	}
	writer, pos := nearest.Writer(), int64(0)
	err := j.joinPieces(build, probe, output, func(b *column.Batch) error {
		pos += int64(b.Len)
		return writer.Add(b, pos-int64(b.Len))
	})
	if err != nil {
		return err
	}
	rows, err := nearest.Finish(1)
	if err != nil {
		return err
	}
	if j.spec.Ordered {
		width += 2
	}
	return rows.Each(func(b *column.Batch) error { return emit(b.Pick(column.Range(0, width))) })
}

// joinPieces runs the whole probe side past each piece of the build side in turn.
func (j *Join) joinPieces(build [][]*spill.Block, probe []*spill.Block, output func(pairs) *column.Batch, emit func(*column.Batch) error) error {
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
		rows := column.ConcatBatches(j.build.schema.With(column.PositionField), batches...)
		if j.spec.AsOf != nil { // its ties go by the order of the rows
			rows = rows.Take(key.Sort(rows, []key.Order{{Col: len(j.build.schema)}}))
		}
		t, err := j.newTable(rows, 1)
		if err != nil {
			return err
		}
		m, block := j.newMatcher(t), -1
		err = spill.EachBatch(probe, func(rows *column.Batch) error {
			block++
			return m.probe(rows, earlier[block], p == len(build)-1, func(found pairs) error { return emit(output(found)) })
		})
		if err == nil {
			err = t.rest(j.probe.schema.With(column.PositionField), output).Each(emit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// spilledOutput is output, with the positions of both rows if the result is to be sorted by them.
func (j *Join) spilledOutput(p pairs) *column.Batch {
	if j.spec.Ordered {
		return j.withPositions(p)
	}
	return j.output(p)
}

func (j *Join) withPositions(p pairs) *column.Batch {
	probe, build := p.probe.Cols[len(j.probe.schema)], p.build.Cols[len(j.build.schema)]
	return j.output(p).With(probe.TakeOrNull(p.probeRows), build.TakeOrNull(p.buildRows))
}
