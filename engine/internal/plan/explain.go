package plan

import (
	"fmt"
	"reflect"
	"strings"
)

// Explain draws the plan as a tree, last operator first, without its sinks if bare is set. tier describes a function.
func (p *Plan) Explain(bare bool, tier func(reflect.Value) string) string {
	d := drawing{tier: tier, shown: map[*Node]int{}}
	for _, root := range p.Roots {
		if bare {
			root = root.Inputs[0]
		}
		d.draw(root, "", "")
	}
	for _, note := range p.Notes {
		d.WriteString(note + "\n")
	}
	return d.String()
}

type drawing struct {
	strings.Builder
	tier  func(reflect.Value) string
	shown map[*Node]int // the number of each Share so far
}

// Visible returns the node that stands for n where a person sees the plan, in which sharing takes no operators.
func Visible(n *Node) *Node {
	for {
		switch n.Op.(type) {
		case Reuse, Share:
			n = n.Inputs[0]
		default:
			return n
		}
	}
}

// draw starts the node's line with first, and those of its inputs with rest.
func (d *drawing) draw(n *Node, first, rest string) {
	var share *Node
	if _, reuses := n.Op.(Reuse); reuses && !n.Inputs[0].Op.(Share).Again {
		share = n.Inputs[0]
	}
	n = Visible(n)
	name, detail := n.Label()
	d.WriteString(first + strings.TrimSpace(name+" "+detail))
	if n.Name != "" {
		fmt.Fprintf(d, " %q", n.Name)
	}
	if number := d.shown[share]; number > 0 {
		fmt.Fprintf(d, "  [#%d, as above]\n", number)
		return
	}
	notes := notesOn(n)
	if share != nil {
		d.shown[share] = len(d.shown) + 1
		notes = append(notes, fmt.Sprintf("#%d, computed once", d.shown[share]))
	}
	for _, call := range n.GoCalls() {
		if call.Go.OnlyFails {
			notes = append(notes, "the function is called only where it fails")
		} else {
			notes = append(notes, d.tier(call.Go.Func.Value))
		}
	}
	if len(notes) > 0 {
		d.WriteString("  [" + strings.Join(notes, "; ") + "]")
	}
	d.WriteByte('\n')
	for i, in := range n.Inputs {
		switch {
		case len(n.Inputs) == 1:
			d.draw(in, rest, rest)
		case i < len(n.Inputs)-1:
			d.draw(in, rest+"├─ ", rest+"│  ")
		default:
			d.draw(in, rest+"└─ ", rest+"   ")
		}
	}
}

// notesOn says what the planner has decided for a node.
func notesOn(n *Node) (notes []string) {
	switch op := n.Op.(type) {
	case Read:
		notes = append(notes, strings.TrimSuffix(fmt.Sprintf("%d of %d columns: %s", len(op.Columns), len(op.Source.Schema()), namesOf(op.Columns)), ": "))
		if len(op.Filters) > 0 {
			notes = append(notes, "keeps "+list(op.Filters))
		}
		if len(op.Skips) > 0 {
			notes = append(notes, "may skip by "+list(op.Skips))
		}
		if op.Limit > 0 {
			notes = append(notes, fmt.Sprint("limit ", op.Limit))
		}
	case Sort:
		if op.Limit > 0 {
			notes = append(notes, fmt.Sprint("top ", op.Limit))
		}
	case Window:
		if op.Top > 0 {
			notes = append(notes, fmt.Sprint("top ", op.Top))
		}
	case Join:
		holds := "holds the "
		if len(op.Keys) > 0 {
			holds = "hash table of the "
		}
		notes = append(notes, holds+[]string{"left", "right"}[op.BuildInput()]+" side")
	}
	if n.Parallelism > 0 {
		notes = append(notes, fmt.Sprint("parallelism ", n.Parallelism))
	}
	return notes
}
