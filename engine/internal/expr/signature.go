package expr

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
)

// A signature is one way to call a function.
type signature struct {
	parameters []parameterType
	required   int
	variadic   bool
	result     string
}

// A parameterType says what an argument may be. The literal NULL and a Blank column may be anything.
type parameterType struct {
	accepts func(e *Expr) bool
	blank   *column.Type                 // what NULL becomes; nil leaves it alone
	cast    func(e *Expr) (*Expr, error) // nil leaves the argument alone
}

var parameterTypes map[string]parameterType

func makeParameterTypes() map[string]parameterType {
	of := func(classes ...class) func(*Expr) bool {
		return func(e *Expr) bool { return slices.Contains(classes, classOf(e.Type)) }
	}
	// A text literal is read as the type wanted, and so is a dynamic value.
	exactly := func(t *column.Type, classes ...class) parameterType {
		return parameterType{
			accepts: func(e *Expr) bool { return of(classes...)(e) || isDynamic(e.Type) || readsAs(e, t) },
			blank:   t,
			cast:    func(e *Expr) (*Expr, error) { return Cast(e, t) },
		}
	}
	text := exactly(column.StringType, textClass)
	text.accepts = func(e *Expr) bool {
		return e.Type.Kind == column.String || classOf(e.Type) == otherClass && (isDynamic(e.Type) || e.Type.Unmarshals())
	}
	integer := exactly(column.Int64Type, integerClass)
	integer.accepts = func(e *Expr) bool {
		return classOf(e.Type) == integerClass || e.isTextLiteral() && typeBeside(e, column.Int64Type) == column.Int64Type && readsAs(e, column.Int64Type)
	}
	isTime := func(e *Expr) bool { return e.Type.Kind == column.Time || readsAs(e, column.TimeType) }
	return map[string]parameterType{
		"any":      {accepts: always},
		"lambda":   {accepts: func(*Expr) bool { return false }}, // see CallWithLambda
		"bool":     exactly(column.BoolType, boolClass),
		"integer":  integer,
		"double":   exactly(column.Float64Type, integerClass, decimalClass, floatClass),
		"decimal":  {accepts: of(decimalClass), blank: column.DecimalOf(1, 0)},
		"number":   {accepts: of(integerClass, decimalClass, floatClass), blank: column.Int64Type},
		"text":     text,
		"bytes":    {accepts: of(bytesClass), blank: column.BytesType},
		"date":     {accepts: func(e *Expr) bool { return e.Type.IsDate() }, blank: column.DateType},
		"time":     {accepts: isTime, blank: column.DateTimeType, cast: asTime},
		"clock":    {accepts: of(clockClass), blank: column.TimeOfDayType},
		"duration": {accepts: of(durationClass), blank: column.DurationType},
		"interval": {
			accepts: func(e *Expr) bool { return isSpan(e.Type) || readsAs(e, column.IntervalType) },
			blank:   column.IntervalType, cast: asSpan,
		},
		"list":   {accepts: of(listClass), blank: column.ListOf(column.Int64Type)},
		"struct": {accepts: of(structClass)},
		"map": {accepts: func(e *Expr) bool {
			return e.Type.Kind == column.Opaque && (isDynamic(e.Type) || e.Type.Go.Kind() == reflect.Map)
		}},
		"json": {accepts: always, blank: column.StringType, cast: asJSON},
	}
}

func readsAs(e *Expr, t *column.Type) bool { return e.isTextLiteral() && converts(e, t) }

func asTime(e *Expr) (*Expr, error) {
	if e.isTextLiteral() {
		return Cast(e, timeTypeOf(e.Value.Str(0)))
	}
	return e, nil
}

// asSpan leaves a duration as it is, since intervalAt reads both.
func asSpan(e *Expr) (*Expr, error) {
	if e.isTextLiteral() {
		return Cast(e, column.IntervalType)
	}
	return e, nil
}

func asJSON(e *Expr) (*Expr, error) {
	if e.Type.Kind == column.String || e.Type.Kind == column.Bytes {
		return e, nil
	}
	return Call("to_json", e)
}

func parseSignature(text string) (s signature) {
	if parameterTypes == nil {
		parameterTypes = makeParameterTypes()
	}
	parameters, result, _ := strings.Cut(text[1:], ") ")
	s.result = result
	if parameters == "" {
		return s
	}
	for parameter := range strings.SplitSeq(parameters, ", ") {
		name, typ, _ := strings.Cut(parameter, " ")
		name, s.variadic = strings.CutSuffix(name, "...")
		if !strings.HasSuffix(name, "?") {
			s.required++
		}
		if parameterTypes[typ].accepts == nil {
			panic("expr: unknown type in the signature " + text)
		}
		s.parameters = append(s.parameters, parameterTypes[typ])
	}
	return s
}

func (s signature) parameter(i int) parameterType { return s.parameters[min(i, len(s.parameters)-1)] }

func (s signature) fits(args []*Expr) bool {
	if len(args) < s.required || len(args) > len(s.parameters) && !s.variadic {
		return false
	}
	for i, a := range args {
		if !a.isBlank() && !s.parameter(i).accepts(a) {
			return false
		}
	}
	return true
}

func (s signature) cast(args []*Expr) (out []*Expr, err error) {
	out = slices.Clone(args)
	for i, a := range args {
		switch p := s.parameter(i); {
		case a.isBlank() && p.blank != nil:
			out[i], err = Cast(a, p.blank)
		case p.cast != nil:
			out[i], err = p.cast(a)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}
