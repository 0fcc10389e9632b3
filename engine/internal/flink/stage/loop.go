package stage

import (
	"github.com/sluice/sluice/engine/internal/plan"
)

// Flink 2 has no iterations, so a loop takes several jobs, and its variables stay on the
// TaskManagers in between. A loop that may end early takes a job for each step.

// A job of a loop of fixed length takes steps until it has this many, or this many stages.
const mostSteps, mostStages = 200, 24

// IsLoop reports whether n is an iteration, and gives the most steps that it takes.
func IsLoop(n *plan.Node) (most int, is bool) {
	switch op := n.Op.(type) {
	case plan.Iterate:
		return op.Max, true
	case plan.IterateDelta:
		return op.Max, true
	}
	return 0, false
}

// Result names the variable of a loop that becomes its rows.
func Result(loop *plan.Node) Slot {
	if _, delta := loop.Op.(plan.IterateDelta); delta {
		return Slot{loop.ID, plan.Solution}
	}
	return Slot{loop.ID, plan.Current}
}

// prepareLoop computes the first value of each variable, and all else that the steps read from outside.
func (p *planner) prepareLoop(n *plan.Node) {
	first := p.conformed(p.rows(n.Inputs[0]), n)
	steps := n.Inputs[1:]
	if _, delta := n.Op.(plan.IterateDelta); delta {
		first, steps = p.upsert(n, first), n.Inputs[2:]
		p.keep(Slot{n.ID, plan.Workset}, p.conformed(p.rows(n.Inputs[1]), n.Inputs[1]))
	}
	p.keep(Result(n), first)

	seen := map[int64]bool{}
	var visit func([]*plan.Node)
	visit = func(nodes []*plan.Node) {
		for _, in := range nodes {
			if in.Loop == 0 {
				if p.Kept[Slot{Node: in.ID}].Parts == 0 {
					p.rows(in)
					p.keepNode(in)
				}
			} else if !seen[in.ID] {
				seen[in.ID] = true
				visit(in.Reads())
			}
		}
	}
	visit(steps)
}

func (p *planner) unroll(n *plan.Node) {
	most, _ := IsLoop(n)
	_, delta := n.Op.(plan.IterateDelta)
	result := Result(n)
	p.variables = map[plan.Role]stream{result.Role: p.reuse(p.Kept[result], n)}
	p.superstep, p.graph.Steps = p.Superstep, 1
	if delta {
		workset := Slot{n.ID, plan.Workset}
		p.variables[plan.Workset] = p.reuse(p.Kept[workset], n.Inputs[1])
		p.keep(result, p.upsert(n, p.variables[plan.Solution], p.conformed(p.rows(n.Inputs[2]), n)))
		next := p.conformed(p.rows(n.Inputs[3]), n.Inputs[1])
		p.keep(workset, next)
		p.graph.Criterion = next.stage.outputs[len(next.stage.outputs)-1]
		return
	}
	next := p.conformed(p.rows(n.Inputs[1]), n)
	if len(n.Inputs) > 2 {
		rows := p.rows(n.Inputs[2])
		rows.need = nil
		p.graph.Criterion = p.send(rows, collected, 1, toFirst)
		p.graph.Criterion.most = 0
	}
	for p.graph.Criterion == nil && p.superstep < most && p.graph.Steps < mostSteps && len(p.graph.Stages) < mostStages {
		// Kept rows are read anew too, since their stage would otherwise wait for its own output.
		clear(p.streams)
		p.variables[plan.Current] = next
		p.superstep, p.graph.Steps = p.superstep+1, p.graph.Steps+1
		next = p.conformed(p.rows(n.Inputs[1]), n)
	}
	p.keep(result, next)
}

// upsert returns the latest row of each key in the inputs, in the order in which the keys first came.
func (p *planner) upsert(n *plan.Node, inputs ...stream) stream {
	to, k, rank := p.newStage(p.parallelism(n)), keysOf(n.Keys[0]), 0
	src := upserter{keys: k}
	for _, in := range inputs {
		src.edges = append(src.edges, p.withPositions(in, rank, to, k).edge)
		rank += in.stage.Parallelism
	}
	latest := p.from(to, src, n.Record, all(len(n.Schema)+1))
	// The first input has most of the keys, so it is the one to spread over all the subtasks.
	return p.project(p.byPosition(latest, inputs[0].stage.Parallelism, []int{len(n.Schema)}), n.Schema, n.Record, nil)
}
