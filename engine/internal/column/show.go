package column

import (
	"fmt"
	"strings"
)

// Show spells a value for a message, shortened if it is long.
func (v *Vector) Show(row int) string {
	const longest = 300
	var text string
	switch {
	case v.IsNull(row):
		return "missing"
	case v.Type.Kind == String:
		text = fmt.Sprintf("%q", v.Str(row))
	default:
		text = fmt.Sprintf("%+v", v.Value(row))
	}
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
