package plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Explain draws the plan as a tree, last operator first. tier describes a function.
func (o *Optimized) Explain(tier func(reflect.Value) string) string {
	var b strings.Builder
	shown := map[int64]int{}
	var draw func(n *Node, first, rest string)
	draw = func(n *Node, first, rest string) {
		name, detail := n.Op.Label()
		b.WriteString(first + strings.TrimSpace(name+" "+detail))
		if n.Name != "" {
			fmt.Fprintf(&b, " %q", n.Name)
		}
		if number := shown[n.ID]; number > 0 {
			fmt.Fprintf(&b, "  [#%d, as above]\n", number)
			return
		}
		notes := o.notes(n)
		if o.Of(n).Shared {
			shown[n.ID] = len(shown) + 1
			notes = append(notes, fmt.Sprintf("#%d, computed once", shown[n.ID]))
		}
		if n.Func != nil {
			notes = append(notes, tier(n.Func.Value))
		}
		if len(notes) > 0 {
			b.WriteString("  [" + strings.Join(notes, "; ") + "]")
		}
		b.WriteByte('\n')
		inputs := n.Reads()
		for i, in := range inputs {
			switch {
			case len(inputs) == 1:
				draw(in, rest, rest)
			case i < len(inputs)-1:
				draw(in, rest+"├─ ", rest+"│  ")
			default:
				draw(in, rest+"└─ ", rest+"   ")
			}
		}
	}
	for _, root := range o.Roots {
		draw(root, "", "")
	}
	return b.String()
}

// Reads returns the inputs whose rows n reads itself.
func (n *Node) Reads() []*Node {
	if _, ok := n.Op.(LoopVar); ok {
		return nil
	}
	return n.Inputs
}

func (o *Optimized) notes(n *Node) (notes []string) {
	s := o.Of(n)
	switch op := n.Op.(type) {
	case Read:
		var read []string
		for c, f := range n.Schema {
			if s.Need[c] {
				read = append(read, f.Name)
			}
		}
		notes = append(notes, strings.TrimSuffix(fmt.Sprintf("%d of %d columns: %s", len(read), len(n.Schema), list(read)), ": "))
		if s.Limit != NoLimit {
			notes = append(notes, fmt.Sprint("limit ", s.Limit))
		}
	case Sort:
		if s.Limit != NoLimit && !op.Within {
			notes = append(notes, fmt.Sprint("top ", s.Limit))
		}
	case Join:
		notes = append(notes, "hash table of the "+map[bool]string{true: "left", false: "right"}[s.BuildLeft]+" side")
	}
	if n.Parallelism > 0 {
		notes = append(notes, fmt.Sprint("parallelism ", n.Parallelism))
	}
	return notes
}

// flinkNode is a node in the JSON that Flink's getExecutionPlan gives.
type flinkNode struct {
	ID           int         `json:"id"`
	Type         string      `json:"type"`
	Pact         string      `json:"pact"`
	Contents     string      `json:"contents"`
	Parallelism  int         `json:"parallelism"`
	Predecessors []flinkEdge `json:"predecessors,omitempty"`
}

type flinkEdge struct {
	ID           int    `json:"id"`
	ShipStrategy string `json:"ship_strategy"`
	Side         string `json:"side,omitempty"`
}

// JSON gives the plan in the shape of Flink's, with parallelism for the nodes that have none of their own.
func (o *Optimized) JSON(parallelism int) string {
	ids := map[int64]int{}
	var nodes []flinkNode
	for _, n := range o.Nodes {
		ids[n.ID] = len(ids) + 1
		name, detail := n.Op.Label()
		node := flinkNode{ID: ids[n.ID], Type: "pact", Pact: name, Contents: strings.TrimSpace(name + " " + detail), Parallelism: parallelism}
		switch n.Op.(type) {
		case Read:
			node.Type, node.Pact = "source", "Data Source"
		case Write:
			node.Type, node.Pact = "sink", "Data Sink"
		case Iterate:
			node.Type = "bulk_iteration"
		case IterateDelta:
			node.Type = "workset_iteration"
		}
		if n.Name != "" {
			node.Contents = n.Name
		}
		if n.Parallelism > 0 {
			node.Parallelism = n.Parallelism
		}
		for i, in := range n.Inputs {
			edge := flinkEdge{ID: ids[in.ID], ShipStrategy: n.shipStrategy(i)}
			if i < 2 && len(n.Inputs)-len(n.Broadcasts) > 1 {
				edge.Side = []string{"first", "second"}[i]
			}
			node.Predecessors = append(node.Predecessors, edge)
		}
		nodes = append(nodes, node)
	}
	text, _ := json.MarshalIndent(map[string]any{"nodes": nodes}, "", "  ") // these types always encode
	return string(text)
}

func (n *Node) shipStrategy(i int) string {
	if i >= len(n.Inputs)-len(n.Broadcasts) {
		return "Broadcast"
	}
	switch op := n.Op.(type) {
	case Join:
		if op.Broadcast {
			return map[bool]string{true: "Broadcast", false: "Forward"}[op.Build == []Side{LeftSide, RightSide}[i]]
		}
		return "Hash Partition"
	case Agg, Reduce, ReduceGroup, GroupFirst, Distinct, Window, CoGroup:
		return "Hash Partition"
	case Cross:
		return []string{"Forward", "Broadcast"}[i]
	case Sort:
		if !op.Within {
			return "Range Partition"
		}
	case Partition:
		return []string{"Hash Partition", "Range Partition", "Custom Partition", "Rebalance"}[slices.Index([]Layout{ByHash, ByRange, Custom, Rebalance}, op.Layout)]
	}
	return "Forward"
}
