package check

import (
	"go/ast"
	"go/types"
	"regexp"
	"strings"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
)

var (
	numberedName  = regexp.MustCompile(`[\pL\pN_]+` + source.Mark + `\d+`)
	addedArgument = regexp.MustCompile(` in argument to ` + source.Mark + `\w+`)
	addedCall     = regexp.MustCompile(source.Mark + `(must\d+|echoError|echo)`)
	ownPath       = regexp.MustCompile(`"?` + regexp.QuoteMeta(library.Module) + `/(?:\w+/)*(\w+)"?`)
)

// explain puts a message of the checker in the user's terms.
func (u *Unit) explain(message string) string {
	message = numberedName.ReplaceAllStringFunc(message, func(name string) string {
		if d, ok := u.names.Meaning(name).(*source.Decl); ok && d.Kind == source.Type && u.names.Meaning(d.Name) != nil {
			return d.Name + " (of " + d.Place.String() + ")"
		}
		return source.Plain(name)
	})
	message = addedArgument.ReplaceAllString(message, "")
	message = ownPath.ReplaceAllString(addedCall.ReplaceAllString(message, ""), "$1")
	if name, undefined := strings.CutPrefix(message, "undefined: "); undefined && u.cell.scope.library.Names()[name] != "" {
		return "use of package " + name + " without selector"
	}
	return message
}

// advise gives what to add to a message: the nearest name, or a way out.
func (u *Unit) advise(e types.Error) string {
	if strings.HasPrefix(e.Msg, "multiple-value") && strings.Contains(e.Msg, ", error))") {
		return "; assign it to a variable first, which may leave out the error"
	}
	if !strings.Contains(e.Msg, "undefined") || strings.Contains(e.Msg, "but does have") || strings.Contains(e.Msg, "(but have") {
		return ""
	}
	for n := range ast.Preorder(u.File) {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if n.Sel.Pos() == e.Pos {
				return Suggest(n.Sel.Name, u.Members(n.X))
			}
		case *ast.Ident:
			if n.Pos() == e.Pos && strings.HasPrefix(e.Msg, "undefined: ") && u.cell.scope.library.Names()[n.Name] == "" {
				return Suggest(n.Name, u.NamesAt(e.Pos))
			}
		}
	}
	return ""
}
