package window

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
)

// A Function is one that exists only over a window, with DuckDB's name and meaning.
//
// Some take a whole number: an offset, or a count of buckets. That may be a column,
// or, if it is the last argument, a constant in Params.
type Function struct {
	Name, Usage, Help string
	Aliases           []string
	MinArgs, MaxArgs  int
	UsesFrame         bool
	NeverMissing      bool

	result     *column.Type // nil for that of the first argument; the number is then the second
	needsPeers bool
	aggregate  string // what it is if it has an order of its own
	start      func(s *scan, spec Spec) evaluator
}

var functions = []*Function{
	{
		Name: "row_number", Usage: "row_number()", Help: "The row's number in its partition, from 1.",
		NeverMissing: true, result: column.Int64Type, start: whole(func(p *place) int64 { return p.row - p.partition.From + 1 }),
	},
	{
		Name: "rank", Usage: "rank()", Help: "The number of the first row that ties with this one: 1, 1, 3.",
		NeverMissing: true, result: column.Int64Type, needsPeers: true, start: whole(func(p *place) int64 { return p.peers.From - p.partition.From + 1 }),
	},
	{
		Name: "dense_rank", Aliases: []string{"rank_dense"}, Usage: "dense_rank()", Help: "The rank without gaps: 1, 1, 2.",
		NeverMissing: true, result: column.Int64Type, needsPeers: true, start: whole(func(p *place) int64 { return p.group + 1 }),
	},
	{
		Name: "percent_rank", Usage: "percent_rank()", Help: "The rank on a scale from 0 to 1.",
		NeverMissing: true, result: column.Float64Type, needsPeers: true,
		start: fraction(func(p *place) (int64, int64) { return p.peers.From - p.partition.From, max(p.size()-1, 1) }),
	},
	{
		Name: "cume_dist", Usage: "cume_dist()", Help: "The share of the partition's rows that come before this one or tie with it.",
		NeverMissing: true, result: column.Float64Type, needsPeers: true,
		start: fraction(func(p *place) (int64, int64) { return p.peers.To - p.partition.From, p.size() }),
	},
	{
		Name: "ntile", Usage: "ntile(n)", Help: "The row's bucket, from 1 to n, if the partition is cut into n of nearly equal size.",
		MinArgs: 1, MaxArgs: 1, result: column.Int64Type, start: ntile,
	},
	{
		Name: "lag", Usage: "lag(x, offset, default)", Help: "x so many rows earlier, one unless given. If there is no such row, the default or a missing value.",
		MinArgs: 1, MaxArgs: 3, start: shifted(-1),
	},
	{
		Name: "lead", Usage: "lead(x, offset, default)", Help: "x so many rows later, one unless given. If there is no such row, the default or a missing value.",
		MinArgs: 1, MaxArgs: 3, start: shifted(1),
	},
	{
		Name: "first_value", Usage: "first_value(x)", Help: "x of the frame's first row.",
		MinArgs: 1, MaxArgs: 1, UsesFrame: true, aggregate: "first", start: nth(false),
	},
	{
		Name: "last_value", Usage: "last_value(x)", Help: "x of the frame's last row.",
		MinArgs: 1, MaxArgs: 1, UsesFrame: true, aggregate: "last", start: nth(true),
	},
	{
		Name: "nth_value", Usage: "nth_value(x, n)", Help: "x of the frame's nth row, counting from 1.",
		MinArgs: 2, MaxArgs: 2, UsesFrame: true, start: nth(false),
	},
}

// Lookup returns the function with this name or alias, or nil. For the aggregates, see [aggregate.Lookup].
func Lookup(name string) *Function {
	for _, fn := range functions {
		if fn.Name == name || slices.Contains(fn.Aliases, name) {
			return fn
		}
	}
	return nil
}

// Functions returns all that [Lookup] finds, each once.
func Functions() []*Function { return slices.Clone(functions) }

func (spec Spec) name() string { return cmp.Or(spec.Name, spec.Func) }

// resolved returns the spec as an aggregate if that is how it is computed.
func (spec Spec) resolved() Spec {
	if fn := Lookup(spec.Func); fn != nil && fn.aggregate != "" && len(spec.Order) > 0 {
		spec.Func = fn.aggregate
	}
	spec.SkipMissing = spec.SkipMissing || spec.IgnoreNulls
	return spec
}

func (spec Spec) usesFrame() bool {
	fn := Lookup(spec.Func)
	return fn == nil || fn.UsesFrame
}

func (spec Spec) needsPeers() bool {
	if spec.usesFrame() {
		return spec.Frame.needsPeers()
	}
	return Lookup(spec.Func).needsPeers
}

// MindsTies reports whether the order of rows that tie can change the results of a function.
func MindsTies(name string, frame Frame) bool {
	if fn := Lookup(name); fn != nil {
		return !fn.needsPeers
	}
	return aggregate.Lookup(name).ByOrder || frame.Mode == Rows && !frame.isPartition(nil)
}

// ResultType returns the type of a window function or an aggregate, or says why it does not apply to its columns.
func ResultType(spec Spec, schema column.Schema) (*column.Type, error) {
	spec = spec.resolved()
	fn, args := Lookup(spec.Func), schema.Pick(spec.Args)
	if fn == nil {
		return aggregate.ResultType(spec.Spec, schema)
	}
	number, given := fn.numberAt(), len(args)+len(spec.Params)
	switch {
	case given < fn.MinArgs || given > fn.MaxArgs || len(spec.Params) > 0 && (len(args) != number || given != number+1):
		return nil, fmt.Errorf("%s has the wrong number of arguments: write %s", spec.name(), fn.Usage)
	case spec.Distinct || spec.Filter != nil || len(spec.Order) > 0:
		return nil, fmt.Errorf("%s is not an aggregate, so it takes no distinct, filter or order of its own", spec.name())
	case spec.IgnoreNulls && fn.result != nil:
		return nil, fmt.Errorf("%s reads no values, so it cannot ignore nulls", spec.name())
	case len(args) > number && args[number].Type.Kind != column.Int:
		return nil, fmt.Errorf("column %q is %s, but %s needs a whole number there", args[number].Name, args[number].Type, spec.name())
	case len(spec.Params) > 0 && spec.Params[0] != nil && !reflect.ValueOf(spec.Params[0]).CanInt():
		return nil, fmt.Errorf("%s needs a whole number, not %v", spec.name(), spec.Params[0])
	case len(args) == 3 && !args[2].Type.Equal(args[0].Type):
		return nil, fmt.Errorf("the default of %s is %s, but its values are %s", spec.name(), args[2].Type, args[0].Type)
	case fn.result != nil:
		return fn.result, nil
	}
	return args[0].Type, nil
}

// HasNumberAt reports whether fn, which may be nil, takes its whole number as that argument.
func (fn *Function) HasNumberAt(arg int) bool { return fn != nil && arg == fn.numberAt() }

// numberAt returns which argument is the whole number.
func (fn *Function) numberAt() int {
	if fn.result == nil {
		return 1
	}
	return 0
}

// numbers returns an argument for each row of b. It is 1 if it was not given.
func (spec Spec) numbers(arg int, b *column.Batch) *column.Vector {
	n := int64(1)
	switch {
	case arg < len(spec.Args):
		return b.Cols[spec.Args[arg]]
	case len(spec.Params) == 0:
	case spec.Params[0] == nil:
		return column.Nulls(column.Int64Type, b.Len)
	default:
		n = reflect.ValueOf(spec.Params[0]).Int()
	}
	return column.FromInts(column.Int64Type, slices.Repeat([]int64{n}, b.Len))
}

func (p *place) size() int64 { return p.partition.To - p.partition.From }

func whole(of func(p *place) int64) func(*scan, Spec) evaluator {
	return func(*scan, Spec) evaluator {
		return func(_ *column.Batch, places []place) (*column.Vector, error) {
			values := make([]int64, len(places))
			for i := range places {
				values[i] = of(&places[i])
			}
			return column.FromInts(column.Int64Type, values), nil
		}
	}
}

func fraction(of func(p *place) (part, all int64)) func(*scan, Spec) evaluator {
	return func(*scan, Spec) evaluator {
		return func(_ *column.Batch, places []place) (*column.Vector, error) {
			values := make([]float64, len(places))
			for i := range places {
				part, all := of(&places[i])
				values[i] = float64(part) / float64(all)
			}
			return column.FromFloats(values), nil
		}
	}
}

// ntile gives the first buckets one row more than the others.
func ntile(_ *scan, spec Spec) evaluator {
	return func(b *column.Batch, places []place) (*column.Vector, error) {
		buckets, out := spec.numbers(0, b), column.New(column.Int64Type, b.Len)
		for i, p := range places {
			n := min(buckets.Ints[i], p.size())
			if buckets.IsNull(i) {
				out.AppendNull()
				continue
			}
			if n < 1 {
				return nil, fmt.Errorf("%s needs at least one bucket, not %d", spec.name(), n)
			}
			index, small, larger := p.row-p.partition.From, p.size()/n, p.size()%n
			if index < larger*(small+1) {
				out.AppendInt(1 + index/(small+1))
			} else {
				out.AppendInt(1 + (index-larger)/small)
			}
		}
		return out, nil
	}
}
