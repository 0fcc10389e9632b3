// Package stage cuts a finished plan at its exchanges into stages, between which Flink moves blocks of rows.
//
// A [Stage] is a small plan for the embedded executor, whose sources and sinks are edges.
// The client and every worker cut the plan for themselves, and get the same [Graph].
//
//	graph.go    stages and edges, and what one job is to compute
//	cut.go      from nodes to streams of rows in stages
//	loop.go     the steps of iterations
//	shuffle.go  the ways to partition rows among subtasks
//	edge.go     sending and receiving blocks
package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/flink/bridge"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/source"
)

// A Goal says what one Flink job computes. A plan without loops takes one job.
type Goal struct {
	Seed uint64        // random, so that no other job has the same channels
	Kept map[Slot]Kept // by earlier jobs

	// Loop is the node of the loop to work on, or 0 for the sinks. Its Superstep 0 is all that
	// it takes from outside. From any other, the job takes as many steps as suit it.
	Loop      int64
	Superstep int
}

// A Slot names the rows of a node, or of a variable of a loop's node.
type Slot struct {
	Node int64
	Role plan.Role
}

// Kept is rows that stay on the TaskManagers.
type Kept struct {
	Channel uint64
	Parts   int
}

// DataSet is Flink's name for the rows.
func (k Kept) DataSet() string { return fmt.Sprintf("%x%016x", "sluice::", k.Channel) }

// Elsewhere stands in a plan for a source that workers do not read: its rows are kept, or come from the client.
type Elsewhere struct {
	Name   string
	Fields column.Schema
	Bytes  int64
}

var errStandIn = errors.New("only the client can open it")

// Schema implements [source.Source].
func (e Elsewhere) Schema() column.Schema { return e.Fields }

func (e Elsewhere) String() string { return e.Name }

// Size implements [source.Source].
func (e Elsewhere) Size() int64 { return e.Bytes }

// Open implements [source.Source].
func (Elsewhere) Open(context.Context, source.Request) (source.Reader, error) { return nil, errStandIn }

// ToClient stands in a plan for a sink in the client.
type ToClient struct {
	Name string
	Most int64 // the first rows that it wants, or plan.NoLimit
}

func (c ToClient) String() string { return c.Name }

// Open implements [sink.Sink].
func (ToClient) Open(context.Context, column.Schema) (sink.Writer, error) { return nil, errStandIn }

// A Graph is the stages of one job.
type Graph struct {
	Stages    []*Stage        // each after those that it reads
	Keeps     map[Slot]Kept   // what the job leaves on the cluster
	Supplied  map[int64]*Edge // the rows that come from the client, by the node that reads them
	Collected map[int64]*Edge // the rows that go to it, by the node that writes them
	Parts     map[int64]int   // the number of files, by the node that writes them
	Steps     int             // of the loop
	Criterion *Edge           // if not nil, the loop ends when this has no rows
}

// A Stage is the work between shuffles.
type Stage struct {
	Parallelism int
	Roots       []*plan.Node // each node has the ID of the one whose rows it gives in the whole plan, or 0

	inputs, outputs []*Edge
	places          map[*plan.Node]job.Place
	numberedBy      map[*plan.Node]*Edge // for a node that must know the rows before its own
	port            *Port
}

// dependsOn reports whether s is other, or needs its output.
func (s *Stage) dependsOn(other *Stage, seen map[*Stage]bool) bool {
	if s == nil || seen[s] {
		return false
	}
	seen[s] = true
	return s == other || slices.ContainsFunc(s.inputs, func(e *Edge) bool { return e.from.dependsOn(other, seen) })
}

// inOrder returns the stages that have work to do, each after its inputs.
func inOrder(stages []*Stage) (ordered []*Stage) {
	var visit func(*Stage)
	visit = func(s *Stage) {
		if s == nil || len(s.Roots) == 0 || slices.Contains(ordered, s) {
			return
		}
		for _, e := range s.inputs {
			visit(e.from)
		}
		ordered = append(ordered, s)
	}
	for _, s := range stages {
		visit(s)
	}
	return ordered
}

// Bridged describes the stages for the bridge.
func (g *Graph) Bridged() []bridge.Stage {
	stages := make([]bridge.Stage, len(g.Stages))
	for i, s := range g.Stages {
		b := &stages[i]
		b.Name, b.Parallelism = s.name(), s.Parallelism
		b.CachedFiles = slices.ContainsFunc(plan.Walk(s.Roots...), (*plan.Node).TakesContext)
		for _, e := range s.inputs {
			switch e.way {
			case shuffled, broadcast:
				b.Inputs = append(b.Inputs, bridge.Input{Stage: slices.Index(g.Stages, e.from), Output: e.output, Broadcast: e.way == broadcast})
			case kept:
				b.Inputs = append(b.Inputs, bridge.Input{DataSet: Kept{Channel: e.Channel}.DataSet(), Parts: e.senders})
			}
		}
		for _, e := range s.outputs {
			if e.way == kept {
				b.Keeps = append(b.Keeps, bridge.Keep{Output: e.output, DataSet: Kept{Channel: e.Channel}.DataSet()})
			}
		}
	}
	return stages
}

// name lists the stage's operators, for Flink's own pages.
func (s *Stage) name() string {
	var names []string
	for _, n := range plan.Walk(s.Roots...) {
		if n.ID != 0 && plan.Visible(n) == n {
			names = append(names, n.Title())
		}
	}
	const most = 8
	if len(names) > most {
		names = append(names[:most], "…")
	}
	return cmp.Or(strings.Join(names, " → "), "Shuffle")
}

// Connect ties the stage to a worker's files, and returns that worker's share of the job.
func (s *Stage) Connect(port *Port) (*job.Subtask, error) {
	s.port = port
	for n, place := range s.places {
		// Without a count, any numbers will do that put the subtasks in order.
		const rowBits = 44
		if leavesGaps(n) {
			place.RowsBefore = int64(port.Subtask) << rowBits
		}
		if e := s.numberedBy[n]; e != nil {
			var err error
			if place.RowsBefore, place.Rows, err = e.count(); err != nil {
				return nil, err
			}
		}
		s.places[n] = place
	}
	return &job.Subtask{Index: port.Subtask, Count: s.Parallelism, Places: s.places}, nil
}

func leavesGaps(n *plan.Node) bool {
	switch op := n.Op.(type) {
	case plan.Number:
		return op.Gaps
	case plan.Aggregate:
		return op.Partial
	}
	return false
}
