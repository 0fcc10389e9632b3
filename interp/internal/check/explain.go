package check

import (
	"cmp"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
)

var (
	numberedName  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_]+` + source.Mark + `\d+`) })
	addedArgument = regexp.MustCompile(` in argument to ` + source.Mark + `\w+`)
	addedCall     = regexp.MustCompile(source.Mark + `(must\d+|echoError|echo)`)
	copiedType    = regexp.MustCompile(regexp.QuoteMeta(library.CopyMark) + `[^"]*"`)
	ownPath       = regexp.MustCompile(`"?` + regexp.QuoteMeta(library.Module) + `/(?:\w+/)*(\w+)"?`)
)

// explain puts a message of the checker in the user's terms.
func (u *Unit) explain(message string) string {
	message = numberedName().ReplaceAllStringFunc(message, func(name string) string {
		if d, ok := u.names.Meaning(name).(*source.Decl); ok && d.Kind == source.Type && u.names.Meaning(d.Name) != nil {
			return d.Name + " (of " + d.Place.String() + ")"
		}
		return source.Plain(name)
	})
	message = addedArgument.ReplaceAllString(message, "")
	message = ownPath.ReplaceAllString(addedCall.ReplaceAllString(message, ""), "$1")
	if copiedType.MatchString(message) {
		message = copiedType.ReplaceAllString(message, `"`) + "; a package that has changed and been imported again has new types, so make the older value again"
	}
	if name, undefined := strings.CutPrefix(message, "undefined: "); undefined && u.cell.scope.library.Names()[name] != "" {
		return "use of package " + name + " without selector"
	}
	return message
}

var operatorOnDecimal = regexp.MustCompile(`^invalid operation: .*(mismatched types|operator \S+ not defined on).*(engine|decimal)"?\.Decimal`)

// advise gives what to add to a message: the nearest name, or a way out.
func (u *Unit) advise(e types.Error) string {
	if strings.HasPrefix(e.Msg, blankAsValue) {
		return "; it stands for the last value shown, and none has been"
	}
	if finish := howToFinish(e.Msg); finish != "" {
		return finish
	}
	if operatorOnDecimal.MatchString(e.Msg) {
		return "; a Decimal has methods in place of operators, such as Cmp, Sign, Add and Mul"
	}
	if !strings.Contains(e.Msg, "undefined") || strings.Contains(e.Msg, "but does have") || strings.Contains(e.Msg, "(but have") {
		return ""
	}
	var advice string
	ast.PreorderStack(u.File, nil, func(n ast.Node, stack []ast.Node) bool {
		name, ok := n.(*ast.Ident)
		if !ok || name.Pos() != e.Pos {
			return true
		}
		if selector, ok := stack[len(stack)-1].(*ast.SelectorExpr); ok && selector.Sel == name {
			members := u.Members(selector.X)
			advice = Suggest(name.Name, members)
			if t := u.Info.TypeOf(selector.X); t != nil && slices.Contains(u.dataSetMethods(), name.Name) {
				advice = cmp.Or(Unfinished(t.String()), advice)
			} else if t != nil {
				advice = cmp.Or(synonym(t, members, name.Name), advice)
			}
		} else if e.Msg == "undefined: help" {
			advice = "; type %help for the commands"
		} else if strings.HasPrefix(e.Msg, "undefined: ") && u.cell.scope.library.Names()[name.Name] == "" {
			advice = u.nearestName(name, standsForType(name, stack))
		}
		return true
	})
	return advice
}

// nearestName suggests the user's own variables and functions for a value, and the user's types for a type, before any other name.
func (u *Unit) nearestName(name *ast.Ident, wantsType bool) string {
	all := u.NamesAt(name.Pos())
	var own, others []string
	for _, candidate := range all {
		_, obj := u.Package.Scope().Innermost(name.Pos()).LookupParent(candidate, name.Pos())
		_, isType := obj.(*types.TypeName)
		isOwn := obj != nil && obj.Pkg() == u.Package
		if d := u.cell.scope.names[candidate]; d != nil && obj == nil {
			isType, isOwn = d.Kind == source.Type, true
		}
		if isType == wantsType && isOwn {
			own = append(own, candidate)
		} else if isType == wantsType {
			others = append(others, candidate)
		}
	}
	return cmp.Or(Suggest(name.Name, own), Suggest(name.Name, others), Suggest(name.Name, all))
}

// standsForType reports whether the syntax wants a type at n, which stack leads to.
func standsForType(n ast.Node, stack []ast.Node) bool {
	switch parent := stack[len(stack)-1].(type) {
	case *ast.Field, *ast.MapType, *ast.ChanType, *ast.Ellipsis, *ast.TypeSpec:
		return true
	case *ast.ArrayType:
		return parent.Elt == n
	case *ast.CompositeLit:
		return parent.Type == n
	case *ast.ValueSpec:
		return parent.Type == n
	case *ast.TypeAssertExpr:
		return parent.Type == n
	case *ast.StarExpr:
		return standsForType(parent, stack[:len(stack)-1])
	}
	return false
}

func (u *Unit) dataSetMethods() (names []string) {
	engine, err := u.cell.scope.library.Import(library.EnginePath)
	if err != nil {
		return nil
	}
	for method := range engine.Scope().Lookup("DataSet").Type().(*types.Named).Methods() {
		names = append(names, method.Name())
	}
	return names
}

// lacks says what each of the steps between DataSets still needs, by the name of its type.
var lacks = map[string]string{
	"Join":         `the join has no keys yet: add .On("key"), or .Where("left").EqualTo("right").Columns()`,
	"JoinWhere":    `the join has no right key yet: add .EqualTo("right").Columns()`,
	"KeyedJoin":    "the join has no output yet: add .Columns() for the columns of both sides, or .With(f)",
	"CoGroup":      `the CoGroup has no keys yet: add .On("key").With(f)`,
	"CoGroupWhere": `the CoGroup has no right key yet: add .EqualTo("right").With(f)`,
	"KeyedCoGroup": "the CoGroup has no function yet: add .With(f)",
	"Grouping":     "the groups have no result yet: add .Count(), .Agg(...) or another aggregate",
}

// Unfinished gives "; " and how to make a DataSet of a join or grouping with the named type, or "" for any other type.
func Unfinished(typeName string) string {
	name, ours := strings.CutPrefix(strings.Replace(typeName, library.EnginePath, "engine", 1), "*engine.")
	if !ours || lacks[name] == "" {
		return ""
	}
	return "; " + lacks[name]
}

var inPlaceOfDataSet = regexp.MustCompile(`of type (\*\S+)\) as \*\S*DataSet value`)

// howToFinish advises on a message about a join or grouping that stands where a DataSet is wanted.
func howToFinish(message string) string {
	if match := inPlaceOfDataSet.FindStringSubmatch(ownPath.ReplaceAllString(message, "$1")); match != nil {
		return Unfinished(match[1])
	}
	return ""
}
