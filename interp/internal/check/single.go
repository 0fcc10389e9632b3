package check

import (
	"go/ast"
	"go/types"

	"github.com/sluice/sluice/interp/internal/source"
)

var errorType = types.Universe.Lookup("error").Type()

// rewriteLeftOutErrors wraps each call that also returns an error for which there is no room,
// as in `n := f()` and `if f() > 0`. It leaves alone whatever Go allows.
func (u *Unit) rewriteLeftOutErrors() (changed bool) {
	if len(u.errors) == 0 {
		return false
	}
	ast.PreorderStack(u.File, nil, func(n ast.Node, stack []ast.Node) bool {
		call, ok := n.(*ast.CallExpr)
		if !ok {
			return true
		}
		results, _ := u.Info.TypeOf(call).(*types.Tuple)
		values := results.Len() - 1
		if values < 1 || !types.Identical(results.At(values).Type(), errorType) || u.wanted(call, results, stack) != values {
			return true
		}
		if s, ok := u.cellSpan(call); ok && u.cell.wraps[s] == "" {
			u.cell.wraps[s], changed = source.Must(values), true
			u.cell.musts = append(u.cell.musts, values)
		}
		return true
	})
	return changed
}

// wanted gives the number of values that the place of a call takes. stack leads to the call.
func (u *Unit) wanted(call *ast.CallExpr, results *types.Tuple, stack []ast.Node) int {
	for isParen(stack[len(stack)-1]) {
		stack = stack[:len(stack)-1]
	}
	switch parent := stack[len(stack)-1].(type) {
	case *ast.ExprStmt, *ast.GoStmt, *ast.DeferStmt:
		return results.Len()
	case *ast.AssignStmt:
		if len(parent.Rhs) == 1 {
			return len(parent.Lhs)
		}
	case *ast.ValueSpec:
		if len(parent.Values) == 1 {
			return len(parent.Names)
		}
	case *ast.ReturnStmt:
		if len(parent.Results) == 1 {
			return resultsOfEnclosing(stack).NumFields()
		}
	case *ast.CallExpr:
		if len(parent.Args) == 1 && ast.Unparen(parent.Args[0]) == call && !parent.Ellipsis.IsValid() {
			return u.parametersOf(parent, results)
		}
	}
	return 1
}

func isParen(n ast.Node) bool {
	_, is := n.(*ast.ParenExpr)
	return is
}

func resultsOfEnclosing(stack []ast.Node) (results *ast.FieldList) {
	for _, n := range stack {
		switch n := n.(type) {
		case *ast.FuncDecl:
			results = n.Type.Results
		case *ast.FuncLit:
			results = n.Type.Results
		}
	}
	return results
}

// parametersOf gives how many of the results of its only argument a call takes.
func (u *Unit) parametersOf(call *ast.CallExpr, results *types.Tuple) int {
	callee := u.Info.Types[call.Fun]
	switch {
	case callee.IsType():
		return 1
	case callee.IsBuiltin():
		if name, _ := ast.Unparen(call.Fun).(*ast.Ident); name != nil && (name.Name == "print" || name.Name == "println") {
			return results.Len()
		}
		return results.Len() - 1
	case callee.Type == nil:
		return results.Len()
	}
	signature, ok := callee.Type.Underlying().(*types.Signature)
	if !ok {
		return results.Len()
	}
	parameters := signature.Params()
	if !signature.Variadic() {
		return parameters.Len()
	}
	rest, _ := parameters.At(parameters.Len() - 1).Type().(*types.Slice)
	if rest == nil || results.Len() < parameters.Len() || types.AssignableTo(errorType, rest.Elem()) {
		return results.Len()
	}
	return results.Len() - 1
}
