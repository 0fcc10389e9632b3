package stage

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
)

// keyed applies an operator that needs all the rows of a key in one subtask.
func (p *planner) keyed(n *plan.Node, in stream) stream {
	if in.stage.Parallelism == 1 && (p.parallelism(n) == 1 || n.Func == nil) {
		return p.apply(n, in)
	}
	switch n.Op.(type) {
	case plan.Sort:
		return p.sort(n, in)
	case plan.Agg:
		return p.aggregate(n, in)
	case plan.Describe:
		return p.apply(n, p.gather(in))
	case plan.Reduce:
		return p.reduce(n, in)
	case plan.GroupFirst:
		return p.apply(n, p.byKey(n, p.before(n, in), n.Keys[0]))
	case plan.ReduceGroup:
		return p.apply(n, p.byKey(n, in, n.Keys[0]))
	case plan.Distinct:
		return p.inInputOrder(n, p.before(n, in), 0)
	case plan.Window:
		return p.inInputOrder(n, in, len(n.Aggregates))
	}
	p.fail(n, errors.New("it cannot run on a cluster"))
	return in
}

// byKey brings the rows of each key together, for an operator that gives its results in the order of the keys.
func (p *planner) byKey(n *plan.Node, in stream, refs []bind.Ref) stream {
	switch {
	case len(refs) == 0:
		return p.gather(in)
	case p.ordered[n.ID]:
		return p.byRange(p.parallelism(n), []stream{in}, []keys{keysOf(refs)})[0]
	}
	return p.byHash(p.parallelism(n), in, keysOf(refs))
}

func (p *planner) sort(n *plan.Node, in stream) stream {
	if limit := p.plan.Of(n).Limit; limit != plan.NoLimit {
		return p.firstOfFirsts(n, in, func(s stream) stream { return p.limited(p.before(n, s), limit) })
	}
	if !p.ordered[n.ID] {
		return p.project(in, n.Schema, n.Record, nil)
	}
	return p.apply(n, p.byRange(p.parallelism(n), []stream{in}, []keys{orderOf(n.Order[0])})[0])
}

func (p *planner) aggregate(n *plan.Node, in stream) stream {
	a, err := newAggregation(n, p.ordered[n.ID])
	if err != nil {
		p.fail(n, err)
		return in
	}
	in = p.project(in, a.input, nil, a.refs)
	in.combine = a
	partials := p.byKey(n, in, refsTo(a.partial, a.keys))
	return p.from(partials.stage, merger{a, partials.edge}, n.Record, p.plan.Of(n).Need)
}

// reduce folds each subtask's rows, and then those results, which have their keys after them.
func (p *planner) reduce(n *plan.Node, in stream) stream {
	var fields column.Schema
	for _, ref := range n.Keys[0] {
		fields = append(fields, column.Field{Name: bind.Hidden + ref.Field.Name, Type: ref.Field.Type})
	}
	partial := p.extended(n, in, fields...)
	schema := partial.node.Schema
	partial.stage.places[partial.node.ID] = job.Place{Superstep: p.superstep, WithKeys: true}
	partial.need = all(len(schema))

	refs := refsTo(schema, column.Range(len(n.Schema), len(schema)))
	records, err := bind.Bind(n.Record, n.Schema, n.Record)
	p.fail(n, err)
	out := p.apply(n, p.byKey(n, partial, refs))
	final := out.node
	final.Keys[0], final.Args = refs, []*bind.Binding{records}
	final.Uses = append(slices.DeleteFunc(slices.Clone(n.Uses), func(o plan.Origin) bool { return o.Input == 0 }), passing(schema)...)
	return out
}

// inInputOrder applies an operator on keys that keeps the order of its input. Its last columns are computed.
func (p *planner) inInputOrder(n *plan.Node, in stream, last int) stream {
	k := keysOf(n.Keys[0])
	switch {
	case len(k.refs) == 0 || p.parallelism(n) == 1:
		return p.apply(n, p.gather(in))
	case !p.ordered[n.ID]:
		return p.apply(n, p.byHash(p.parallelism(n), in, k))
	}
	placed := p.withPositions(in, 0, p.newStage(p.parallelism(n)), k)
	return p.home(n, p.apply(n, placed), last, in.stage.Parallelism, []int{0})
}

// home restores the order of s, the result of n on rows that came with their positions. It goes by
// the positions in those inputs, of which the first had so many senders. The last columns of n stay its last.
func (p *planner) home(n *plan.Node, s stream, last, senders int, inputs []int) stream {
	at := len(n.Schema) - last
	var carried []plan.Origin
	for _, i := range inputs {
		schema := s.node.Inputs[i].Schema
		carried = append(carried, plan.Origin{Input: i, Ref: bind.RefTo(schema, len(schema)-1)})
	}
	s.node.Origins = slices.Insert(slices.Clone(n.Origins), at, carried...)
	s.node.Schema = slices.Insert(slices.Clone(n.Schema), at, slices.Repeat(column.Schema{positionField}, len(inputs))...)
	s.need = slices.Insert(slices.Clone(s.need), at, all(len(inputs))...)
	s = p.byPosition(s, senders, column.Range(at, at+len(inputs)))
	own := append(column.Range(0, at), column.Range(at+len(inputs), len(s.need))...)
	return p.project(s, n.Schema, n.Record, refsTo(s.node.Schema, own))
}

// commonKeys returns the keys of the first two inputs of n, in the types in which they are compared.
func (p *planner) commonKeys(n *plan.Node) []keys {
	sides := []keys{keysOf(n.Keys[0]), keysOf(n.Keys[1])}
	for k, left := range n.Keys[0] {
		common, err := key.Common(left.Field.Type, n.Keys[1][k].Field.Type)
		p.fail(n, err)
		sides[0].schema[k].Type, sides[1].schema[k].Type = common, common
	}
	return sides
}

func (p *planner) coGroup(n *plan.Node) stream {
	sides, k := []stream{p.rows(n.Inputs[0]), p.rows(n.Inputs[1])}, p.commonKeys(n)
	if p.ordered[n.ID] {
		return p.apply(n, p.byRange(p.parallelism(n), sides, k)...)
	}
	to := p.newStage(p.parallelism(n))
	return p.apply(n, p.shuffle(sides[0], to, hashOf(k[0])), p.shuffle(sides[1], to, hashOf(k[1])))
}

// join keeps the embedded engine's order: that of the probe side, and then of the build side.
func (p *planner) join(n *plan.Node, op plan.Join) stream {
	build, probe := 1, 0
	if p.plan.Of(n).BuildLeft {
		build, probe = 0, 1
	}
	small := op.Build == plan.EitherSide && p.plan.Of(n.Inputs[build]).Size() <= float64(p.BroadcastLimit)
	copies := (op.Broadcast || small) && !op.MayLack(probe) // no copy can tell that no subtask has matched a row
	op.Build = []plan.Side{plan.LeftSide, plan.RightSide}[build]

	sides := []stream{p.rows(n.Inputs[0]), p.rows(n.Inputs[1])}
	senders := sides[probe].stage.Parallelism
	restore := !copies && p.ordered[n.ID] && p.parallelism(n) > 1
	if copies {
		both := p.withBroadcast(sides[probe], n.Inputs[build])
		sides[probe], sides[build] = both[0], both[1]
	} else {
		to := p.newStage(p.parallelism(n))
		for i, k := range p.commonKeys(n) {
			if restore {
				sides[i] = p.withPositions(sides[i], 0, to, k)
			} else {
				sides[i] = p.shuffle(sides[i], to, hashOf(k))
			}
		}
	}
	out := unpartitioned(p.apply(n, sides...))
	out.node.Op = op
	out.stage.joinsInOrder = out.stage.joinsInOrder || !restore && p.plan.Of(n).Ordered
	switch {
	case !restore:
		return out
	case op.Kind == plan.Semi || op.Kind == plan.Anti:
		return p.home(n, out, 0, senders, []int{probe})
	case op.Pairs && op.Kind != plan.Inner:
		const marks = 2
		return p.home(n, out, marks, senders, []int{probe, build})
	}
	return p.home(n, out, 0, senders, []int{probe, build})
}
