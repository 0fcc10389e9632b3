package stage

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/source"
)

// The nodes of a stage are not built from names again. They are copies that keep their bound
// columns, on inputs that have the same columns and maybe hidden ones after those.

var (
	positionField = column.Field{Name: bind.Hidden + "position", Type: column.Int64Type}
	targetField   = column.Field{Name: bind.Hidden + "partition", Type: column.Int64Type}
)

func (p *planner) newID() int64 {
	p.lastID++
	return p.lastID
}

func (p *planner) copyOf(n *plan.Node, inputs ...stream) *plan.Node {
	c := *n
	c.ID, c.Loop, c.Inputs = p.newID(), 0, nil
	for _, in := range inputs {
		c.Inputs = append(c.Inputs, in.node)
	}
	return &c
}

// then returns the stream of a node that follows s in its stage.
func (s stream) then(n *plan.Node, need []bool) stream {
	return stream{stage: s.stage, node: n, need: need, partitioned: s.partitioned, pinned: s.pinned}
}

// apply runs n in the stage of its inputs, to which it brings n's broadcast sets.
func (p *planner) apply(n *plan.Node, inputs ...stream) stream {
	if sets := n.Inputs[len(n.Inputs)-len(n.Broadcasts):]; len(sets) > 0 {
		inputs = slices.Insert(p.withBroadcast(inputs[0], sets...), 1, inputs[1:]...)
	}
	s := inputs[0].then(p.copyOf(n, inputs...), p.plan.Of(n).Need)
	s.stage.places[s.node.ID] = job.Place{Superstep: p.superstep}
	return s
}

// before applies an operator that only leaves rows out or moves them, ahead of a shuffle.
// So it passes on all the columns of its input, of which a later copy may need hidden ones.
func (p *planner) before(n *plan.Node, in stream) stream {
	s := p.apply(n, in)
	s.node.Schema, s.node.Origins, s.need = in.node.Schema, passing(in.node.Schema), in.need
	return s
}

// extended applies n with more columns after its own, which the executor fills in for a worker.
func (p *planner) extended(n *plan.Node, in stream, fields ...column.Field) stream {
	s := p.apply(n, in)
	s.node.Schema, s.node.Origins = slices.Concat(n.Schema, fields), slices.Concat(n.Origins, computed(len(fields)))
	s.need = slices.Concat(s.need, all(len(fields)))
	return s
}

func all(columns int) []bool { return slices.Repeat([]bool{true}, columns) }

func computed(columns int) []plan.Origin {
	return slices.Repeat([]plan.Origin{{Input: plan.Computed}}, columns)
}

func origins(refs []bind.Ref) []plan.Origin {
	passed := make([]plan.Origin, len(refs))
	for i, ref := range refs {
		passed[i].Ref = ref
	}
	return passed
}

func refsTo(schema column.Schema, columns []int) []bind.Ref {
	refs := make([]bind.Ref, len(columns))
	for i, c := range columns {
		refs[i] = bind.RefTo(schema, c)
	}
	return refs
}

func passing(schema column.Schema) []plan.Origin {
	return origins(refsTo(schema, column.Range(0, len(schema))))
}

func marked(need []bool) (columns []int) {
	for c, needed := range need {
		if needed {
			columns = append(columns, c)
		}
	}
	return columns
}

// node returns a new node that passes on the columns of in.
func (p *planner) node(op plan.Op, in stream) *plan.Node {
	n := &plan.Node{ID: p.newID(), Op: op, Inputs: []*plan.Node{in.node}, Schema: in.node.Schema, Record: in.node.Record}
	n.Origins = passing(n.Schema)
	return n
}

// project gives the columns refs of in as schema. Without refs, they are its first columns.
func (p *planner) project(in stream, schema column.Schema, record reflect.Type, refs []bind.Ref) stream {
	n := p.node(plan.Select{}, in)
	if n.Schema, n.Record, n.Origins = schema, record, passing(schema); refs != nil {
		n.Origins = origins(refs)
	}
	return in.then(n, all(len(schema)))
}

// sortedBy sorts the rows of each subtask.
func (p *planner) sortedBy(in stream, orders []plan.Order) stream {
	n := p.node(plan.Sort{}, in)
	n.Order[0], n.Uses = orders, origins(orderOf(orders).refs)
	return in.then(n, in.need)
}

// limited keeps the first rows of each subtask.
func (p *planner) limited(in stream, rows int64) stream {
	return in.then(p.node(plan.First{N: rows}, in), in.need)
}

// conformed converts rows to the columns of like, as a union does.
func (p *planner) conformed(in stream, like *plan.Node) stream {
	n := p.node(plan.Union{}, in)
	n.Schema, n.Record, n.Origins = like.Schema, like.Record, computed(len(like.Schema))
	return unpartitioned(in.then(n, all(len(n.Schema))))
}

// from starts a stream at a source of the stage's own.
func (p *planner) from(s *Stage, src source.Source, record reflect.Type, need []bool) stream {
	n := &plan.Node{ID: p.newID(), Op: plan.Read{Source: src}, Schema: src.Schema(), Record: record}
	n.Origins = computed(len(n.Schema))
	return stream{stage: s, node: n, need: need}
}

// end passes the columns of in that are needed to a sink.
func (p *planner) end(in stream, to sink.Sink) *plan.Node {
	write := plan.Write{Sink: to, InOrder: in.stage.joinsInOrder}
	if whole := p.plan.Roots; len(whole) == 1 {
		write.Glance = whole[0].Op.(plan.Write).Glance
	}
	columns := marked(in.need)
	root := p.node(write, p.project(in, in.node.Schema.Pick(columns), nil, refsTo(in.node.Schema, columns)))
	in.stage.Roots = append(in.stage.Roots, root)
	return root
}
