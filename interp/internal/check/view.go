package check

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

// SQL may name the Go variables and functions that are in view where it is passed to the engine.
// To have Go's own scoping decide which those are, the call is made to mention them:
//
//	env.SQL("from trips")   becomes   env.SQL(withView("from trips", "812", "trips", trips))
//
// withView hands the names to the session, just before the call, and gives back its first argument.
// For a string that is only known at run time, it gets every local that the string could name. The
// session's own names are then looked up later, among those with an ID up to the number given.
const (
	withView = source.Mark + "withView"
	// InView takes that number, after the Mark, and a list of names, each followed by its value.
	InView = source.Mark + "inView"

	viewSource = "func " + InView + "(string, []any) {}\n" +
		"func " + withView + "[T any](v T, newest string, names ...any) T { " + InView + "(newest, names); return v }\n"
)

// A view is the names that one call mentions.
type view struct {
	argument span
	convert  *types.Named // the type that the argument has, if it is an untyped constant
	newest   int64
	names    []mention
}

// A mention is a name, such as trips or pattern.MatchString.
type mention struct {
	name   string
	decl   *source.Decl // of its first part, unless that is local
	hidden bool         // whether it is only there to hide one of the session's names
}

// rewriteViews gives the calls that build plans their views.
func (u *Unit) rewriteViews() (changed bool) {
	if u.cell.code.Draft || u.cell.viewed || u.failure() != nil {
		return false
	}
	u.cell.viewed = true
	for n := range ast.Preorder(u.File) {
		call, ok := n.(*ast.CallExpr)
		if !ok || u.Offset(call.Lparen) < 0 || !u.mayTakeSQL(call) {
			continue
		}
		last, text, known := u.stringsOf(call)
		if last < 0 {
			continue
		}
		v := view{newest: lastID.Load(), names: u.mentionsAt(call, text, known)}
		if known && len(v.names) == 0 {
			continue
		}
		v.argument = spanOf(u.cell.callAt(u.Offset(call.Lparen)).Args[last])
		if argument := u.Info.Types[call.Args[last]]; argument.Value != nil {
			v.convert, _ = argument.Type.(*types.Named)
		}
		u.cell.views, changed = append(u.cell.views, v), true
	}
	return changed
}

// callAt gives the cell's call, as the user wrote it, whose bracket opens at an offset.
func (c *cell) callAt(offset int) (found *ast.CallExpr) {
	look := func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok && split.Offset(call.Lparen) == offset {
			found = call
		}
		return n != nil && spanOf(n).holds(offset)
	}
	for _, decl := range c.code.Decls {
		ast.Inspect(decl, look)
	}
	for _, stmt := range c.code.Stmts {
		ast.Inspect(stmt, look)
	}
	return found
}

// mayTakeSQL reports whether a call is one of Sluice's that builds on a plan, or Environment.SQL.
func (u *Unit) mayTakeSQL(call *ast.CallExpr) bool {
	callee, _ := typeutil.Callee(u.Info, call).(*types.Func)
	if callee == nil || !library.IsOwn(callee.Pkg()) || !HoldsPlan(u.Info.TypeOf(call)) {
		return false
	}
	receiver := callee.Signature().Recv()
	return receiver == nil || HoldsPlan(receiver.Type()) || callee.Name() == "SQL"
}

// HoldsPlan reports whether t is a DataSet, a chart or a step between two DataSets.
func HoldsPlan(t types.Type) bool {
	pointer, ok := t.(*types.Pointer)
	if !ok {
		return false
	}
	named, ok := pointer.Elem().(*types.Named)
	if !ok || !library.IsOwn(named.Obj().Pkg()) || named.Obj().Name() == "Environment" {
		return false
	}
	err, _, _ := types.LookupFieldOrMethod(t, false, nil, "Err")
	return err != nil
}

// stringsOf gives the constant text in a call's arguments, and whether that is all the text they can have.
// last is the argument after which no other call is made, or -1 if none can be a string.
func (u *Unit) stringsOf(call *ast.CallExpr) (last int, text string, known bool) {
	last, known = -1, true
	anyString := false
	for i, argument := range call.Args {
		if _, several := u.Info.TypeOf(argument).(*types.Tuple); several || strings.HasPrefix(u.Source(argument.Pos(), argument.End()), withView) {
			return -1, "", false
		}
		isString := mayBeString(u.Info.TypeOf(argument))
		anyString, known = anyString || isString, known && (!isString || u.isConstantText(argument))
		ast.Inspect(argument, func(n ast.Node) bool {
			x, _ := n.(ast.Expr)
			value := u.Info.Types[x].Value
			if value != nil && value.Kind() == constant.String {
				text += constant.StringVal(value) + "\n"
			}
			if _, calls := n.(*ast.CallExpr); isString || calls && value == nil {
				last = i
			}
			_, isFunction := n.(*ast.FuncLit)
			return value == nil && !isFunction
		})
	}
	if !anyString {
		return -1, "", false
	}
	return last, text, known
}

func mayBeString(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Info()&types.IsString != 0
	case *types.Slice:
		basic, _ := t.Elem().Underlying().(*types.Basic)
		return basic != nil && mayBeString(basic) || types.IsInterface(t.Elem())
	}
	return types.IsInterface(t)
}

// isConstantText reports whether x is a constant, or an aggregate that is made of constants.
func (u *Unit) isConstantText(x ast.Expr) bool {
	call, ok := x.(*ast.CallExpr)
	if u.Info.Types[x].Value != nil || !ok {
		return u.Info.Types[x].Value != nil
	}
	callee, _ := typeutil.Callee(u.Info, call).(*types.Func)
	selector, _ := call.Fun.(*ast.SelectorExpr)
	if callee == nil || selector == nil || !library.IsOwn(callee.Pkg()) || callee.Pkg().Name() != "agg" {
		return false
	}
	ownReceiver := callee.Signature().Recv() == nil || u.isConstantText(selector.X)
	return ownReceiver && !slices.ContainsFunc(call.Args, func(x ast.Expr) bool { return !u.isConstantText(x) })
}

var (
	nameInSQL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\pL_][\pL\pN_]*)(?:\.([\pL_][\pL\pN_]*))?(\s*\()?`)
	})
	readsOfTable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(from|table|pivot|unpivot)\b`) })
)

// mentionsAt gives the names in view at a call that its text may mean. Unless all its text is known, that is any local.
func (u *Unit) mentionsAt(call *ast.CallExpr, text string, known bool) (list []mention) {
	scope, offset := u.Package.Scope().Innermost(call.Lparen), u.Offset(call.Lparen)
	hasTables := readsOfTable().MatchString(text)
	add := func(name, member string, called bool) {
		m := mention{name: name}
		_, obj := scope.LookupParent(name, call.Lparen)
		decl, early := u.cell.resolve(name, offset)
		switch {
		case obj != nil && obj.Pkg() == u.Package && u.Decl(obj) == nil:
			_, isVariable := obj.(*types.Var)
			if isVariable && called && member != "" && u.hasMethod(obj.Type(), member) {
				m.name += "." + member
			} else {
				m.hidden = !isVariable || !mayBeNamed(obj.Type())
			}
			if m.hidden && decl == nil {
				return
			}
		case decl == nil || early || decl.Kind != source.Var && decl.Kind != source.Func || u.isGeneric(decl):
			return
		case called && member != "" && decl.Kind == source.Var && u.declHasMethod(decl, member):
			m.name, m.decl = name+"."+member, decl
		case member == "" && (called && u.mayHold(decl, false) || hasTables && u.mayHold(decl, true)):
			m.decl = decl
		default:
			return
		}
		if !slices.Contains(list, m) {
			list = append(list, m)
		}
	}
	words := map[string]bool{}
	for _, match := range nameInSQL().FindAllStringSubmatch(text, -1) {
		add(match[1], match[2], match[3] != "")
		words[strings.ToLower(match[1])] = true
	}
	if hasTables {
		for _, name := range u.cell.namesAmong(words) {
			add(name, "", false)
		}
	}
	for s := scope; !known && s != nil && s.Parent() != u.Package.Scope() && s != u.Package.Scope(); s = s.Parent() {
		for _, name := range s.Names() {
			if _, obj := scope.LookupParent(name, call.Lparen); obj == s.Lookup(name) && !strings.Contains(name, source.Mark) {
				add(name, "", false)
			}
		}
	}
	return list
}

// namesAmong lists the session's names that are, in lower case, among some words. SQL finds a table in any letter case.
func (c *cell) namesAmong(words map[string]bool) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.scope.names)), maps.Keys(c.byName))
	names = slices.DeleteFunc(names, func(name string) bool { return !words[strings.ToLower(name)] })
	slices.Sort(names)
	return names
}

// mayBeNamed reports whether a variable of type t may hold a table or a function.
func mayBeNamed(t types.Type) bool {
	_, isFunction := t.Underlying().(*types.Signature)
	anything, _ := t.Underlying().(*types.Interface)
	return isFunction || HoldsPlan(t) || anything != nil && anything.Empty()
}

func (u *Unit) hasMethod(t types.Type, name string) bool {
	obj, _, _ := types.LookupFieldOrMethod(t, true, u.Package, name)
	if obj == nil {
		return false
	}
	_, isFunction := obj.Type().Underlying().(*types.Signature)
	return isFunction
}

func (u *Unit) isGeneric(d *source.Decl) bool {
	if d.Text != nil || d.Kind != source.Func {
		return d.Generic
	}
	return u.Object(d).(*types.Func).Signature().TypeParams() != nil
}

// mayHold reports whether a function or variable of the session is a DataSet, or else a function.
func (u *Unit) mayHold(d *source.Decl, dataSet bool) bool {
	if d.Kind == source.Func {
		return !dataSet
	}
	if d.Value.IsValid() {
		t := d.Value.Type().Elem()
		return dataSet && t.String() == "*engine.DataSet" || !dataSet && t.Kind() == reflect.Func
	}
	t := u.Object(d).Type()
	return mayBeNamed(t) && HoldsPlan(t) == dataSet
}

func (u *Unit) declHasMethod(d *source.Decl, name string) bool {
	if !d.Value.IsValid() {
		return u.hasMethod(u.Object(d).Type(), name)
	}
	_, onPointer := d.Value.Type().MethodByName(name)
	_, onValue := d.Value.Type().Elem().MethodByName(name)
	return onPointer || onValue
}

// viewEdits gives the two edits that pass an argument through withView.
func (a *assembler) viewEdits(v view) (opening, closing edit) {
	opening = edit{span: span{v.argument.start, v.argument.start}, text: withView + "(", reach: v.argument.end + 1}
	if v.convert != nil && library.IsOwn(v.convert.Obj().Pkg()) {
		opening.text = fmt.Sprintf("%s[%s.%s](", withView, a.names.Package(source.Package(v.convert.Obj().Pkg().Path())), v.convert.Obj().Name())
	}
	closing = edit{span: span{v.argument.end, v.argument.end}, text: fmt.Sprintf(`, "%s%d"`, source.Mark, v.newest), reach: -1, generated: true}
	for _, m := range v.names {
		value := m.name
		if m.hidden {
			value = "nil"
		} else if m.decl != nil {
			value = a.names.Name(m.decl, m.decl.Name) + strings.TrimPrefix(m.name, m.decl.Name)
		}
		closing.text += fmt.Sprintf(", %q, %s", m.name, value)
	}
	closing.text += ")"
	return opening, closing
}
