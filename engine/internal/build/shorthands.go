package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/shorthand"
	"github.com/sluice/sluice/engine/internal/syntax"
	"github.com/sluice/sluice/engine/internal/window"
)

// A meaning is what a function of package agg is in SQL.
type meaning struct {
	function   string
	columns    int // that it reads, though Count may go without
	distinct   bool
	windowOnly bool
}

var shorthands = map[string]meaning{
	"Count": {function: "count", columns: 1}, "CountDistinct": {function: "count", columns: 1, distinct: true},
	"Sum": {function: "sum", columns: 1}, "Mean": {function: "avg", columns: 1}, "StdDev": {function: "stddev_samp", columns: 1},
	"Min": {function: "min", columns: 1}, "Max": {function: "max", columns: 1}, "Corr": {function: "corr", columns: 2},
	"Median": {function: "quantile_cont", columns: 1}, "Quantile": {function: "quantile_cont", columns: 1},
	"First": {function: "first", columns: 1}, "Last": {function: "last", columns: 1}, "List": {function: "list", columns: 1},
	"Rank": {function: "rank", windowOnly: true}, "RowNumber": {function: "row_number", windowOnly: true},
	"Share": {function: "sum", columns: 1, windowOnly: true}, "CumSum": {function: "sum", columns: 1, windowOnly: true},
	"Lag": {function: "lag", columns: 1, windowOnly: true}, "Lead": {function: "lead", columns: 1, windowOnly: true},
}

// results binds and names the aggregates of Agg or Window, which come after some columns.
func (g grouped) results(calls []shorthand.Call, scope *Scope, before []expr.Column) ([]Term, error) {
	if len(calls) == 0 {
		return nil, errors.New("give at least one aggregate or column")
	}
	var results []Term
	named := make([]bool, len(calls))
	// An expression may use the columns before it, by the names that they were given.
	scope.LookUp = func(parts []string) (Term, int, error) {
		t, used, err := g.LookUp(parts)
		for i, earlier := range results {
			if named[i] && (err != nil || scope.groups != nil) && strings.EqualFold(earlier.Field.Name, parts[0]) {
				return earlier, 1, nil
			}
		}
		for _, c := range before {
			if (err != nil || scope.groups != nil) && strings.EqualFold(c.Name, parts[0]) {
				return termOf(c), 1, nil
			}
		}
		return t, used, err
	}
	for i, c := range calls {
		var t Term
		var err error
		if c.Func == "" {
			t, named[i], err = textResult(c.Text, scope)
		} else {
			t, named[i], err = g.shorthandResult(c, scope)
		}
		if err != nil {
			return nil, err
		}
		if c.Name != "" {
			t.Field.Name, named[i] = c.Name, true
		}
		results = append(results, t)
	}
	nameResults(results, named, calls, before)
	return results, nil
}

func textResult(text string, scope *Scope) (t Term, named bool, err error) {
	item, err := syntax.ParseItem(text)
	if err != nil {
		return t, false, err
	}
	t, err = scope.Term(item.X, item.Text)
	t.Field.Name = cmp.Or(item.Alias, t.Field.Name)
	return t, item.Alias != "", err
}

// shorthandResult binds a function of package agg. Its result is named after its column, or by an "as" there.
func (g grouped) shorthandResult(c shorthand.Call, scope *Scope) (t Term, named bool, err error) {
	m, known := shorthands[c.Func]
	switch {
	case !known:
		return t, false, errors.New("make aggregates with the functions of package agg")
	case m.windowOnly && scope.window == nil:
		return t, false, fmt.Errorf("agg.%s gives a value for each row: use it in Window", c.Func)
	case len(c.Columns) > m.columns:
		return t, false, fmt.Errorf("agg.%s takes one column", c.Func)
	case c.Func == "Rank" && len(g.order) == 0:
		return t, false, errors.New("agg.Rank needs an order: call SortGroup first")
	}
	args, err := g.terms(c.Columns)
	if err != nil {
		return t, false, err
	}
	call, err := sqlCall(c, m, args, g.Rows)
	if err != nil {
		return t, false, err
	}
	var e *expr.Expr
	if scope.window == nil {
		e, err = scope.groups.Add(call)
	} else {
		e, err = scope.addWindow(windowCall{call, scope.window.keys, scope.window.order})
	}
	if err != nil {
		return t, false, errors.New(strings.Replace(err.Error(), " "+m.function+" needs", " "+c.Func+" needs", 1))
	}
	if c.Func == "Share" {
		if e, err = share(call.Args[0], e); err != nil {
			return t, false, err
		}
	}
	t = scope.termFor(e, c.Func)
	if len(args) == 1 {
		t.Field.Name = args[0].Field.Name
	}
	if len(args) == 1 && slices.Contains([]string{"First", "Last", "Min", "Max", "List", "Lag", "Lead"}, c.Func) {
		t.Field.MergeTag(args[0].Field)
	}
	return t, false, nil
}

func sqlCall(c shorthand.Call, m meaning, args []Term, r *Rows) (call plan.Call, err error) {
	call = plan.Call{Text: c.String(), Func: m.function, Distinct: m.distinct, Frame: wholePartition}
	for _, t := range args {
		call.Args = append(call.Args, expr.Ref(r.keep(t)))
	}
	switch c.Func {
	case "First", "Last", "List":
		call.IgnoreNulls = true
	case "CumSum":
		call.Frame.End.Kind = window.CurrentRow
	case "Lag", "Lead":
		offset, _ := strconv.ParseInt(c.Number, 10, 64)
		call.Params = []any{offset}
	case "Median", "Quantile":
		q, _ := strconv.ParseFloat(cmp.Or(c.Number, "0.5"), 64)
		if !(q >= 0 && q <= 1) {
			return call, fmt.Errorf("%s: the quantile must be from 0 to 1", c)
		}
		call.Params = []any{q}
		if call.Args[0].Type.IsDecimal() { // SQL would cut the result to the column's scale
			call.Args[0], err = asFloat(call.Args[0])
		}
	case "Share":
		if t := call.Args[0].Type; t.IsNumber() || t.Kind == column.Bool || call.Args[0].Untyped {
			call.Args[0], err = asFloat(call.Args[0])
		}
	}
	return call, err
}

// asFloat returns numbers as floats, and durations as their nanoseconds.
func asFloat(e *expr.Expr) (*expr.Expr, error) {
	if e.Type.Go == column.DurationType.Go {
		e = expr.Convert(e, column.Int64Type)
	}
	return expr.Cast(e, column.Float64Type)
}

// share divides a value by its group's total, and is missing if that is 0.
func share(value, total *expr.Expr) (*expr.Expr, error) {
	divisor, err := expr.Call("nullif", total, expr.Int(0))
	if err != nil {
		return nil, err
	}
	return expr.Call("/", value, divisor)
}

// nameResults tells apart the results whose names clash: by their functions, and if need be by their numbers too.
func nameResults(results []Term, named []bool, calls []shorthand.Call, before []expr.Column) {
	countUses := func() map[string]int {
		uses := map[string]int{}
		for _, c := range before {
			uses[c.Name]++
		}
		for _, t := range results {
			uses[t.Field.Name]++
		}
		return uses
	}
	columnNames := make([]string, len(results))
	for i, t := range results {
		columnNames[i] = capitalized(t.Field.Name)
		if pair := calls[i].Columns; len(pair) == 2 {
			columnNames[i] = capitalized(pair[0]) + capitalized(pair[1])
		}
	}
	for _, prefixOf := range []func(shorthand.Call) string{func(c shorthand.Call) string { return c.Func }, numberedPrefix} {
		uses := countUses()
		for i, c := range calls {
			if !named[i] && len(c.Columns) > 0 && uses[results[i].Field.Name] > 1 {
				results[i].Field.Name = prefixOf(c) + columnNames[i]
			}
		}
	}
	taken := namerOf(before)
	for i, t := range results {
		taken[t.Field.Name] = taken[t.Field.Name] || named[i]
	}
	for i := range results {
		if !named[i] {
			results[i].Field.Name = taken.unused(results[i].Field.Name)
		}
	}
}

func capitalized(name string) string {
	initial, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(initial)) + name[size:]
}

// numberedPrefix spells a function with its number, as in P95, P99_9, Lag2 and Lead1.
func numberedPrefix(c shorthand.Call) string {
	if q, err := decimal.Parse(c.Number); err == nil && c.Func == "Quantile" {
		percent := decimal.Reduce(q.Mul(decimal.Of(decimal.Widen(100), 0)))
		return "P" + strings.Replace(percent.String(), ".", "_", 1)
	}
	if later, negative := strings.CutPrefix(c.Number, "-"); negative {
		return map[string]string{"Lag": "Lead", "Lead": "Lag"}[c.Func] + later
	}
	return c.Func + c.Number
}
