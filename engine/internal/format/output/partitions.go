package output

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/lake"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/spill"
)

// heldBytes is how much of its rows a partitioned write keeps in memory.
const heldBytes = 48 << 20

// A partitionWriter writes a file in a folder such as year=2024/month=3 for each value of some columns.
//
// An open file costs a descriptor and a format's buffers, and there may be thousands. So the rows
// are gathered by partition, in memory and then in one spill file, and the files are written at the end.
type partitionWriter struct {
	ctx  context.Context
	file *File
	job  string
	// empty is a file of no rows beside the folders. It tells a cluster's client that this
	// part is done, and is what readers find if there are no partitions at all.
	empty *writer

	keys, rest []int
	prefixes   []string
	schema     column.Schema // of the files

	space      *spill.Space
	store      *spill.Store
	partitions []*partition
	byFolder   map[string]*partition
	held       int64
}

type partition struct {
	folder  string
	spilled []*spill.Block
	rows    *column.Batch // the latest ones, or nil
}

func (f *File) openPartitions(ctx context.Context, schema column.Schema) (sink.Writer, error) {
	w := &partitionWriter{ctx: ctx, file: f, job: cmp.Or(f.Job, rand.Text()), byFolder: map[string]*partition{}}
	if f.Location.Scheme == "pipe" {
		return nil, fmt.Errorf("%s: PartitionBy writes a folder: give the path of one", f.Location)
	}
	if err := w.chooseColumns(schema); err != nil {
		return nil, fmt.Errorf("%s: PartitionBy: %w", f.Location, err)
	}
	target, err := f.Location.CreatePart(ctx, w.job, f.Number, f.Format.Extension(), f.replacing())
	if err == nil {
		w.empty, err = f.begin(target, schema)
	}
	if err != nil {
		w.removeStaged()
		return nil, err
	}
	w.space = spill.NewSpace(ctx, spill.NewBudget(heldBytes), nil)
	w.store = spill.NewStore(w.space, w.schema)
	return w, nil
}

func (w *partitionWriter) chooseColumns(schema column.Schema) error {
	for _, name := range w.file.PartitionBy {
		i, err := schema.Index().Find(name)
		if err != nil {
			return err
		}
		switch t := schema[i].Type.MarshalledDeep(); {
		case slices.Contains(w.keys, i):
			return fmt.Errorf("column %q is named twice", name)
		case !t.Scalar() && !t.IsDecimal() || t.Kind == column.Bytes:
			return fmt.Errorf("column %q is %s, which cannot name a folder: use text, a number, a bool or a time", name, t)
		case schema[i].Name == "":
			return errors.New("a column with no name cannot name a folder: Rename it first")
		}
		w.keys, w.prefixes = append(w.keys, i), append(w.prefixes, lake.Prefix(schema[i].Name))
	}
	w.rest = slices.DeleteFunc(column.Range(0, len(schema)), func(i int) bool { return slices.Contains(w.keys, i) })
	if len(w.rest) == 0 {
		return errors.New("no column is left for the files: leave one out")
	}
	w.schema = schema.Pick(w.rest)
	return nil
}

// A dividedBatch is rows without their keys, and which of them go to each folder.
type dividedBatch struct {
	rows    *column.Batch
	folders []string
	members [][]int32
}

func (w *partitionWriter) NewEncoder() sink.Encoder { return w }

// Encode implements [sink.Encoder].
func (w *partitionWriter) Encode(b *column.Batch) (sink.Block, error) {
	const longestName = 255
	divided, places := &dividedBatch{rows: b.Pick(w.rest).Clone()}, map[string]int{}
	keys := make([]*column.Vector, len(w.keys))
	for k, i := range w.keys {
		var err error
		if keys[k], err = b.Cols[i].Marshalled(); err != nil {
			return nil, fmt.Errorf("%s: PartitionBy: %w", w.file.Location, err)
		}
	}
	var folder []byte
	for row := range b.Len {
		folder = folder[:0]
		for k, key := range keys {
			start := len(folder)
			folder = lake.AppendValue(append(folder, w.prefixes[k]...), key, row)
			if len(folder)-start > longestName {
				return nil, fmt.Errorf("%s: PartitionBy: the folder %.40s… would have a name of over %d bytes: shorten that column's values", w.file.Location, folder[start:], longestName)
			}
			folder = append(folder, '/')
		}
		place, known := places[string(folder)]
		if !known {
			place = len(divided.folders)
			places[string(folder)] = place
			divided.folders, divided.members = append(divided.folders, string(folder)), append(divided.members, nil)
		}
		divided.members[place] = append(divided.members[place], int32(row))
	}
	return divided, nil
}

func (w *partitionWriter) Write(block sink.Block) error {
	divided := block.(*dividedBatch)
	for k, folder := range divided.folders {
		p := w.byFolder[folder]
		if p == nil {
			p = &partition{folder: strings.TrimSuffix(folder, "/")}
			w.byFolder[folder], w.partitions = p, append(w.partitions, p)
		}
		if p.rows == nil {
			p.rows = column.NewBatch(w.schema, 0)
		}
		p.rows.AppendRows(divided.rows, divided.members[k])
	}
	w.held += divided.rows.Used()
	if w.held < heldBytes/2 { // slices that grow have as much again to spare
		return nil
	}
	w.held = 0
	for _, p := range w.partitions {
		if p.rows == nil {
			continue
		}
		spilled, err := w.store.Write(p.rows)
		if err != nil {
			return err
		}
		p.spilled, p.rows = append(p.spilled, spilled), nil
	}
	return nil
}

func (w *partitionWriter) Finish() error {
	defer w.space.Close()
	workers := min(runtime.GOMAXPROCS(0), 4)
	if w.file.Location.Remote() {
		workers = 8
	}
	if err := w.space.Parallel(workers, len(w.partitions), func(i int) error { return w.writeFile(w.partitions[i]) }); err != nil {
		return err
	}
	return w.empty.Finish()
}

func (w *partitionWriter) writeFile(p *partition) error {
	f := w.file
	again := f.Job != "" // a cluster may run a part twice
	target, err := f.Location.CreatePartIn(w.ctx, w.job, p.folder, f.Number, f.Format.Extension(), again)
	if err != nil {
		return err
	}
	out, err := f.begin(target, w.schema)
	if err != nil {
		return err
	}
	out.name += ", folder " + p.folder // whose own rows a refusal counts
	encoder := out.NewEncoder()
	write := func(rows *column.Batch) error {
		for _, b := range rows.Split(column.BatchRows) {
			block, err := encoder.Encode(b)
			if err == nil {
				err = out.Write(block)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	err = spill.EachBatch(p.spilled, write)
	if err == nil && p.rows != nil {
		err = write(p.rows)
	}
	if err == nil {
		err = out.Finish()
	}
	if err == nil {
		err = out.Commit()
	}
	if err != nil {
		out.Abort()
	}
	p.rows = nil
	return err
}

func (w *partitionWriter) Commit() error {
	if err := w.empty.Commit(); err != nil || w.file.Job != "" {
		return err
	}
	return w.file.CommitParts(w.ctx, w.job)
}

func (w *partitionWriter) Abort() {
	w.space.Close()
	w.empty.Abort()
	w.removeStaged()
}

// removeStaged leaves a cluster's parts to its client.
func (w *partitionWriter) removeStaged() {
	if w.file.Job == "" {
		w.file.AbortParts(w.ctx, w.job)
	}
}
