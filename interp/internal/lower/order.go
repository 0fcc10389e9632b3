package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/check"
)

// Go leaves open whether `v` in `return v, decode(&v)` is read before or after the
// call. SSA reads it before and the compiler after, and people rely on the compiler.
// So reads are moved after the calls that follow them in their statement.

// A prefix is the part of a statement that comes before a call in it.
type prefix struct{ start, end token.Pos }

// callPrefixes gives the prefix of each call and receive, by the position that SSA gives it.
func callPrefixes(unit *check.Unit) map[token.Pos]prefix {
	prefixes := map[token.Pos]prefix{}
	ast.PreorderStack(unit.File, nil, func(n ast.Node, stack []ast.Node) bool {
		var at token.Pos
		if call, ok := n.(*ast.CallExpr); ok && !unit.Info.Types[call.Fun].IsType() {
			at = call.Lparen
		} else if receive, ok := n.(*ast.UnaryExpr); ok && receive.Op == token.ARROW {
			at = receive.OpPos
		} else {
			return true
		}
		start := n.Pos()
	outwards:
		for _, outer := range slices.Backward(stack) {
			switch outer.(type) {
			case ast.Expr, *ast.AssignStmt, *ast.ReturnStmt, *ast.SendStmt, *ast.ValueSpec:
				start = outer.Pos()
			default:
				break outwards
			}
		}
		if start < n.Pos() {
			prefixes[at] = prefix{start, n.Pos()}
		}
		return true
	})
	return prefixes
}

// farthestRead bounds the search before each call, which a long literal would make quadratic.
const farthestRead = 400

// delayReads reorders a block as the compiler would.
func (w *printer) delayReads(b *ssa.BasicBlock) {
	for at := 0; at < len(b.Instrs); at++ {
		before, found := w.prefixes[b.Instrs[at].Pos()]
		_, isCall := b.Instrs[at].(*ssa.Call)
		if receive, ok := b.Instrs[at].(*ssa.UnOp); !found || !isCall && (!ok || receive.Op != token.ARROW) {
			continue
		}
		staying := map[ssa.Instruction]bool{b.Instrs[at]: true}
		stays := func(in ssa.Instruction) bool { return staying[in] }
		first := at
		for ; first > max(0, at-farthestRead); first-- {
			in := b.Instrs[first-1]
			pos := in.Pos()
			if pos.IsValid() && pos < before.start {
				break
			}
			staying[in] = pos >= before.end || !w.mayWait(in, stays)
		}
		window := b.Instrs[first : at+1]
		moved := slices.DeleteFunc(slices.Clone(window), stays)
		kept := slices.DeleteFunc(slices.Clone(window), func(in ssa.Instruction) bool { return !staying[in] })
		copy(window, slices.Concat(kept, moved))
	}
}

// mayWait reports whether the compiler leaves in until its value is needed, and no instruction that stays needs it.
func (w *printer) mayWait(in ssa.Instruction, stays func(ssa.Instruction) bool) bool {
	switch in := in.(type) {
	case *ssa.BinOp, *ssa.Field, *ssa.FieldAddr, *ssa.Index, *ssa.IndexAddr, *ssa.ChangeType, *ssa.ChangeInterface:
	case *ssa.Lookup:
		if in.CommaOk {
			return false
		}
	case *ssa.UnOp:
		if in.Op == token.ARROW || !in.Pos().IsValid() {
			return false
		}
	case *ssa.Convert:
		if to, ok := in.Type().Underlying().(*types.Basic); !ok || to.Info()&types.IsNumeric == 0 {
			return false
		}
	case *ssa.MakeInterface: // The compiler copies other values at once.
		switch t := in.X.Type().Underlying().(type) {
		case *types.Slice:
		case *types.Basic:
			if size := w.real(in.X).Size(); size == 1 || t.Info()&types.IsComplex != 0 {
				return false
			}
		default:
			return false
		}
	case *ssa.Store: // An element of a slice literal waits, unless the slice is needed.
		element, ok := in.Addr.(*ssa.IndexAddr)
		if !ok {
			return false
		}
		array, ok := element.X.(*ssa.Alloc)
		return ok && array.Comment == "slicelit" && !slices.ContainsFunc(*array.Referrers(), func(use ssa.Instruction) bool {
			_, isSlice := use.(*ssa.Slice)
			return isSlice && stays(use)
		})
	default:
		return false
	}
	return !slices.ContainsFunc(*in.(ssa.Value).Referrers(), stays)
}

// unevaluatedLoads finds the stars in `for i := range *p` over arrays. SSA loads them, but Go allows a nil p.
func unevaluatedLoads(unit *check.Unit) map[token.Pos]bool {
	stars := map[token.Pos]bool{}
	for n := range ast.Preorder(unit.File) {
		loop, ok := n.(*ast.RangeStmt)
		if !ok || loop.Value != nil {
			continue
		}
		star, ok := ast.Unparen(loop.X).(*ast.StarExpr)
		if !ok {
			continue
		}
		_, stars[star.Star] = unit.Info.TypeOf(star).Underlying().(*types.Array)
		for part := range ast.Preorder(star) {
			call, isCall := part.(*ast.CallExpr)
			unary, isUnary := part.(*ast.UnaryExpr)
			if isCall && !unit.Info.Types[call.Fun].IsType() || isUnary && unary.Op == token.ARROW {
				delete(stars, star.Star)
			}
		}
	}
	return stars
}
