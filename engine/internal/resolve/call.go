package resolve

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/syntax"
)

func (r resolver) call(e *syntax.Call) (*expr.Expr, error) {
	name := strings.Join(e.Name, ".")
	switch lower := strings.ToLower(name); {
	case !e.IsPlain() && expr.HasFunction(name):
		return nil, fmt.Errorf(`%s is a function of one row, so it takes no *, "distinct", "order by", "filter" or "over"`, name)
	case !e.IsPlain():
		return nil, fmt.Errorf("%s is not an aggregate or window function that can stand here%s", name, r.suggestion(name))
	case lower == "struct_pack":
		return r.structPack(e)
	case e.TakesLambda():
		return r.callWithLambda(e)
	case lower == "list_reduce" || lower == "array_reduce":
		return nil, fmt.Errorf("%s is not supported: use unnest, or call a Go function that takes a slice", name)
	}
	args, err := Exprs(e.Args, r.Scope)
	if err != nil {
		return nil, err
	}
	last := len(e.Name) - 1
	if last == 0 {
		return r.callOn(name, args)
	}
	x, found, err := r.GoFunction(name, args)
	if found || err != nil {
		return x, err
	}
	receiver, err := Expr(&syntax.Name{Pos: e.Pos, Parts: e.Name[:last]}, r.Scope)
	if err == nil { // city.upper() is upper(city)
		return r.callOn(e.Name[last], append([]*expr.Expr{receiver}, args...))
	}
	members := r.otherFunctions(e.Name[0])
	if len(members) == 0 { // so it is no package
		return nil, fmt.Errorf("there is no function %s, and %w", name, errors.Unwrap(err))
	}
	if nearest := names.Nearest(e.Name[last], members); nearest != "" {
		return nil, fmt.Errorf("there is no function %s: did you mean %s.%s?", name, e.Name[0], nearest)
	}
	return nil, fmt.Errorf("there is no function %s", name)
}

// callOn calls a function of SQL or of Go that has a plain name.
func (r resolver) callOn(name string, args []*expr.Expr) (*expr.Expr, error) {
	if expr.HasFunction(name) {
		return expr.Call(name, args...)
	}
	x, found, err := r.GoFunction(name, args)
	if found || err != nil {
		return x, err
	}
	return nil, expr.UnknownFunction(name, r.otherFunctions("")...)
}

func (r resolver) otherFunctions(goPackage string) []string {
	if lister, ok := r.Scope.(FunctionLister); ok {
		return lister.FunctionNames(goPackage)
	}
	return nil
}

func (r resolver) suggestion(name string) string {
	if nearest := names.Nearest(name, r.otherFunctions("")); nearest != "" && !strings.EqualFold(nearest, name) {
		return ": did you mean " + nearest + "?"
	}
	return ""
}

// structPack takes arguments such as a := 1, and columns, which keep their names.
func (r resolver) structPack(e *syntax.Call) (*expr.Expr, error) {
	var fields []*syntax.NamedArg
	for _, arg := range e.Args {
		switch arg := arg.(type) {
		case *syntax.NamedArg:
			fields = append(fields, arg)
		case *syntax.Name:
			fields = append(fields, &syntax.NamedArg{Name: arg.Parts[len(arg.Parts)-1], X: arg})
		default:
			return nil, syntax.Locate(arg, errors.New("a field needs a name, as in total := a + b"))
		}
	}
	return r.structOf(fields)
}
