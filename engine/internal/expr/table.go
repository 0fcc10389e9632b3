package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/names"
)

// A function is an entry of the table.
type function struct {
	// names has the usual name and then any others, with commas between.
	names string

	// takes lists the signatures, with " | " between, and the first that fits is used. In
	// "(s text, from integer, length? integer) text", "?" marks what may be left out, and "..."
	// after the last name allows for more of it. The words for types are those of [parameterTypes] and [resultTypes].
	takes string

	// help is empty for functions that users do not call by name.
	help string

	// build, if set, makes the expression from arguments that have been cast as the signature says.
	// It may check them further, work out the type, or give a call of another function.
	build func(args []*Expr) (*Expr, error)

	// kernel makes one worker's kernel for a call, whose constant arguments have been folded.
	// It is nil for functions that build replaces, and for those that control.go evaluates.
	kernel func(e *Expr) kernel

	// fails reports whether the call itself can fail, whatever its arguments do. Nil means never.
	fails func(e *Expr) bool

	nulls    nullRule
	volatile bool // the value is not determined by the arguments, or the call must not be dropped
	// passesText says that a text comes out as it went in, but for its ends and its letter case, and so is as ambiguous as it was.
	passesText bool

	name, group string
	signatures  []signature
}

// A nullRule says how a function treats missing values.
type nullRule uint8

const (
	strict     nullRule = iota // the result is missing just where an argument is
	makesNulls                 // it is missing there, and perhaps elsewhere
	seesNulls                  // the kernel decides
	neverNull                  // the kernel sees missing values, and gives none
)

func (f *function) isStrict() bool { return f.nulls == strict || f.nulls == makesNulls }

func always(*Expr) bool { return true }

var table = map[string]*function{}

// define adds a group of functions to the table.
func define(group string, functions ...function) {
	for _, f := range functions {
		spellings := strings.Split(f.names, ", ")
		f.name, f.group = spellings[0], group
		if f.takes != "" {
			for text := range strings.SplitSeq(f.takes, " | ") {
				f.signatures = append(f.signatures, parseSignature(text))
			}
		}
		for _, name := range spellings {
			if table[name] != nil {
				panic("expr: two functions are named " + name)
			}
			table[name] = &f
		}
	}
}

// HasFunction reports whether [Call] knows the name.
func HasFunction(name string) bool {
	f := table[strings.ToLower(name)]
	return f != nil && f.signatures != nil
}

// Call returns a call of a function or an operator, with its arguments cast to the types that it takes.
func Call(name string, args ...*Expr) (*Expr, error) {
	e, err := resolveCall(name, args)
	if err != nil || e.Type.Kind != column.String || !table[strings.ToLower(name)].passesText {
		return e, err
	}
	return withDoubtOf(e, args), nil
}

// withDoubtOf makes e ambiguous if any of its arguments is.
func withDoubtOf(e *Expr, args []*Expr) *Expr {
	for _, a := range args {
		if a.Doubt != "" {
			out := *e
			out.Doubt = a.Doubt
			return &out
		}
	}
	return e
}

func resolveCall(name string, args []*Expr) (*Expr, error) {
	if !HasFunction(name) {
		return nil, UnknownFunction(name)
	}
	f := table[strings.ToLower(name)]
	for _, s := range f.signatures {
		if !s.fits(args) {
			continue
		}
		cast, err := s.cast(args)
		switch {
		case err != nil:
			return nil, err
		case f.build != nil:
			return f.build(cast)
		case s.result == "same":
			return apply(f.name, cast[0].Type, cast...), nil
		}
		return apply(f.name, resultTypes[s.result], cast...), nil
	}
	return nil, wrongArguments(name, args)
}

// UnknownFunction returns the error for a name that is no function. It suggests the nearest, also among others.
func UnknownFunction(name string, others ...string) error {
	known := slices.Clone(others)
	for _, spelling := range slices.Sorted(maps.Keys(table)) {
		if table[spelling].help != "" {
			known = append(known, spelling)
		}
	}
	if nearest := names.Nearest(name, known); nearest != "" {
		return fmt.Errorf("there is no function %s: did you mean %s?", name, nearest)
	}
	return fmt.Errorf("there is no function %s", name)
}

func wrongArguments(name string, args []*Expr) error {
	var given []string
	for _, a := range args {
		if a.Doubt != "" {
			return CheckOrder(a)
		}
		given = append(given, describe(a))
	}
	f := table[strings.ToLower(name)]
	if _, isOperator := precedence[f.name]; isOperator {
		return fmt.Errorf("the operator %s does not take %s%s", name, strings.Join(given, " and "), operatorHint(f.name, args))
	}
	return fmt.Errorf("%s does not take (%s): it is %s", name, strings.Join(given, ", "), strings.Join(f.usage(), " or "))
}

func operatorHint(op string, args []*Expr) string {
	has := func(c class) bool {
		return slices.ContainsFunc(args, func(a *Expr) bool { return classOf(a.Type) == c && !a.isBlank() })
	}
	switch {
	case has(boolClass) && (op == "&" || op == "|"):
		return `: between conditions, write "and" or "or"`
	case op == "+" && has(textClass) && !has(integerClass) && !has(floatClass):
		return ": || joins text"
	case (op == "+" || op == "-") && (has(timeClass) || has(durationClass)) && !has(textClass):
		return ": give a number its unit, as in interval 5 minute"
	}
	return ": a cast, such as x::double or x::varchar, changes a type"
}

func (f *function) usage() (lines []string) {
	for text := range strings.SplitSeq(f.takes, " | ") {
		lines = append(lines, f.name+text)
	}
	return lines
}

// A Function describes a scalar function to users.
type Function struct {
	Name    string
	Aliases []string
	Group   string   // such as "Text"
	Usage   []string // a line for each signature, such as "lower(s text) text"
	Help    string
}

// Functions lists the functions that can be called by name, in order of group and name.
func Functions() (list []Function) {
	for name, f := range table {
		if name == f.name && f.help != "" {
			list = append(list, Function{name, strings.Split(f.names, ", ")[1:], f.group, f.usage(), f.help})
		}
	}
	slices.SortFunc(list, func(a, b Function) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name)) })
	return list
}

// resultTypes has the words for results. "same" is the type of the first argument. Any other word needs a build.
var resultTypes = map[string]*column.Type{
	"bool": column.BoolType, "integer": column.Int64Type, "double": column.Float64Type,
	"text": column.StringType, "json": column.StringType, "bytes": column.BytesType, "text[]": column.ListOf(column.StringType),
	"date": column.DateType, "datetime": column.DateTimeType, "instant": column.TimeType, "clock": column.TimeOfDayType,
	"interval": column.IntervalType, "duration": column.DurationType,
}

func firstName(names string) string {
	name, _, _ := strings.Cut(names, ", ")
	return name
}
