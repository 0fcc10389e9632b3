package build

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/plan"
)

func checkCount(n int64) error {
	if n < 0 {
		return fmt.Errorf("the number of rows is %d, and must not be negative", n)
	}
	return nil
}

// only finishes with one operator that passes the records on.
func (s *Step) only(in *plan.Node, op plan.Op, err error) (*plan.Node, error) {
	if err != nil {
		return nil, err
	}
	r := s.Start(in)
	r.Main(op)
	return r.Finish()
}

// First keeps the first n rows.
func (s *Step) First(in *plan.Node, n int64) (*plan.Node, error) {
	return s.only(in, plan.Limit{N: n}, checkCount(n))
}

// Tail keeps the last n rows.
func (s *Step) Tail(in *plan.Node, n int64) (*plan.Node, error) {
	r, position := s.Start(in), newColumn(column.PositionField)
	r.Then(plan.Number{Column: position, Gaps: true})
	r.Then(plan.Sort{Keys: []plan.Order{{Expr: expr.Ref(position), Desc: true}}})
	r.Main(plan.Limit{N: n})
	r.Then(plan.Sort{Keys: []plan.Order{{Expr: expr.Ref(position)}}})
	r.err = checkCount(n)
	return r.Finish()
}

// Sample keeps each row with a probability.
func (s *Step) Sample(in *plan.Node, op plan.Sample) (*plan.Node, error) {
	const mostCopies = 100
	if !(op.Fraction >= 0 && (op.Fraction <= 1 || op.Replace && op.Fraction <= mostCopies)) {
		return nil, fmt.Errorf("the fraction is %v, and must be from 0 to 1, or to %d with replacement", op.Fraction, mostCopies)
	}
	return s.only(in, op, nil)
}

// SampleWithSize draws so many rows.
func (s *Step) SampleWithSize(in *plan.Node, op plan.SampleWithSize) (*plan.Node, error) {
	return s.only(in, op, checkCount(op.N))
}

// ZipWithIndex numbers the rows from 0, in a new first column. Without a name, that is Index.
func (s *Step) ZipWithIndex(in *plan.Node, name string) (*plan.Node, error) {
	r := s.Start(in)
	index := newColumn(column.Field{Name: cmp.Or(name, namerOf(r.Columns).unused("Index")), Type: column.Int64Type})
	r.Main(plan.Number{Column: index})
	return r.finishWith(append([]expr.Column{index}, r.Columns...))
}

// OrderBy sorts the rows, or with within those of each partition.
func (s *Step) OrderBy(in *plan.Node, texts []string, within bool) (*plan.Node, error) {
	if len(texts) == 0 {
		return nil, errors.New("name at least one column")
	}
	r := s.Start(in)
	orders, err := r.orders(texts)
	if err != nil {
		return nil, err
	}
	r.Main(plan.Sort{Keys: orders, Within: within})
	return r.Finish()
}

// Distinct keeps the earliest row of each key, or of each whole row if there are no keys.
func (s *Step) Distinct(in *plan.Node, texts []string) (*plan.Node, error) {
	r := s.Start(in)
	if len(texts) == 0 {
		op, err := r.DistinctRows()
		return s.only(in, op, err)
	}
	keys, err := r.keys(texts)
	if err != nil {
		return nil, err
	}
	r.Main(plan.Distinct{Keys: r.Refs(exprsOf(keys))})
	return r.Finish()
}

// DistinctRows returns the operator that keeps one of each whole row.
func (r *Rows) DistinctRows() (plan.Distinct, error) {
	op := plan.Distinct{Keys: plan.Refs(r.Columns), Alike: true}
	for _, c := range r.Columns {
		if err := checkKeys([]Term{termOf(c)}); err != nil {
			return op, err
		}
		op.Alike = op.Alike && key.Identical(c.Type)
	}
	return op, nil
}

// Cache keeps the rows from the first job that succeeds.
func (s *Step) Cache(in *plan.Node, owner *plan.StoreOwner) (*plan.Node, error) {
	if in.Loop != 0 {
		return nil, errors.New("rows inside a loop's step change with each step, and cannot be kept")
	}
	r, op := s.Start(in), plan.Cache{Owner: owner}
	for _, c := range in.Columns {
		op.Defs = append(op.Defs, plan.Def{Column: newColumn(c.Field), Expr: expr.Ref(c)})
	}
	r.Main(op)
	r.Show(plan.ColumnsOf(op.Defs), r.Record)
	return r.Finish()
}

// Write returns the root of a plan, which gives the rows to a sink.
func (s *Step) Write(in *plan.Node, op plan.Write) (*plan.Node, error) {
	if in.Loop != 0 {
		return nil, errors.New("a DataSet inside a loop's step has no rows of its own: use the result of the loop")
	}
	return plan.NewWrite(op, in), nil
}

// Partition deals rows to partitions by keys, or evenly.
func (s *Step) Partition(in *plan.Node, route plan.Route, keys []any) (*plan.Node, error) {
	r, op := s.Start(in), plan.Exchange{Route: route}
	texts, notTexts := keyTexts(keys)
	var err error
	switch {
	case route == plan.Evenly:
	case route == plan.ByRange && notTexts == nil:
		op.Keys, err = r.orders(texts)
	default:
		var terms []Term
		terms, err = r.keysOf(s.Call, keys)
		op.Keys = plan.Ascending(r.Refs(exprsOf(terms)))
	}
	if err != nil {
		return nil, err
	}
	r.Main(op)
	return r.Finish()
}

// PartitionCustom puts each row in the partition that a function gives for its key, or for its record if it has none.
func (s *Step) PartitionCustom(in *plan.Node, f any, keys []any) (*plan.Node, error) {
	r, integer := s.Start(in), reflect.TypeFor[int]()
	c, err := s.inspect(Function{Func: f}, shape{want: "func(key K, partitions int) int", params: 2, suits: func(f *bind.Func) bool {
		return f.Param(1) == integer && f.Result >= 0 && f.Output() == integer
	}})
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		err = c.takeRecords(r, c.Func.Param(0))
	} else if terms, failed := r.keysOf(s.Call, keys); failed != nil || len(terms) > 1 {
		err = cmp.Or(failed, errors.New("it takes one key"))
	} else {
		err = c.takeColumn(terms[0].Field, terms[0].Expr)
	}
	if err != nil {
		return nil, err
	}
	count := newColumn(column.Field{Name: "partitions", Type: column.Int64Type})
	if err := c.takeColumn(count.Field, expr.Ref(count)); err != nil {
		return nil, err
	}
	r.Main(plan.Exchange{Route: plan.ByColumn, Keys: []plan.Order{{Expr: c.expr(plan.Literal)}}, Count: count})
	return r.Finish()
}

// lineUp returns the column of r for each of want. r must have no others.
func (r *Rows) lineUp(want column.Schema) ([]Term, error) {
	have := r.Schema()
	at := want.Pair(have)
	if len(want) == 1 && len(have) == 1 && (want[0].Name == bind.ValueColumn || have[0].Name == bind.ValueColumn) {
		at[0] = 0
	}
	if len(want) != len(have) || slices.Contains(at, -1) {
		return nil, fmt.Errorf("the columns %s do not match %s: use Select and Rename to make them alike", names.List(have.Names()), names.List(want.Names()))
	}
	terms := make([]Term, len(want))
	for c := range terms {
		terms[c] = termOf(r.Columns[at[c]])
	}
	return terms, nil
}

// commonField returns the column that can hold the values of all the terms, named as the first.
func commonField(terms []Term) (column.Field, error) {
	common := terms[0]
	for _, t := range terms[1:] {
		t = t.adapted(common.Field.Type)
		common = common.adapted(t.Field.Type)
		f, promoted := &common.Field, column.Promote(common.Field.Type, t.Field.Type)
		if promoted == nil {
			return *f, fmt.Errorf("column %q is %s in one input and %s in another: give them one type with As", f.Name, f.Type, t.Field.Type)
		}
		f.Blank, f.Nullable, f.Doubt = f.Blank && t.Field.Blank, f.Nullable || t.Field.Nullable, cmp.Or(f.Doubt, t.Field.Doubt)
		f.MergeTag(t.Field)
		if promoted != f.Type {
			f.Type, f.Go = promoted, nil
		}
	}
	return common.Field, nil
}

// align matches the columns of several sets by name, and gives each set's Columns the types that they have in common.
func align(sets []*Rows) error {
	first := sets[0].Schema()
	terms := make([][]Term, len(first)) // by column, and then by set
	for _, set := range sets {
		lined, err := set.lineUp(first)
		if err != nil {
			return err
		}
		for c, t := range lined {
			terms[c] = append(terms[c], t)
		}
	}
	columns := make([][]expr.Column, len(sets))
	for _, alike := range terms {
		f, err := commonField(alike)
		if err != nil {
			return err
		}
		for i, t := range alike {
			columns[i] = append(columns[i], sets[i].Define(f, t.converted(f.Type).Expr))
		}
	}
	for i, set := range sets {
		set.Show(columns[i], set.Record)
	}
	return nil
}

// Unite follows the rows with those of others, whose Columns have the same types in the same places.
func (r *Rows) Unite(add func(plan.Op, ...*Rows) *plan.Node, others ...*Rows) {
	op, record := plan.Union{From: [][]*expr.Expr{plan.Refs(r.Columns)}}, r.Record
	for _, c := range r.Columns {
		op.Columns = append(op.Columns, newColumn(c.Field))
	}
	for _, other := range others {
		op.From = append(op.From, plan.Refs(other.Columns))
		if other.Record != record {
			record = nil
		}
	}
	add(op, others...)
	r.Show(op.Columns, record)
}

// Union gives the rows of each input in turn.
func (s *Step) Union(inputs []*plan.Node) (*plan.Node, error) {
	sets := []*Rows{s.Start(inputs[0])}
	for _, in := range inputs[1:] {
		sets = append(sets, s.StartApart(in))
	}
	if err := align(sets); err != nil {
		return nil, err
	}
	sets[0].Unite(sets[0].Main, sets[1:]...)
	return sets[0].Finish()
}

// SetDifference keeps one of each row of left that right lacks, or with the kind Semi that it has too.
func (s *Step) SetDifference(left, right *plan.Node, kind plan.JoinKind) (*plan.Node, error) {
	l, r := s.Start(left), s.StartApart(right)
	if err := align([]*Rows{l, r}); err != nil {
		return nil, err
	}
	distinct, err := l.DistinctRows()
	if err != nil {
		return nil, err
	}
	same, err := SameValues(plan.Refs(l.Columns), plan.Refs(r.Columns))
	if err != nil {
		return nil, err
	}
	l.Main(plan.Join{Kind: kind, Conditions: same}, r)
	l.Then(distinct)
	if l.Record != r.Record {
		l.Record = nil
	}
	return l.Finish()
}

// SameValues returns the conditions that two lists of values are equal, where missing ones equal each other.
func SameValues(left, right []*expr.Expr) (conditions []*expr.Expr, _ error) {
	for i := range left {
		same, err := expr.Call("is not distinct from", left[i], right[i])
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, same)
	}
	return conditions, nil
}
