// Package plan describes a job as a graph of operators, and optimises it.
//
// A [Node] is an [Op] with its inputs. An Op is plain data that names columns as the
// user did, so a node can be built again on wider inputs ([Rewrite]) or in another
// process. [New] checks it and works out the rest: the schema, and the [Bound] columns
// and functions that an executor needs.
//
//	rows.go    Read, Write, and the operators that reshape each row
//	nested.go  the types of objects that lose or change a field
//	call.go    the operators that call a user's function
//	group.go   aggregates, sorts and the other operators on keys
//	join.go    the operators on two or more inputs
//	loop.go    iterations
//
// [Optimize] leaves the graph as it is, and says how to run each node.
package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
)

// An Op says what a node does.
type Op interface {
	// Label gives the name of the call that made it, and its arguments in brief.
	Label() (name, detail string)

	// derive checks the op against n's inputs, and fills in the rest of n.
	derive(n *Node) error
}

// A Node is one operator of a plan. It is immutable.
type Node struct {
	ID          int64 // the same in a node and in its rebuilt versions
	Op          Op
	Inputs      []*Node
	Name        string // given by the user, or ""
	Parallelism int    // given by the user, or 0

	Schema column.Schema
	Record reflect.Type // the Go type of the records, or nil if they have none
	Loop   int64        // the open loop whose variables it depends on, or 0
	Bound
}

// Bound is an op's column names and function, tied to its inputs.
type Bound struct {
	Origins    []Origin      // of each output column
	Uses       []Origin      // input columns that are read whichever outputs are wanted
	Keys       [2][]bind.Ref // for the first and second input
	Order      [2][]Order
	Aggregates []Aggregate
	Func       *bind.Func
	Args       []*bind.Binding // one for each of Func.Params
	Broadcasts []*bind.Binding // of the last inputs, one for each of Func.Broadcasts
}

// An Origin is the input column that an output column passes on.
type Origin struct {
	Input int // or Computed
	bind.Ref
}

// Computed is the Input of a column that the operator makes itself.
const Computed = -1

var lastID atomic.Int64

// NewID returns a number that no node or loop of this process has.
func NewID() int64 { return lastID.Add(1) }

// New checks op against its inputs and returns its node.
func New(op Op, inputs ...*Node) (*Node, error) {
	return Build(Node{ID: NewID(), Op: op, Inputs: inputs})
}

// Build is [New] for a node whose ID, Op, Inputs, Name and Parallelism are given.
func Build(from Node) (*Node, error) {
	n := &Node{ID: from.ID, Op: from.Op, Inputs: from.Inputs, Name: from.Name, Parallelism: from.Parallelism}
	if err := n.check(); err != nil {
		name, _ := n.Op.Label()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return n, nil
}

func (n *Node) check() error {
	for _, in := range n.Inputs {
		if in.Loop != 0 && n.Loop != 0 && in.Loop != n.Loop {
			return errors.New("its inputs belong to different loops, and loops cannot nest")
		}
		n.Loop = max(n.Loop, in.Loop)
	}
	if err := n.Op.derive(n); err != nil {
		return err
	}
	seen := make(map[string]bool, len(n.Schema))
	for c, f := range n.Schema {
		if len(n.Inputs) > 0 && n.Origins[c].Input == Computed {
			n.Schema[c].Blank = false
		}
		if seen[f.Name] {
			return fmt.Errorf("two columns would be named %q", strings.TrimPrefix(f.Name, bind.Hidden))
		}
		seen[f.Name] = true
	}
	return nil
}

// Title names the node in messages.
func (n *Node) Title() string {
	name, _ := n.Op.Label()
	if n.Name != "" {
		return fmt.Sprintf("%s %q", name, n.Name)
	}
	return name
}

// Walk lists the nodes that roots depend on, each once, after its inputs.
func Walk(roots ...*Node) []*Node {
	var nodes []*Node
	seen := map[int64]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n.ID] {
			return
		}
		seen[n.ID] = true
		for _, in := range n.Inputs {
			visit(in)
		}
		nodes = append(nodes, n)
	}
	for _, root := range roots {
		visit(root)
	}
	return nodes
}

// Rewrite returns the roots with each node for which replace gives an op turned
// into that op without inputs, and with all that depends on it built again.
func Rewrite(roots []*Node, replace func(*Node) Op) ([]*Node, error) {
	rebuilt := map[int64]*Node{}
	for _, n := range Walk(roots...) {
		next := *n
		if op := replace(n); op != nil {
			next.Op, next.Inputs = op, nil
		} else {
			next.Inputs = make([]*Node, len(n.Inputs))
			for i, in := range n.Inputs {
				next.Inputs[i] = rebuilt[in.ID]
			}
			if slices.Equal(next.Inputs, n.Inputs) {
				rebuilt[n.ID] = n
				continue
			}
		}
		var err error
		if rebuilt[n.ID], err = Build(next); err != nil {
			return nil, err
		}
	}
	out := make([]*Node, len(roots))
	for i, root := range roots {
		out[i] = rebuilt[root.ID]
	}
	return out, nil
}

// visible returns the columns of input i that the user can name.
func (n *Node) visible(i int) column.Schema { return bind.Visible(n.Inputs[i].Schema) }

// resolve finds columns of input i.
func (n *Node) resolve(i int, columns ...string) ([]bind.Ref, error) {
	return bind.ResolveAll(n.Inputs[i].Schema, columns)
}

// pass adds an output column that is ref of input i.
func (n *Node) pass(i int, ref bind.Ref) {
	n.Schema, n.Origins = append(n.Schema, ref.Field), append(n.Origins, Origin{i, ref})
}

// passRows makes the output the first input's records.
func (n *Node) passRows() {
	for c := range n.visible(0) {
		n.pass(0, bind.RefTo(n.Inputs[0].Schema, c))
	}
	n.Record = n.Inputs[0].Record
}

// compute adds output columns that the operator makes.
func (n *Node) compute(fields ...column.Field) {
	for _, f := range fields {
		n.Schema, n.Origins = append(n.Schema, f), append(n.Origins, Origin{Input: Computed})
	}
}

// computeRecords makes the output new records of type t.
func (n *Node) computeRecords(t reflect.Type) {
	n.compute(bind.Columns(t)...)
	n.Record = t
}

// use notes columns of input i that are always read.
func (n *Node) use(i int, refs ...bind.Ref) {
	for _, ref := range refs {
		n.Uses = append(n.Uses, Origin{i, ref})
	}
}

// useAll notes that every column of input i is read.
func (n *Node) useAll(i int) {
	for c := range n.visible(i) {
		n.use(i, bind.RefTo(n.Inputs[i].Schema, c))
	}
}

// unusedName returns name, with a number after it if s has a column of that name.
func unusedName(s column.Schema, name string) string {
	taken := s.Names()
	unused := name
	for i := 2; slices.Contains(taken, unused); i++ {
		unused = fmt.Sprintf("%s_%d", name, i)
	}
	return unused
}

// list spells column names for a label.
func list(columns []string) string {
	return strings.ReplaceAll(strings.Join(columns, ", "), bind.Hidden, "")
}
