package check

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

// rewrite edits the cell after one attempt, and reports whether to check it again.
// Each step trusts the types only once the steps before it have nothing to do.
func (u *Unit) rewrite() bool {
	return u.rewriteLast() || u.rewriteNames() || u.rewriteRepeatedTypes() || u.rewriteLeftOutErrors() || u.rewriteReuse() || u.rewriteEcho() || u.rewriteViews() || u.rewriteOrder()
}

// Last names the variable that holds the last value shown.
const Last = "_"

// blankAsValue begins the checker's message for a _ that is read.
const blankAsValue = "cannot use _ as value"

// rewriteNames renames the identifiers that the checker resolved to another meaning of their name.
func (u *Unit) rewriteNames() (changed bool) {
	for id, obj := range u.Info.Uses {
		got := u.Decl(obj)
		if got == nil && obj.Parent() != types.Universe {
			continue
		}
		offset := u.stretchAt(id.Pos()).offset
		if offset < 0 || u.cell.renames[offset] != nil || !strings.HasPrefix(u.cell.code.Text[offset:], id.Name) {
			continue
		}
		want, early := u.cell.resolve(id.Name, offset)
		if want != nil && want != got && !early {
			u.cell.renames[offset], changed = want, true
		}
	}
	return changed
}

var ownName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source.Mark + `\.[\pL\pN_]+`) })

// spell writes a type with the session's types as numbers, which mean the same in every unit.
func (u *Unit) spell(t types.Type, same map[*source.Decl]*source.Decl) string {
	text := types.TypeString(t, func(p *types.Package) string {
		if p == u.Package {
			return source.Mark
		}
		return p.Path()
	})
	return ownName().ReplaceAllStringFunc(text, func(name string) string {
		d, ok := u.names.Meaning(strings.TrimPrefix(name, source.Mark+".")).(*source.Decl)
		if !ok {
			return name
		}
		if old := same[d]; old != nil {
			d = old
		}
		return fmt.Sprint("#", d.ID)
	})
}

func (u *Unit) typeShape(d *source.Decl, same map[*source.Decl]*source.Decl) string {
	t := u.Object(d).Type()
	if alias, ok := t.(*types.Alias); ok {
		return u.spell(t, same) + " = " + u.spell(alias.Rhs(), same)
	}
	return u.spell(t, same) + " " + u.spell(t.Underlying(), same)
}

// rewriteRepeatedTypes drops the types that are identical to the ones they would shadow.
// Types may refer to each other, so all are taken to be repeats until one is seen to differ.
func (u *Unit) rewriteRepeatedTypes() bool {
	same := map[*source.Decl]*source.Decl{}
	for name, list := range u.cell.byName {
		old := u.cell.scope.names[name]
		for _, b := range list {
			if b.decl.Kind == source.Type && !b.same && old != nil && old.Kind == source.Type {
				same[b.decl] = old
			} else {
				old = b.decl
			}
		}
	}
	shapeOf := func(old *source.Decl) string {
		if old.Shape == "" { // It is this cell's too.
			return u.typeShape(old, same)
		}
		return old.Shape
	}
	for settled := false; !settled; {
		settled = true
		for d, old := range same {
			if u.typeShape(d, same) != shapeOf(old) {
				delete(same, d)
				settled = false
			}
		}
	}
	for _, b := range u.cell.bindings {
		if old := same[b.decl]; old != nil {
			b.decl, b.same = old, true
		}
	}
	for offset, d := range u.cell.renames {
		if old := same[d]; old != nil {
			u.cell.renames[offset] = old
		}
	}
	return len(same) > 0
}

// cellSpan gives the range of the cell from which n was copied.
func (u *Unit) cellSpan(n ast.Node) (s span, ok bool) {
	first, last := u.stretchAt(n.Pos()), u.stretchAt(n.End()-1)
	return span{first.offset, last.offset + 1}, first.offset >= 0 && last.offset >= 0 && !first.probe
}

// rewriteLast makes a _ that stands for a value mean the last one shown.
func (u *Unit) rewriteLast() (changed bool) {
	last := u.cell.scope.names[Last]
	for _, e := range u.errors {
		offset := u.stretchAt(e.Pos).offset
		if last != nil && offset >= 0 && strings.HasPrefix(e.Msg, blankAsValue) && u.cell.renames[offset] == nil {
			u.cell.renames[offset], changed = last, true
		}
	}
	return changed
}

// rewriteReuse makes new variables in `a, x := ...` where this cell's x cannot take the value.
func (u *Unit) rewriteReuse() (changed bool) {
	for _, e := range u.errors {
		offset := u.Offset(e.Pos)
		if offset < 0 || !strings.HasPrefix(e.Msg, "cannot use") {
			continue
		}
		for _, list := range u.cell.definitions {
			for _, d := range list {
				changed = d.holds(offset) && u.cell.stopReuse(d) || changed
			}
		}
	}
	return changed
}

func (c *cell) stopReuse(d *definition) (stopped bool) {
	for i, name := range d.names {
		if d.made[i] != nil || name.Name == "_" {
			continue
		}
		d.made[i], stopped = c.declare(source.Var, name, d.end), true
		slices.SortStableFunc(c.byName[name.Name], func(a, b *binding) int { return a.from - b.from })
		for offset, decl := range c.renames { // Later uses must be resolved again.
			if offset > split.Offset(name.Pos()) && decl.Name == name.Name && !slices.ContainsFunc(c.bindings, func(b *binding) bool { return b.at == offset }) {
				delete(c.renames, offset)
			}
		}
	}
	return stopped
}

// rewriteEcho hands the final expression's values to the session.
func (u *Unit) rewriteEcho() bool {
	final, found := u.cell.finalExpression()
	if !found || u.cell.wraps[final] != "" {
		return false
	}
	var expr ast.Expr
	for _, stmt := range u.Statements() {
		if stmt, ok := stmt.(*ast.ExprStmt); ok && u.Offset(stmt.Pos()) == final.start {
			expr = stmt.X
		}
	}
	value := u.Info.Types[expr]
	if !value.IsValue() || value.Type == types.Typ[types.Invalid] || u.isPrint(expr) {
		return false
	}
	last := value.Type
	if tuple, ok := last.(*types.Tuple); ok {
		last = tuple.At(tuple.Len() - 1).Type()
	}
	u.cell.wraps[final] = Echo
	if types.Identical(last, errorType) {
		u.cell.wraps[final] = EchoError
	}
	return true
}

// isPrint reports whether expr calls fmt.Print or one of its kin that count bytes.
func (u *Unit) isPrint(expr ast.Expr) bool {
	call, ok := ast.Unparen(expr).(*ast.CallExpr)
	if !ok {
		return false
	}
	name, _ := call.Fun.(*ast.Ident)
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	f, ok := u.Info.Uses[name].(*types.Func)
	return ok && f.Pkg() != nil && f.Pkg().Path() == "fmt" && (strings.HasPrefix(f.Name(), "Print") || strings.HasPrefix(f.Name(), "Fprint"))
}

// DroppedCalls gives the opening brackets of the calls whose results nothing takes.
func (u *Unit) DroppedCalls() map[token.Pos]bool {
	dropped := map[token.Pos]bool{}
	ast.Inspect(u.File, func(n ast.Node) bool {
		var expr ast.Expr
		switch n := n.(type) {
		case *ast.ExprStmt:
			expr = n.X
		case *ast.DeferStmt:
			expr = n.Call
		case *ast.GoStmt:
			expr = n.Call
		}
		if call, ok := ast.Unparen(expr).(*ast.CallExpr); ok {
			dropped[call.Lparen] = true
		}
		return true
	})
	return dropped
}
