package typemap

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"

	"github.com/sluice/sluice/interp/internal/source"
)

// spellCompiled gives t as source for the compiler, unless it mentions a type of the session's.
func (r *Realizer) spellCompiled(t types.Type) (text source.Text, ok bool) {
	ok = true
	spelled := types.TypeString(t, func(pkg *types.Package) string {
		ok = ok && pkg != r.pkg
		return "\x00" + pkg.Path() + "\x00"
	})
	for i, part := range strings.Split(spelled, "\x00") {
		if i%2 == 1 {
			text = append(text, source.Package(part))
		} else {
			text = append(text, source.Literal(part))
		}
	}
	return text, ok
}

// Instance has the compiler instantiate a library's generic function or type, since a session has only its compiled form.
func (r *Realizer) Instance(generic types.Object, arguments []types.Type) (value reflect.Value, spelled source.Text) {
	name := generic.Pkg().Name() + "." + generic.Name()
	spelled = source.Join(source.Package(generic.Pkg().Path()), "."+generic.Name()+"[")
	for i, argument := range arguments {
		text, ok := r.spellCompiled(argument)
		if !ok {
			panic(Refusal(fmt.Sprintf("the generic %s cannot be instantiated with %s, because it is compiled and that type is the session's; use a built-in or imported type, or write the generic in a cell",
				name, source.Plain(types.TypeString(argument, types.RelativeTo(r.pkg))))))
		}
		if i > 0 {
			spelled = source.Join(spelled, ", ")
		}
		spelled = source.Join(spelled, text)
	}
	spelled = source.Join(spelled, "]")
	expression := spelled
	if _, isType := generic.(*types.TypeName); isType {
		expression = source.Join("(*", spelled, ")(nil)")
	}
	instance, err := r.library.Instantiate(expression)
	if err != nil {
		panic(Refusal(fmt.Sprintf("the generic %s cannot be instantiated: %v", name, err)))
	}
	return reflect.ValueOf(instance), spelled
}
