package stage

import (
	"slices"
	"sort"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
)

// A route makes the dealer of one sender of an edge.
type route func(e *Edge) (dealer, error)

// A dealer sets the target of each row of a batch. The sender has sent so many rows before it.
type dealer func(b *column.Batch, sent int64, targets []int)

// keys are the columns by which rows are dealt.
type keys struct {
	refs   []bind.Ref
	schema column.Schema // in which they are compared
	orders []key.Order
}

func keysOf(refs []bind.Ref) keys {
	k := keys{refs: refs, orders: key.Ascending(column.Range(0, len(refs)))}
	for _, ref := range refs {
		k.schema = append(k.schema, ref.Field)
	}
	return k
}

func orderOf(orders []plan.Order) keys {
	refs := make([]bind.Ref, len(orders))
	for i, o := range orders {
		refs[i] = o.Ref
	}
	k := keysOf(refs)
	for i, o := range orders {
		k.orders[i].Desc = o.Desc
	}
	return k
}

// of returns the keys of b. One that its common type cannot hold matches nothing, as a missing one does.
func (k keys) of(b *column.Batch) *column.Batch {
	out := &column.Batch{Len: b.Len, Cols: make([]*column.Vector, len(k.refs))}
	for i, ref := range k.refs {
		aligned, lost := key.Align(ref.In(b), k.schema[i].Type)
		out.Cols[i] = aligned.WithNulls(lost)
	}
	return out
}

func (p *planner) shuffle(in stream, to *Stage, r route) stream {
	return p.receive(p.send(in, shuffled, to.Parallelism, r), to, in.node.Record)
}

func toFirst(*Edge) (dealer, error) {
	return func(_ *column.Batch, _ int64, targets []int) { clear(targets) }, nil
}

// gather brings all rows to one subtask.
func (p *planner) gather(in stream) stream {
	if in.stage.Parallelism == 1 && in.combine == nil {
		return in
	}
	return p.shuffle(in, p.newStage(1), toFirst)
}

// inTurn gives all of a sender's rows to one target, in the order of so many senders, of which the edge's start at first.
func inTurn(first, senders int) route {
	return func(e *Edge) (dealer, error) {
		target := (first + e.from.port.Subtask) * e.targets / senders
		return func(_ *column.Batch, _ int64, targets []int) {
			for i := range targets {
				targets[i] = target
			}
		}, nil
	}
}

// stay ends a stage and leaves each subtask its rows. The next stage knows how many each has.
func (p *planner) stay(in stream) stream {
	out := p.shuffle(in, p.newStage(in.stage.Parallelism), inTurn(0, in.stage.Parallelism))
	out.partitioned, out.pinned = in.partitioned, in.pinned
	return out
}

// evenly cuts the rows into stretches of equal length.
func (p *planner) evenly(in stream, parallelism int) stream {
	if parallelism == 1 {
		return p.gather(in)
	}
	counted := p.stay(in)
	return p.shuffle(counted, p.newStage(parallelism), func(*Edge) (dealer, error) {
		before, total, err := counted.edge.count()
		target := 0
		return func(_ *column.Batch, sent int64, targets []int) {
			for i := range targets {
				for target+1 < parallelism && before+sent+int64(i) >= total*int64(target+1)/int64(parallelism) {
					target++
				}
				targets[i] = target
			}
		}, err
	})
}

func hashOf(k keys) route {
	return func(e *Edge) (dealer, error) {
		var hashes []uint64
		return func(b *column.Batch, _ int64, targets []int) {
			hashes = key.Hash(k.of(b).Cols, b.Len, hashes)
			for i, hash := range hashes {
				targets[i] = int(hash % uint64(e.targets))
			}
		}, nil
	}
}

func (p *planner) byHash(parallelism int, in stream, k keys) stream {
	return p.shuffle(in, p.newStage(parallelism), hashOf(k))
}

func byLastColumn(*Edge) (dealer, error) {
	return func(b *column.Batch, _ int64, targets []int) {
		for i, target := range b.Cols[len(b.Cols)-1].Ints {
			targets[i] = int(target)
		}
	}, nil
}

// rowBits is the part of a row's position that counts within its sender.
const rowBits = 44

// withPositions shuffles by hash, and adds a column of the rows' positions, as if so many senders came before.
func (p *planner) withPositions(in stream, first int, to *Stage, k keys) stream {
	e := p.send(in, shuffled, to.Parallelism, hashOf(k))
	e.positioned, e.firstSender = true, first
	e.setColumns(e.schema.With(positionField), append(slices.Clone(in.need), true))
	return p.receive(e, to, in.node.Record)
}

// byPosition sorts rows by columns of positions, of which the first is from so many senders. Missing ones come last.
func (p *planner) byPosition(in stream, senders int, columns []int) stream {
	if in.stage.Parallelism > 1 {
		in = p.shuffle(in, p.newStage(in.stage.Parallelism), func(e *Edge) (dealer, error) {
			return func(b *column.Batch, _ int64, targets []int) {
				positions := b.Cols[columns[0]]
				for i := range targets {
					if targets[i] = e.targets - 1; !positions.IsNull(i) {
						targets[i] = min(int(positions.Ints[i]>>rowBits)*e.targets/senders, e.targets-1)
					}
				}
			}, nil
		})
	}
	var orders []plan.Order
	for _, ref := range refsTo(in.node.Schema, columns) {
		orders = append(orders, plan.Order{Ref: ref})
	}
	return p.sortedBy(in, orders)
}

// byRange deals the rows of several inputs so that the keys of each subtask come before those of the next.
// It takes a stage in between, which has every sender's sample of the keys, and so can tell where to cut.
func (p *planner) byRange(parallelism int, inputs []stream, k []keys) []stream {
	out := make([]stream, len(inputs))
	if parallelism == 1 {
		to := p.newStage(1)
		for i, in := range inputs {
			out[i] = p.shuffle(in, to, toFirst)
		}
		return out
	}
	between, to := p.newStage(parallelism), p.newStage(parallelism)
	var sampled []*Edge
	for i, in := range inputs {
		out[i] = p.shuffle(in, between, inTurn(0, in.stage.Parallelism))
		out[i].edge.sampled, sampled = &k[i], append(sampled, out[i].edge)
	}
	for i := range out {
		out[i] = p.shuffle(out[i], to, func(*Edge) (dealer, error) {
			bounds, err := findBounds(sampled, parallelism)
			return func(b *column.Batch, _ int64, targets []int) {
				rows := k[i].of(b)
				for row := range targets {
					targets[row] = sort.Search(bounds.Len, func(at int) bool { return key.CompareRows(bounds, at, rows, row, k[i].orders) > 0 })
				}
			}, err
		})
	}
	return out
}

// A sampler keeps every stride-th key of a sender, and doubles the stride when it has too many.
type sampler struct {
	keys         keys
	rows         *column.Batch
	most         int
	stride, next int64
}

func newSampler(k keys, senders int) *sampler {
	return &sampler{keys: k, rows: column.NewBatch(k.schema, 0), most: max(8192/senders, 128), stride: 1}
}

func (s *sampler) add(b *column.Batch, sent int64) {
	for batch := s.keys.of(b); s.next < sent+int64(b.Len); s.next = int64(s.rows.Len) * s.stride {
		if s.rows.AppendRows(batch, []int32{int32(s.next - sent)}); s.rows.Len > s.most {
			thinned := column.NewBatch(s.keys.schema, s.most)
			thinned.AppendRows(s.rows, slices.DeleteFunc(column.Sequence(s.rows.Len), func(row int32) bool { return row%2 == 1 }))
			s.rows, s.stride = thinned, 2*s.stride
		}
	}
}

// findBounds returns the first key of each partition but the first. From samples
// that hold every row, it cuts exactly where the embedded engine's PartitionByRange does.
func findBounds(edges []*Edge, partitions int) (*column.Batch, error) {
	k := edges[0].sampled
	var samples []*column.Batch
	var weights []float64
	total := int64(0)
	for _, e := range edges {
		summaries, err := e.summaries()
		if err != nil {
			return nil, err
		}
		for _, s := range summaries {
			samples, total = append(samples, s.sample), total+s.rows
			weights = append(weights, slices.Repeat([]float64{float64(s.rows) / float64(s.sample.Len)}, s.sample.Len)...)
		}
	}
	sample := column.ConcatBatches(k.schema, samples...)
	sorted := key.Sort(sample, k.orders)
	var bounds []int32
	before := 0.0
	for i, row := range sorted {
		next := int64(len(bounds) + 1)
		due := next < int64(partitions) && before >= float64(total*next/int64(partitions))
		if due && i > 0 && key.CompareRows(sample, int(sorted[i-1]), sample, int(row), k.orders) != 0 {
			bounds = append(bounds, row)
		}
		before += weights[row]
	}
	return sample.Take(bounds), nil
}
