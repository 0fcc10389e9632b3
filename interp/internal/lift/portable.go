package lift

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// kinds are what a type may hold that keeps its values from being shared with a plugin as they are.
type kinds uint8

const (
	hasInterface kinds = 1 << iota
	hasOwnInterface
	hasFunc
	// hasComplexKey is for a map whose keys the compiler hashes otherwise than reflect does.
	hasComplexKey
	// hasForeign is for what cannot be converted either: a channel, or a library's
	// generic type, which a session lays out in its own way.
	hasForeign
)

// portability finds and remembers the kinds of types.
type portability struct {
	types *typemap.Map
	known map[reflect.Type]kinds
}

func (p *portability) of(t reflect.Type) kinds {
	result, known := p.known[t]
	if !known {
		if p.known == nil {
			p.known = map[reflect.Type]kinds{}
		}
		result = p.find(t, map[reflect.Type]bool{})
		p.known[t] = result
	}
	return result
}

func (p *portability) find(t reflect.Type, seen map[reflect.Type]bool) (result kinds) {
	forged := p.types.Forged(t)
	switch kind := t.Kind(); {
	case seen[t]:
		return 0
	case kind == reflect.Interface && forged != nil:
		return hasInterface | hasOwnInterface
	case kind == reflect.Interface:
		return hasInterface
	case kind == reflect.Func:
		return hasFunc
	case kind == reflect.Chan || forged != nil && forged.Package != "":
		return hasForeign
	case forged == nil && t.Name() != "" && kind == reflect.Struct:
		return 0 // A library's, which the plugin shares with the session.
	case kind == reflect.Map && (forged != nil || t.Name() == "") && slices.Contains([]reflect.Kind{reflect.Struct, reflect.Array}, t.Key().Kind()):
		result = hasComplexKey
	}
	seen[t] = true
	for _, part := range library.Parts(t) {
		result |= p.find(part, seen)
	}
	return result
}

// linked lists unnamed types that this program has compiled, and so shares with its plugins.
var linked = []reflect.Type{
	reflect.TypeFor[any](), reflect.TypeFor[[]any](), reflect.TypeFor[map[string]any](), reflect.TypeFor[map[string]string](),
	reflect.TypeFor[[]string](), reflect.TypeFor[[]byte](), reflect.TypeFor[[]int](), reflect.TypeFor[[]int64](), reflect.TypeFor[[]float64](),
}

// isSameInPlugins reports whether a plugin that spells t gets the very same type.
func (l *Lifter) isSameInPlugins(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer && t.Name() == "" {
		t = t.Elem()
	}
	return t.Name() != "" && l.Types.Forged(t) == nil || slices.Contains(linked, t)
}

var (
	errorType   = reflect.TypeFor[error]()
	contextType = reflect.TypeFor[engine.RuntimeContext]()
)

// isEmit reports whether a parameter is one through which a function gives records.
func isEmit(t reflect.Type) bool {
	return t.Kind() == reflect.Func && t.NumIn() == 1 && t.NumOut() == 0 && !t.IsVariadic()
}

// isYield reports whether a parameter is an iterator's.
func isYield(t reflect.Type) bool {
	return t.Kind() == reflect.Func && t.NumIn() > 0 && t.NumOut() == 1 && t.Out(0).Kind() == reflect.Bool
}

// valueResults gives a function's results without a trailing error.
func valueResults(signature reflect.Type) (results []reflect.Type, fails bool) {
	results = slices.Collect(signature.Outs())
	if n := len(results); n > 0 && results[n-1] == errorType {
		return results[:n-1], true
	}
	return results, false
}

// operandTypes gives the types of the records that go into and out of a function.
func operandTypes(signature reflect.Type) []reflect.Type {
	list, _ := valueResults(signature)
	for t := range signature.Ins() {
		if isEmit(t) {
			list = append(list, t.In(0))
		} else if t != contextType {
			list = append(list, t)
		}
	}
	return list
}
