package bind

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/task"
)

// A Func is a user's function, with each parameter in its role. Roles are given
// as positions among the operands of a host.Loop, and are -1 where absent.
type Func struct {
	Value    reflect.Value
	Operands []reflect.Type // the parameters, then the result

	Context    int
	Params     []int // what the operator passes
	Broadcasts []int
	Emit       int
	Result     int
	Fails      bool // whether it ends in an error result
}

// ErrShape reports a function whose parameters or results do not suit the operator.
var ErrShape = errors.New("wrong shape")

// Inspect sorts out the parameters of f, whose last ones take so many broadcast sets.
func Inspect(f any, broadcasts int) (*Func, error) {
	v := reflect.ValueOf(f)
	if v.Kind() != reflect.Func || v.Type().IsVariadic() {
		return nil, ErrShape
	}
	if v.IsNil() {
		return nil, errors.New("the function is nil")
	}
	t := v.Type()
	fn := &Func{Value: v, Context: -1, Emit: -1, Result: -1}
	for i := range t.NumIn() {
		in := t.In(i)
		fn.Operands = append(fn.Operands, in)
		switch {
		case i == 0 && isContext(in):
			fn.Context = i
		case fn.Emit < 0 && in.Kind() == reflect.Func && in.NumIn() == 1 && in.NumOut() == 0 && !in.IsVariadic():
			fn.Emit = i
		default:
			fn.Params = append(fn.Params, i)
		}
	}
	own := len(fn.Params) - broadcasts
	if own < 0 {
		return nil, ErrShape
	}
	fn.Params, fn.Broadcasts = fn.Params[:own], fn.Params[own:]
	for _, i := range fn.Broadcasts {
		if t.In(i).Kind() != reflect.Slice {
			return nil, ErrShape
		}
	}
	results := t.NumOut()
	fn.Fails = results > 0 && t.Out(results-1) == reflect.TypeFor[error]()
	if fn.Fails {
		results--
	}
	if results > 1 || results == 1 && fn.Emit >= 0 {
		return nil, ErrShape
	}
	if results == 1 {
		fn.Result, fn.Operands = len(fn.Operands), append(fn.Operands, t.Out(0))
	}
	return fn, nil
}

func isContext(t reflect.Type) bool {
	return t.Kind() == reflect.Interface && t.NumMethod() > 0 && reflect.TypeFor[*task.Context]().Implements(t)
}

// Param returns the type of the operator's argument i.
func (f *Func) Param(i int) reflect.Type { return f.Operands[f.Params[i]] }

// Output returns the type that f returns or emits, or nil.
func (f *Func) Output() reflect.Type {
	switch {
	case f.Emit >= 0:
		return f.Operands[f.Emit].In(0)
	case f.Result >= 0:
		return f.Operands[f.Result]
	}
	return nil
}

// TypeName spells the type of a value that the user passed.
func TypeName(v any) string {
	if v == nil {
		return "nil"
	}
	return column.GoName(reflect.TypeOf(v))
}

// ShapeError says what function was wanted instead of f.
func ShapeError(f any, want string) error {
	return fmt.Errorf("got %s, want %s", TypeName(f), want)
}
