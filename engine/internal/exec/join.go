package exec

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/join"
	"github.com/sluice/sluice/engine/internal/plan"
)

var (
	joinKinds = map[plan.JoinKind]join.Kind{
		plan.Inner: join.Inner, plan.LeftOuter: join.LeftOuter, plan.RightOuter: join.RightOuter, plan.FullOuter: join.FullOuter,
		plan.Semi: join.Semi, plan.Anti: join.Anti, plan.Mark: join.Mark, plan.Single: join.Single,
	}
	comparisons = map[string]join.Comparison{"<": join.Less, "<=": join.LessEqual, ">": join.Greater, ">=": join.GreaterEqual}
)

// A joiner is how the columns of a join node go into a join.Join and come out.
type joiner struct {
	spec    join.Spec
	layouts [2]plan.Layout
	output  []expr.ID
}

func (s *scope) newJoiner(n *plan.Node, op plan.Join) (*joiner, error) {
	j := &joiner{spec: join.Spec{Kind: joinKinds[op.Kind], BuildLeft: op.BuildInput() == 0}}
	// Keeping the order costs a sort after a spill. Without a spill, only ranges disturb it.
	j.spec.Ordered = n.Seen == plan.Decisive || n.Seen == plan.Shown && op.Ranges != nil
	for _, k := range op.Keys {
		j.spec.MissingMatches = append(j.spec.MissingMatches, k.MissingMatches)
	}
	for _, r := range op.Ranges {
		j.spec.Ranges = append(j.spec.Ranges, j.addRange(r))
	}
	if op.AsOf != nil {
		j.spec.AsOf = new(j.addRange(op.AsOf[0]))
	}
	if op.Conditions != nil {
		if err := s.addResidual(j, n, expr.And(op.Conditions...)); err != nil {
			return nil, err
		}
	}
	for i, side := range []*join.Side{&j.spec.Left, &j.spec.Right} {
		l := &j.layouts[i]
		side.Keys, side.Out = l.AddAll(plan.KeysOfSide(op.Keys, i)), carry(l, n, i)
		side.Schema = l.Schema
		for _, c := range side.Out {
			j.output = append(j.output, l.Refs[c].ID)
		}
	}
	j.output = append(j.output, op.Mark.ID)
	return j, nil
}

func (j *joiner) addRange(r plan.Range) join.Range {
	return join.Range{Left: j.layouts[0].Add(r.Sides[0]), Right: j.layouts[1].Add(r.Sides[1]), Op: comparisons[r.Comparison]}
}

// addResidual has the join test each pair by a condition.
func (s *scope) addResidual(j *joiner, n *plan.Node, condition *expr.Expr) error {
	if n.TakesContext() {
		return within(n, errors.New("a function that takes a runtime context cannot be called in a join's condition: call it in WithColumn first"))
	}
	f, err := s.prepare(n)
	var ids []expr.ID
	var sides [2][]int
	uses := plan.Uses(condition)
	for i, in := range n.Inputs {
		for _, c := range in.Columns {
			if uses.Has(c.ID) {
				ids, sides[i] = append(ids, c.ID), append(sides[i], j.layouts[i].Add(expr.Ref(c)))
			}
		}
	}
	j.spec.Residual = &join.Residual{Left: sides[0], Right: sides[1], NewSelector: func() func(*column.Batch) ([]int32, error) {
		// Pairs are also tested after the input has ended, so the functions belong to no segment's worker.
		apart := &worker{pool: &pool{scope: s, ctx: s.ctx}}
		evaluator := expr.Compile(condition, ids, func(call *expr.Expr) expr.GoKernel { return f.newCaller(apart, call).results })
		return func(pairs *column.Batch) ([]int32, error) {
			if len(f.calls) > 0 {
				pairs = pairs.Clone() // a function may keep its text
			}
			return evaluator.Select(pairs)
		}
	}}
	return err
}

func (s *scope) Join(n *plan.Node, op plan.Join) (plan.Rows, error) {
	j, err := s.newJoiner(n, op)
	if err != nil {
		return nil, err
	}
	build := op.BuildInput()
	probe := 1 - build
	if err := s.narrowSolution(n, op); err != nil {
		return nil, err
	}
	table, lasting, err := s.joinTable(n, op, j)
	if err != nil {
		return nil, err
	}
	// This does not wait for a row on the left, so that it is the same wherever the planner puts the join.
	if op.Kind == plan.Single && op.Keys == nil && op.Ranges == nil && op.Conditions == nil && table.Rows() > 1 {
		return nil, within(n, join.ErrSeveralMatches)
	}
	s.narrowSources(n, op, table)
	f, err := s.joinInput(n.Inputs[probe])
	if err != nil {
		return nil, err
	}
	from := placesIn(n.Inputs[probe], j.layouts[probe].Refs)
	f = f.then(&transform{node: n, partial: true, start: func(w *worker, next push) push {
		prober := table.Prober()
		prober.Lend()
		chunk, pos := int64(-1), int64(0)
		return func(b *column.Batch) error {
			if w.chunk != chunk {
				chunk, pos = w.chunk, (w.first+w.chunk)<<rowBits
			}
			pos += int64(b.Len)
			return ownFailure(n, next, func(emit push) error { return prober.Probe(b.Pick(from), pos-int64(b.Len), emit) })
		}
	}})
	if !lasting {
		rest := streamFlow(n, func() (column.Stream, error) {
			stream, err := table.Finish(s.parallelism(n))
			return stream, within(n, err)
		})
		rest.segments[0].replays = true
		f.segments = slices.Concat(f.segments, rest.segments)
	}
	return f.then(picking(n, j.output)), nil
}

// ownFailure runs work, and names n in its error unless that has come back from next.
func ownFailure(n *plan.Node, next push, work func(emit push) error) error {
	var later error
	err := work(func(b *column.Batch) error {
		later = next(b)
		return later
	})
	return firstError(later, within(n, err))
}

// joinTable returns the join with its build side read. One of rows from outside a loop
// is lasting, and serves all its steps, unless it has spilled or tracks which rows were matched.
func (s *scope) joinTable(n *plan.Node, op plan.Join, j *joiner) (table *join.Join, lasting bool, err error) {
	build := op.BuildInput()
	tracks := op.Preserves(build) || op.Tests() && build == 0
	lasting = s.loop != nil && n.Inputs[build].Loop == 0 && !tracks && op.Conditions == nil && !s.loop.spilled[n]
	space := s.space
	if lasting {
		table = s.loop.tables[n]
		if table != nil {
			return table, true, nil
		}
		space = s.loop.space
	}
	if table, err = join.New(space, j.spec); err != nil {
		return nil, false, within(n, err)
	}
	in, err := s.joinInput(n.Inputs[build])
	if err == nil {
		err = s.feed(n, in, placesIn(n.Inputs[build], j.layouts[build].Refs), table.Writer)
	}
	if err != nil {
		return nil, false, err
	}
	if err := s.timed(n, func() error { return table.Built(s.parallelism(n)) }); err != nil {
		return nil, false, within(n, err)
	}
	if lasting {
		s.loop.tables[n], s.loop.spilled[n] = table, table.Spilled()
	}
	return table, lasting && !table.Spilled(), nil
}
