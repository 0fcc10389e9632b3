package interp

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/lift"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

// A view is the names that the call now being made can see. Package check has the call list them.
type view struct {
	values map[string]any
	newest int // the ID of the last declaration that was made before the call was written
}

// noteView is check.InView.
func noteView(newest string, names []any) {
	v := &view{values: map[string]any{}}
	v.newest, _ = strconv.Atoi(strings.TrimPrefix(newest, source.Mark))
	for i := 0; i < len(names); i += 2 {
		v.values[names[i].(string)] = names[i+1]
	}
	rt.Note(v)
}

// A namingHost is the engine's host, which also finds the tables and functions that SQL names.
type namingHost struct {
	*lift.Lifter
	session *Session
}

var _ interface {
	host.Keeper
	host.Namer
	host.Session
} = namingHost{}

// Lookup implements host.Namer.
func (h namingHost) Lookup(name string) (any, error) {
	first, member, dotted := strings.Cut(name, ".")
	v, _ := rt.Noted().(*view)
	if v == nil {
		v = &view{}
	}
	_, local := v.values[first]
	if value, mentioned := v.values[name]; mentioned || local {
		return value, nil
	}

	s := h.session
	s.compiling.Lock()
	defer s.compiling.Unlock()
	d := s.scope.Lookup(first)
	switch {
	case d == nil:
		return nil, nil
	case d.Kind == source.Import && dotted:
		if symbol := s.library.Symbols(d.Path)[member]; reflect.ValueOf(symbol).Kind() == reflect.Func {
			return symbol, nil
		}
		return nil, nil
	case d.Generic && d.Kind == source.Func:
		return nil, fmt.Errorf("%s is generic: give an instance a name, as in f := %[1]s[int64]", name)
	case dotted || d.Kind != source.Func && d.Kind != source.Var:
		return nil, nil
	case d.Kind == source.Var && !holdsTableOrFunction(d): // The engine says what it is instead.
		return d.Value.Elem().Interface(), nil
	case d.ID > v.newest:
		return nil, fmt.Errorf("the %s of %s is not in view here: SQL sees what was declared before the code that passes it, in a direct call; run that code's cell again, or register the value under another name", name, d.Place)
	case d.Kind == source.Var:
		return d.Value.Elem().Interface(), nil
	}
	for _, slot := range d.Slots {
		return slot.(*rt.Func).Value().Interface(), nil
	}
	return nil, nil
}

// Names implements host.Namer.
func (h namingHost) Names() (tables, functions []string) {
	h.session.compiling.Lock()
	defer h.session.compiling.Unlock()
	for _, d := range h.session.scope.Decls() {
		switch {
		case d.Kind == source.Var && d.Value.Type().Elem() == dataSetType:
			tables = append(tables, d.Name)
		case d.Kind == source.Func || d.Kind == source.Var && d.Value.Elem().Kind() == reflect.Func:
			functions = append(functions, d.Name)
		}
	}
	return tables, functions
}

// Members implements host.Namer.
func (h namingHost) Members(goPackage string) (functions []string) {
	s := h.session
	s.compiling.Lock()
	defer s.compiling.Unlock()
	d := s.scope.Lookup(goPackage)
	if d == nil || d.Kind != source.Import {
		return nil
	}
	for name, symbol := range s.library.Symbols(d.Path) {
		if reflect.ValueOf(symbol).Kind() == reflect.Func {
			functions = append(functions, name)
		}
	}
	return functions
}

func holdsTableOrFunction(d *source.Decl) bool {
	value := d.Value.Elem()
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	return value.Kind() == reflect.Func || value.IsValid() && value.Type() == dataSetType
}
