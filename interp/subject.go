package interp

import (
	"context"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/sluice/sluice/display/plot"
	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
)

// An argument is a place among the arguments of a call of one of Sluice's functions.
type argument struct {
	call   *ast.CallExpr
	callee *types.Func
	index  int
}

// argumentAt finds the call that the cursor's string or parameter belongs to. For an
// aggregate, that is the call which takes it. The result is nil if it is not one of Sluice's.
func (p *probe) argumentAt() *argument {
	for i, n := range p.path {
		if _, inBody := n.(*ast.BlockStmt); inBody {
			break
		}
		call, ok := n.(*ast.CallExpr)
		if !ok {
			continue
		}
		index := slices.IndexFunc(call.Args, func(x ast.Expr) bool { return x == p.path[i-1] })
		callee, _ := typeutil.Callee(p.Info, call).(*types.Func)
		switch {
		case index < 0: // as in agg.Mean("x").As("y")
		case callee == nil || !library.IsOwn(callee.Pkg()):
			return nil
		case callee.Pkg().Name() != "agg" || callee.Name() == "As":
			return &argument{call, callee, index}
		}
	}
	return nil
}

// parameter names the parameter that takes the argument.
func (a *argument) parameter() string {
	parameters := a.callee.Signature().Params()
	if parameters.Len() == 0 {
		return ""
	}
	return parameters.At(min(a.index, parameters.Len()-1)).Name()
}

// subjectOf gives what a call works on: its receiver, or the ds of plot.Bar(ds, x, y). It is nil for a reader.
func (p *probe) subjectOf(a *argument) ast.Expr {
	subject := a.call.Args[0]
	if selector, ok := a.call.Fun.(*ast.SelectorExpr); ok && a.callee.Signature().Recv() != nil {
		subject = selector.X
	}
	if !check.HoldsPlan(p.Info.TypeOf(subject)) {
		return nil
	}
	return subject
}

// planningTime bounds the wait for a plan, which may read the start of a remote file.
const planningTime = time.Second

// inputsOf evaluates what [probe.planning] gave, and returns the DataSets in it that have no error.
func (s *Session) inputsOf(planning string) []*engine.DataSet {
	if planning == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), planningTime)
	defer cancel()
	value, err := s.evaluate(input{ctx: ctx, text: planning, place: source.Place{Origin: &source.Origin{}}})
	if err != nil {
		return nil
	}
	if chart, ok := value.(*plot.Chart); ok && chart != nil {
		value = chart.DataSet()
	}
	if step, ok := value.(interface{ Err() error }); !ok || isNilPointer(value) || step.Err() != nil {
		return nil
	}
	return engine.InputsOf(value)
}

// planning gives an expression for the value of x in a cell that has not run, or "" if x is nil.
// It has the cell's declarations and the definitions that x needs, all in a function of their own,
// so that it leaves the session as it is. And it runs none of the user's code and no job:
// functions lose their bodies, and any call that may do more than build a plan gives zeros.
func (p *probe) planning(x ast.Expr) string {
	if x == nil {
		return ""
	}
	needed := map[string]bool{}
	need := func(n ast.Node) {
		for n := range ast.Preorder(n) {
			switch n := n.(type) {
			case *ast.Ident:
				needed[source.Plain(n.Name)] = true
			case *ast.BasicLit: // SQL may name tables and functions.
				for word := range strings.FieldsFuncSeq(n.Value, func(r rune) bool { return !isNameLetter(r) }) {
					needed[word] = true
				}
			}
		}
	}
	need(x)
	text := "return " + p.harmless(x)
	for _, d := range slices.Backward(p.definitionsBefore(x)) {
		if slices.ContainsFunc(d.names, func(name string) bool { return needed[name] }) {
			need(d.node)
			text = d.text + "\n{\n" + text + "\n}"
		}
	}
	return "func() any {\n" + text + "\n}()"
}

// A definition declares names, as a statement of a function.
type definition struct {
	names []string
	node  ast.Node
	text  string
}

// definitionsBefore gives the cell's declarations, and then the assignments that come before x, from the outermost block inwards.
func (p *probe) definitionsBefore(x ast.Expr) []definition {
	var list, functions []definition
	for _, decl := range p.File.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil && decl.Type.TypeParams == nil && p.Offset(decl.Pos()) >= 0 {
				name := source.Plain(decl.Name.Name)
				text := fmt.Sprintf("%s := func%s { panic(0) }", name, p.between(decl.Type.Params.Pos(), decl.Body.Pos()))
				functions = append(functions, definition{[]string{name}, decl.Type, text})
			}
		case *ast.GenDecl:
			list = append(list, p.declarations(decl)...)
		}
	}
	list = append(list, functions...)
	for _, n := range slices.Backward(p.path) {
		block, ok := n.(*ast.BlockStmt)
		if !ok {
			continue
		}
		for _, stmt := range block.List {
			if stmt.End() <= x.Pos() {
				list = append(list, p.definitionsIn(stmt)...)
			}
		}
	}
	return list
}

func (p *probe) declarations(decl *ast.GenDecl) (list []definition) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if p.Offset(spec.Pos()) >= 0 {
				list = append(list, definition{plainNames(spec.Name), spec, "type " + p.harmless(spec)})
			}
		case *ast.ValueSpec:
			if p.Offset(decl.Pos()) >= 0 {
				list = append(list, definition{plainNames(spec.Names...), decl, p.harmless(decl)})
			} else if d := p.Decl(p.Info.Defs[spec.Names[0]]); d != nil && d.Text == nil && spec.Type != nil {
				// A top-level variable of the cell. Any value is assigned among the statements.
				names := plainNames(spec.Names...)
				list = append(list, definition{names, spec.Type, "var " + strings.Join(names, ", ") + " " + p.harmless(spec.Type)})
			}
		}
	}
	return list
}

func (p *probe) definitionsIn(stmt ast.Stmt) []definition {
	switch stmt := stmt.(type) {
	case *ast.DeclStmt:
		return p.declarations(stmt.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		var names, values []string
		for _, left := range stmt.Lhs {
			if name, ok := left.(*ast.Ident); ok {
				names = append(names, source.Plain(name.Name))
			}
		}
		for _, right := range stmt.Rhs {
			values = append(values, p.harmless(right))
		}
		if len(names) == len(stmt.Lhs) && (stmt.Tok == token.DEFINE || stmt.Tok == token.ASSIGN) {
			return []definition{{names, stmt, "var " + strings.Join(names, ", ") + " = " + strings.Join(values, ", ")}}
		}
	}
	return nil
}

func plainNames(names ...*ast.Ident) (plain []string) {
	for _, name := range names {
		plain = append(plain, source.Plain(name.Name))
	}
	return plain
}

// onlyKeys stands in for Pivot, whose other columns only a job can tell.
const onlyKeys = `.Agg("count(*) as pivot_stand_in").Drop("pivot_stand_in")`

// harmless gives the source of root, without the bodies of functions and with zeros for whatever may have an effect.
func (p *probe) harmless(root ast.Node) string {
	var text strings.Builder
	at := root.Pos()
	replace := func(n ast.Node, with string) bool {
		text.WriteString(p.between(at, n.Pos()) + with)
		at = n.End()
		return false
	}
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BlockStmt:
			return replace(n, "{ panic(0) }")
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				return replace(n, p.zeros(n))
			}
		case *ast.CallExpr:
			if name, ok := n.Fun.(*ast.Ident); ok && strings.HasPrefix(name.Name, source.Mark) {
				return replace(n, p.harmless(n.Args[0])) // The checker added the call, and will again.
			}
			if method, ok := n.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "Pivot" && check.HoldsPlan(p.Info.TypeOf(method.X)) {
				return replace(n, p.harmless(method.X)+onlyKeys)
			}
			if !p.onlyPlans(n) {
				return replace(n, p.zeros(n))
			}
		}
		return true
	})
	return text.String() + p.between(at, root.End())
}

// zeros gives an expression with the types of x.
func (p *probe) zeros(x ast.Expr) string {
	results, ok := p.Info.TypeOf(x).(*types.Tuple)
	if !ok {
		results = types.NewTuple(types.NewParam(token.NoPos, nil, "", p.Info.TypeOf(x)))
	}
	var list []string
	for v := range results.Variables() {
		list = append(list, "_ "+source.Plain(types.TypeString(v.Type(), p.Qualifier)))
	}
	return "func() (" + strings.Join(list, ", ") + ") { return }()"
}

// purePackages have functions that only compute, unless they are given something to call.
var purePackages = []string{"strings", "strconv", "path", "math", "regexp"}

// pureFunctions do so too.
var pureFunctions = []string{
	"path/filepath.Join", "os.Getenv", "os.UserHomeDir", "fmt.Sprintf", "fmt.Sprint",
	"time.Now", "time.Date", "time.Parse", "time.LoadLocation",
}

// runsAtOnce are the calls of Sluice's that give a DataSet, and yet run a job, a query or the user's function.
var runsAtOnce = []string{"Iterate", "IterateDelta", "Uncache", "ReadDatabase"}

// onlyPlans reports whether a call does no more than build a plan or compute a value.
func (p *probe) onlyPlans(call *ast.CallExpr) bool {
	if p.Info.Types[call.Fun].IsType() || p.Info.Types[call].Value != nil {
		return true
	}
	every := func(fits func(ast.Expr) bool) bool {
		return !slices.ContainsFunc(call.Args, func(x ast.Expr) bool { return !fits(x) })
	}
	switch callee := typeutil.Callee(p.Info, call).(type) {
	case *types.Builtin:
		return slices.Contains([]string{"len", "min", "max", "new"}, callee.Name())
	case *types.Func:
		if callee.Pkg() == nil || callee.Pkg() == p.Package {
			return false
		}
		if !library.IsOwn(callee.Pkg()) {
			pure := slices.Contains(purePackages, callee.Pkg().Path()) && callee.Signature().Recv() == nil || slices.Contains(pureFunctions, callee.FullName())
			return pure && every(func(x ast.Expr) bool { _, basic := p.Info.TypeOf(x).(*types.Basic); return basic })
		}
		results := callee.Signature().Results()
		if results.Len() != 1 || results.At(0).Type().String() == "error" || slices.Contains(runsAtOnce, callee.Name()) {
			return false
		}
		if callee.Name() == "SQL" && len(call.Args) > 0 && hasEffect().MatchString(p.between(call.Args[0].Pos(), call.Args[0].End())) {
			return false
		}
		return every(func(x ast.Expr) bool { return !p.isUsedUp(x, callee) })
	}
	return false
}

// isUsedUp reports whether a source would consume its argument: standard input, a reader or a channel.
func (p *probe) isUsedUp(x ast.Expr, callee *types.Func) bool {
	value := p.Info.Types[x]
	if value.Type == nil || !strings.HasPrefix(callee.Name(), "Read") && !strings.HasPrefix(callee.Name(), "From") {
		return false
	}
	_, isChannel := value.Type.Underlying().(*types.Chan)
	read, _, _ := types.LookupFieldOrMethod(value.Type, true, nil, "Read")
	return isChannel || read != nil || value.Value != nil && value.Value.ExactString() == `"-"`
}
