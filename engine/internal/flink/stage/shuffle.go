package stage

import (
	"fmt"
	"slices"
	"sort"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
)

// A route makes the partitioner of one sender of an edge.
type route func(e *Edge) (partitioner, error)

// A partitioner sets the target of each row of a batch. The sender has sent so many rows before it.
type partitioner func(b *column.Batch, sent int64, targets []int) error

// exchange brings the inputs of some Exchanges, which have one route, into one new stage.
func (c *cutter) exchange(nodes ...*plan.Node) []stream {
	streams, k, senders := make([]stream, len(nodes)), make([]keys, len(nodes)), 0
	for i, n := range nodes {
		streams[i] = c.rows(n.Inputs[0])
		k[i] = keysOf(n.Op.(plan.Exchange), streams[i].node)
		senders += streams[i].stage.Parallelism
	}
	routes := make([]route, len(nodes))
	var sampled []*Edge
	var between *Stage
	first := 0
	for i, n := range nodes {
		switch n.Op.(plan.Exchange).Route {
		case plan.ByHash:
			routes[i] = byHash(k[i])
		case plan.ByColumn:
			routes[i] = byColumn(n, k[i])
		case plan.Evenly:
			streams[i] = c.stay(streams[i])
			routes[i] = evenly(streams[i].edge)
		case plan.ByRange:
			// A stage in between has every sender's sample of the keys, and so can tell where to cut.
			if between == nil {
				between = c.newStage(n.Subtasks)
			}
			streams[i] = c.shuffle(streams[i], between, inTurn(0, streams[i].stage.Parallelism))
			streams[i].edge.sampled, sampled = &k[i], append(sampled, streams[i].edge)
			routes[i] = byRange(k[i], &sampled)
		default:
			routes[i] = inTurn(first, senders)
			first += streams[i].stage.Parallelism
		}
	}
	to := c.newStage(nodes[0].Subtasks)
	for i, n := range nodes {
		streams[i] = c.shuffle(streams[i], to, routes[i]).standingFor(n)
	}
	return streams
}

func (c *cutter) shuffle(in stream, to *Stage, r route) stream {
	return c.receive(c.send(in, shuffled, to.Parallelism, r), to, in.node.Columns)
}

// stay ends a stage and leaves each subtask its rows. The next stage knows how many each has.
func (c *cutter) stay(in stream) stream {
	return c.shuffle(in, c.newStage(in.stage.Parallelism), inTurn(0, in.stage.Parallelism))
}

// keys are the columns by which rows are partitioned.
type keys struct {
	columns []int
	schema  column.Schema // in which they are compared
	orders  []key.Order
}

func keysOf(op plan.Exchange, in *plan.Node) (k keys) {
	for i, o := range op.Keys {
		f := column.Field{Name: o.Expr.Name, Type: o.Expr.Type}
		if op.As != nil {
			f.Type = op.As[i]
		}
		k.columns, k.schema = append(k.columns, slices.Index(plan.IDs(in.Columns), o.Expr.ID)), append(k.schema, f)
		k.orders = append(k.orders, key.Order{Col: i, Desc: o.Desc, NullsFirst: o.NullsFirst})
	}
	return k
}

// of returns the keys of b. One that its common type cannot hold matches nothing, as a missing one does.
func (k keys) of(b *column.Batch) *column.Batch {
	out := b.Pick(k.columns)
	for i, v := range out.Cols {
		aligned, lost := key.Align(v, k.schema[i].Type)
		out.Cols[i] = aligned.WithNulls(lost)
	}
	return out
}

func toFirst(*Edge) (partitioner, error) {
	return func(_ *column.Batch, _ int64, targets []int) error {
		clear(targets)
		return nil
	}, nil
}

// inTurn gives all of a sender's rows to one target, in the order of so many senders, of which the edge's start at first.
func inTurn(first, senders int) route {
	return func(e *Edge) (partitioner, error) {
		target := (first + e.from.port.Subtask) * e.targets / senders
		return func(_ *column.Batch, _ int64, targets []int) error {
			for i := range targets {
				targets[i] = target
			}
			return nil
		}, nil
	}
}

// evenly cuts rows, which an earlier edge has counted, into stretches of equal length.
func evenly(counted *Edge) route {
	return func(e *Edge) (partitioner, error) {
		before, total, err := counted.count()
		target := 0
		return func(_ *column.Batch, sent int64, targets []int) error {
			for i := range targets {
				for target+1 < e.targets && before+sent+int64(i) >= total*int64(target+1)/int64(e.targets) {
					target++
				}
				targets[i] = target
			}
			return nil
		}, err
	}
}

func byHash(k keys) route {
	return func(e *Edge) (partitioner, error) {
		var hashes []uint64
		return func(b *column.Batch, _ int64, targets []int) error {
			hashes = key.Hash(k.of(b).Cols, b.Len, hashes)
			for i, hash := range hashes {
				targets[i] = int(hash % uint64(e.targets))
			}
			return nil
		}, nil
	}
}

func byColumn(n *plan.Node, k keys) route {
	return func(e *Edge) (partitioner, error) {
		return func(b *column.Batch, _ int64, targets []int) error {
			if err := plan.Targets(b.Cols[k.columns[0]], e.targets, targets); err != nil {
				return fmt.Errorf("%s: %w", n.Title(), err)
			}
			return nil
		}, nil
	}
}

// byRange partitions rows so that the keys of each subtask come before those of the next, in all the sampled edges alike.
func byRange(k keys, sampled *[]*Edge) route {
	return func(e *Edge) (partitioner, error) {
		bounds, err := findBounds(*sampled, e.targets)
		return func(b *column.Batch, _ int64, targets []int) error {
			rows := k.of(b)
			for row := range targets {
				targets[row] = sort.Search(bounds.Len, func(at int) bool { return key.CompareRows(bounds, at, rows, row, k.orders) > 0 })
			}
			return nil
		}, err
	}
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
		s.rows.AppendRows(batch, []int32{int32(s.next - sent)})
		if s.rows.Len > s.most {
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
