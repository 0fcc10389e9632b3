// Package check type-checks a cell against what the session has declared.
//
// Each cell becomes a fresh package, a [Unit]: a prelude of the earlier
// declarations that it reaches, its own declarations, and a function that holds
// its statements. Its top-level variables become variables of the package.
//
//  1. cell.go lists what the cell declares.
//  2. assemble.go writes the package's source.
//  3. rewrite.go reads the result of checking it, and edits what a session reads
//     otherwise than Go does: names with several meanings, left-out errors (single.go),
//     _ as a value, types declared again, the final expression, Go's names in SQL (view.go).
//     Steps 2 and 3 repeat until nothing changes.
//  4. commit.go turns the cell's declarations into source.Text for later cells,
//     with the help of text.go.
//
// steps.go says what each part of a checked cell reads and writes.
//
// Until [Unit.Commit], the [Scope] is as it was.
package check

import (
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/source"
)

// A Scope holds the names of a session.
type Scope struct {
	library    *library.Library
	names      map[string]*source.Decl
	implicit   map[string]*source.Decl // packages used without an import
	dotImports []string
}

// NewScope returns an empty scope in which the library's packages need no import.
func NewScope(lib *library.Library) *Scope {
	return &Scope{library: lib, names: map[string]*source.Decl{}, implicit: map[string]*source.Decl{}}
}

// Lookup gives what name means now, or nil.
func (s *Scope) Lookup(name string) *source.Decl {
	if d := s.names[name]; d != nil {
		return d
	}
	if path, known := s.library.Names()[name]; known && s.implicit[name] == nil && types.Universe.Lookup(name) == nil {
		s.implicit[name] = &source.Decl{Kind: source.Import, Name: name, Path: path}
	}
	return s.implicit[name]
}

// Decls gives the declarations that have a name now, in order of name.
func (s *Scope) Decls() []*source.Decl {
	return slices.SortedFunc(maps.Values(s.names), func(a, b *source.Decl) int { return strings.Compare(a.Name, b.Name) })
}

// Variables gives the addresses of the variables that have a name, or that some code with a name uses.
func (s *Scope) Variables() []reflect.Value {
	var variables []reflect.Value
	s.eachReachable(func(d *source.Decl) {
		if d.Kind == source.Var {
			variables = append(variables, d.Value)
		}
	})
	return variables
}

func (s *Scope) eachReachable(visit func(*source.Decl)) {
	seen := make(map[*source.Decl]bool, len(s.names))
	var walk func(list ...*source.Decl)
	walk = func(list ...*source.Decl) {
		for _, d := range list {
			if !seen[d] {
				seen[d] = true
				visit(d)
				walk(d.Uses...)
				walk(d.Methods...)
			}
		}
	}
	for _, d := range s.names {
		walk(d)
	}
}

// Bind makes d the meaning of its name.
func (s *Scope) Bind(d *source.Decl) { s.names[d.Name] = d }

// lastID is shared by all scopes, since their types share one typemap.Map.
var lastID atomic.Int64

// NewDecl returns a declaration with an identity of its own.
func (s *Scope) NewDecl(kind source.Kind, name string, place source.Place) *source.Decl {
	id := int(lastID.Add(1))
	return &source.Decl{ID: id, Link: id, Kind: kind, Name: name, Place: place}
}
