package lift

import (
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/ssa"

	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// A closureSource is an expression for a function value, and the variables that it needs around it.
type closureSource struct {
	text  source.Text
	place source.Place // of a literal
	names []string
	types []reflect.Type
}

func isMethodValue(fn *ssa.Function) bool { return strings.HasPrefix(fn.Synthetic, "bound method") }

func (g *gathering) sourceOf(f *rt.Func) (c *closureSource) {
	origin, captures := lower.FunctionOf(f), f.Code().Captures
	fn := origin.SSA
	c = &closureSource{text: source.Join("nil")}
	defer func() {
		if r := recover(); r != nil {
			refusal, ok := r.(typemap.Refusal)
			if !ok {
				panic(r)
			}
			g.lacksSource("%s", refusal)
		}
	}()
	literal, isLiteral := fn.Syntax().(*ast.FuncLit)
	arguments := g.Types.Arguments(origin.Types.List(fn.TypeArgs()))
	switch {
	case isLiteral && origin.Unit.Place(literal.Pos()).Origin != nil:
		c.place = origin.Unit.Place(literal.Pos())
		c.text = origin.Unit.TextOf(literal, func(t types.Type) source.Text { return g.Types.Text(outerType(origin, t)) })
		for i, t := range captures {
			c.names, c.types = append(c.names, fn.FreeVars[i].Name()), append(c.types, t.Elem())
		}
	case isMethodValue(fn):
		c.names, c.types = []string{source.Mark + "receiver"}, captures
		c.text = g.methodCall(origin, c.names[0])
	case strings.HasPrefix(fn.Synthetic, "thunk"):
		receiver := g.Types.Text(origin.Types.Type(fn.Params[0].Type()))
		c.text = source.Join("(", receiver, ").", calls(origin), fn.Object().Name())
	case origin.Decl != nil:
		c.text = source.Join(origin.Decl, arguments)
	case lower.Declaration(fn) != nil && fn.Object().Exported():
		c.text = source.Join(source.Package(fn.Object().Pkg().Path()), "."+fn.Object().Name(), arguments)
	default:
		g.lacksSource("it captures a function that a library made, which has no source")
	}
	return c
}

const localGeneric = "it uses a generic type that is declared inside a function"

// outerType gives a type that a literal takes from the function around it.
func outerType(origin *lower.Function, t types.Type) reflect.Type {
	arguments := origin.SSA.TypeArgs()
	if parameter, ok := t.(*types.TypeParam); ok {
		return origin.Types.Type(arguments[parameter.Index()])
	}
	if named, ok := t.(*types.Named); ok && named.TypeParams().Len() > named.TypeArgs().Len() {
		panic(typemap.Refusal(localGeneric))
	}
	if _, isBasic := t.(*types.Basic); len(arguments) > 0 && !isBasic {
		panic(typemap.Refusal("it uses a type that is declared inside a generic function"))
	}
	return origin.Types.Type(t)
}

// calls notes the session's method, if any, that a wrapper calls.
func calls(wrapper *lower.Function) source.Text {
	if d := wrapper.Unit.Decl(wrapper.SSA.Object()); d != nil {
		return source.Join(source.Calls{Method: d})
	}
	return nil
}

// methodCall spells a method value as a literal, which reads its receiver when it is called.
func (g *gathering) methodCall(origin *lower.Function, receiver string) source.Text {
	signature := origin.Types.Type(origin.SSA.Signature)
	text := source.Join("func(")
	var args []string
	for i, t := range slices.Collect(signature.Ins()) {
		name, dots := fmt.Sprint(source.Mark, "a", i), ""
		if signature.IsVariadic() && i == signature.NumIn()-1 {
			dots, t = "...", t.Elem()
		}
		text, args = source.Join(text, name+" "+dots, g.Types.Text(t), ", "), append(args, name+dots)
	}
	text = source.Join(text, ") (")
	for t := range signature.Outs() {
		text = source.Join(text, g.Types.Text(t), ", ")
	}
	text = source.Join(text, ") { ")
	if signature.NumOut() > 0 {
		text = source.Join(text, "return ")
	}
	return source.Join(text, receiver+".", calls(origin), origin.SSA.Object().Name()+"("+strings.Join(args, ", ")+") }")
}

var declaredName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w./-]+\.\p{Lu}\w*$`) })

// compiledName names a compiled function, and says whether it is one that a package declares and exports.
func compiledName(fn reflect.Value) (name string, declared bool) {
	name = runtime.FuncForPC(fn.Pointer()).Name()
	return name, declaredName().MatchString(name) && !strings.Contains(name[strings.LastIndex(name, "/")+1:strings.LastIndex(name, ".")], ".")
}

// titleOf says which function fn is.
func titleOf(fn reflect.Value) string {
	closure := rt.ClosureOf(fn)
	if closure == nil {
		name, _ := compiledName(fn)
		return name
	}
	code := closure.Func.Code()
	if origin := lower.FunctionOf(closure.Func); origin.SSA.Object() != nil && origin.Decl == nil {
		return "the method " + origin.SSA.Object().Name()
	}
	return rt.Step{Function: code.Name, Place: code.Places[0]}.String()
}

// capturedName names what capturedBy gives at an index.
func capturedName(c *rt.Closure, i int) string {
	fn := lower.FunctionOf(c.Func).SSA
	if isMethodValue(fn) {
		return "its receiver"
	}
	return fn.FreeVars[i].Name()
}
