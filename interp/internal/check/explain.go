package check

import (
	"regexp"
	"strings"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
)

var (
	numberedName = regexp.MustCompile(`[\pL\pN_]+` + source.Mark + `\d+`)
	addedCall    = regexp.MustCompile(source.Mark + `(must\d+|echoError|echo)`)
	ownPath      = regexp.MustCompile(`"?` + regexp.QuoteMeta(library.Module) + `/(?:\w+/)*(\w+)"?`)
)

// explain puts a message of the checker in the user's terms.
func (u *Unit) explain(message string) string {
	message = numberedName.ReplaceAllStringFunc(message, func(name string) string {
		if d, ok := u.names.Meaning(name).(*source.Decl); ok && d.Kind == source.Type && u.names.Meaning(d.Name) != nil {
			return d.Name + " (of " + d.Place.String() + ")"
		}
		return source.Plain(name)
	})
	message = ownPath.ReplaceAllString(addedCall.ReplaceAllString(message, ""), "$1")
	if name, undefined := strings.CutPrefix(message, "undefined: "); undefined && u.cell.scope.library.Names()[name] != "" {
		return "use of package " + name + " without selector"
	}
	return message
}
