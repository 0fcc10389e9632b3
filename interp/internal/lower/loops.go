package lower

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A Loop is a header, through which alone it is entered, and the blocks that lead back to it.
type Loop struct {
	Header *ssa.BasicBlock
	Holds  map[*ssa.BasicBlock]bool
	// Exits are the blocks that end with an if, one of whose ways leaves the loop.
	Exits []*ssa.BasicBlock
}

// loops describes the cycles of one function.
type loops struct {
	all []*Loop
	// finished numbers the blocks in the order that a depth-first search is done with them.
	finished map[*ssa.BasicBlock]int
}

func findLoops(fn *ssa.Function) loops {
	found := loops{finished: map[*ssa.BasicBlock]int{}}
	seen := map[*ssa.BasicBlock]bool{}
	var search func(b *ssa.BasicBlock)
	search = func(b *ssa.BasicBlock) {
		seen[b] = true
		for _, next := range b.Succs {
			if !seen[next] {
				search(next)
			}
		}
		found.finished[b] = len(found.finished)
	}
	search(fn.Blocks[0])
	for _, b := range fn.Blocks {
		if slices.ContainsFunc(b.Preds, b.Dominates) {
			found.all = append(found.all, loopAt(b))
		}
	}
	return found
}

func loopAt(header *ssa.BasicBlock) *Loop {
	loop := &Loop{Header: header, Holds: map[*ssa.BasicBlock]bool{header: true}}
	for blocks := []*ssa.BasicBlock{header}; len(blocks) > 0; blocks = blocks[1:] {
		for _, before := range blocks[0].Preds {
			if !loop.Holds[before] && header.Dominates(before) {
				loop.Holds[before] = true
				blocks = append(blocks, before)
			}
		}
	}
	for _, b := range header.Parent().Blocks {
		if loop.Holds[b] && slices.ContainsFunc(b.Succs, func(next *ssa.BasicBlock) bool { return !loop.Holds[next] }) {
			loop.Exits = append(loop.Exits, b)
		}
	}
	return loop
}

// leadsBack is true of at least one edge in every cycle.
func (l loops) leadsBack(from, to *ssa.BasicBlock) bool { return l.finished[to] >= l.finished[from] }

// leaves reports whether an edge is a way out of any loop.
func (l loops) leaves(from, to *ssa.BasicBlock) bool {
	return slices.ContainsFunc(l.all, func(loop *Loop) bool { return loop.Holds[from] && !loop.Holds[to] })
}

// HasLoops reports whether the function has any.
func (f *Function) HasLoops() bool { return len(findLoops(f.SSA).all) > 0 }
