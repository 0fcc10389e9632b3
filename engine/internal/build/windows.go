package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
	"github.com/sluice/sluice/engine/internal/window"
)

// A windowCall is a window function whose parts are still expressions.
type windowCall struct {
	plan.Call
	keys  []*expr.Expr
	order []plan.Order
}

// A windowDefault is the groups of a call of Window.
type windowDefault struct {
	keys  []*expr.Expr
	order []plan.Order
}

var (
	wholePartition = window.Frame{Start: window.Bound{Kind: window.UnboundedPreceding}, End: window.Bound{Kind: window.UnboundedFollowing}}
	upToPeers      = window.Frame{Mode: window.Range, Start: window.Bound{Kind: window.UnboundedPreceding}, End: window.Bound{Kind: window.CurrentRow}}
)

// windowCall binds a call that has a window, or takes that of its grouping.
func (s *Scope) windowCall(tree *syntax.Call) (*expr.Expr, error) {
	name := FunctionName(tree)
	switch {
	case s.NoWindow != "":
		return nil, fmt.Errorf("a window function cannot stand in %s: compute it as a column first", s.NoWindow)
	case window.Lookup(name) == nil && !IsAggregate(tree):
		return nil, fmt.Errorf("%s is no window function or aggregate, so it takes no window", name)
	}
	inner := *s
	inner.NoWindow = "another window function"
	c, err := inner.call(tree)
	if err != nil {
		return nil, err
	}
	w := windowCall{Call: c}
	w.Frame = wholePartition
	if s.window != nil {
		w.keys, w.order = s.window.keys, s.window.order
	}
	if tree.Over != nil {
		if err := inner.over(&w, tree.Over); err != nil {
			return nil, err
		}
	}
	if fn := window.Lookup(name); fn != nil {
		w.Func = fn.Name
	}
	if w.Func == "last_value" && tree.Over == nil && len(w.order) > 0 {
		// In SQL an order ends the frame at the row, and in Window it does not. Either guess would give wrong values.
		return nil, errors.New(`last_value needs a frame after SortGroup: add "over (rows unbounded preceding)" to carry a value forward, or call last for the group's last`)
	}
	if (w.Func == "lag" || w.Func == "lead") && len(w.Args) == 3 {
		unified, err := expr.Unify(w.Args[0], w.Args[2])
		if err != nil {
			return nil, err
		}
		w.Args[0], w.Args[2] = unified[0], unified[1]
	}
	return derive(w.Call, func(c plan.Call) (*expr.Expr, error) { return s.addWindow(windowCall{c, w.keys, w.order}) })
}

// addWindow returns the result of a window function, which is checked now and computed later.
func (s *Scope) addWindow(w windowCall) (*expr.Expr, error) {
	fn := window.Lookup(w.Func)
	for i, arg := range w.Args {
		if fn.HasNumberAt(i) && arg.Untyped && arg.IsNullConstant() {
			w.Args[i] = expr.Null(column.Int64Type)
		}
	}
	trial := &Rows{Step: s.rows.Step}
	checked, err := typed(w.Call, trial, func(l *plan.Layout, c plan.Call) (*column.Type, error) {
		return window.ResultType(l.AddWindow(c), l.Schema)
	})
	if err != nil {
		return nil, err
	}
	for i, arg := range checked.Args {
		if !arg.Type.Equal(w.Args[i].Type) { // it was blank
			w.Args[i] = expr.Null(arg.Type)
		}
	}
	if last := len(w.Args) - 1; fn.HasNumberAt(last) && w.Args[last].Kind == expr.Constant {
		w.Args, w.Params = w.Args[:last], []any{plainValue(w.Args[last].Value, 0)} // so it is not sorted along with the rows
	}
	w.Column = checked.Column
	*s.windows = append(*s.windows, w)
	return expr.Ref(w.Column), nil
}

// over binds what follows "over".
func (s *Scope) over(w *windowCall, tree *syntax.Window) error {
	if tree.Base != "" {
		return syntax.Errorf(tree, "there is no window named %s", tree.Base)
	}
	keys, err := s.exprs(tree.PartitionBy)
	if err != nil {
		return err
	}
	for _, k := range keys {
		if err := checkKeys([]Term{s.termFor(k, k.String())}); err != nil {
			return err
		}
	}
	w.keys = slices.Concat(w.keys, keys)
	if tree.OrderBy != nil {
		w.Frame = upToPeers
		if w.order, err = s.Orders(tree.OrderBy); err != nil {
			return err
		}
	}
	if tree.Frame == nil {
		return nil
	}
	return syntax.Locate(tree.Frame, s.frame(w, tree.Frame))
}

var (
	frameModes = map[string]window.Mode{"rows": window.Rows, "range": window.Range, "groups": window.Groups}
	exclusions = map[string]window.Exclusion{"current row": window.ExcludeCurrentRow, "group": window.ExcludeGroup, "ties": window.ExcludeTies}
	boundKinds = map[syntax.BoundKind]window.BoundKind{
		syntax.UnboundedPreceding: window.UnboundedPreceding, syntax.Preceding: window.Preceding, syntax.CurrentRow: window.CurrentRow,
		syntax.Following: window.Following, syntax.UnboundedFollowing: window.UnboundedFollowing,
	}
)

func (s *Scope) frame(w *windowCall, tree *syntax.Frame) error {
	w.Frame = window.Frame{Mode: frameModes[tree.Unit], Exclude: exclusions[tree.Exclude]}
	bounds := [2]*window.Bound{&w.Frame.Start, &w.Frame.End}
	for i, written := range [2]syntax.Bound{tree.Start, tree.End} {
		bounds[i].Kind = boundKinds[written.Kind]
		if written.Offset == nil {
			continue
		}
		offset, err := resolve.Expr(written.Offset, s)
		switch {
		case err != nil:
		case w.Frame.Mode == window.Range:
			w.Edges[i], err = rangeEdge(w.order, offset, written.Kind == syntax.Following)
		default:
			bounds[i].Offset, err = WholeNumber(offset)
		}
		if err != nil {
			return syntax.Locate(written.Offset, err)
		}
	}
	return unifyEdges(w)
}

// WholeNumber returns the value of a constant that counts rows.
func WholeNumber(e *expr.Expr) (int64, error) {
	count, err := expr.Cast(e, column.Int64Type)
	if err != nil {
		return 0, err
	}
	count = expr.Simplify(count)
	if count.Kind != expr.Constant || count.IsNullConstant() || count.Value.Ints[0] < 0 {
		return 0, fmt.Errorf("%s must be a constant whole number, and not negative", e)
	}
	return count.Value.Ints[0], nil
}

// rangeEdge returns the order's key, moved by an offset towards the later rows or the earlier.
func rangeEdge(order []plan.Order, offset *expr.Expr, later bool) (*expr.Expr, error) {
	if len(order) != 1 {
		return nil, errors.New("a range with an offset needs an order by exactly one key")
	}
	if offset = expr.Simplify(offset); offset.Kind != expr.Constant || offset.IsNullConstant() || strings.Contains(offset.String(), "-") && !strings.Contains(offset.String(), "e-") {
		return nil, fmt.Errorf("the offset %s must be a constant, and not negative", offset)
	}
	if later != order[0].Desc {
		return expr.Call("+", order[0].Expr, offset)
	}
	return expr.Call("-", order[0].Expr, offset)
}

// unifyEdges gives a range's key and its edges one type, as when hours are added to a date.
func unifyEdges(w *windowCall) error {
	if w.Edges == [2]*expr.Expr{} {
		return nil
	}
	sortKey := w.order[0].Expr
	unified, err := expr.Unify(sortKey, cmp.Or(w.Edges[0], sortKey), cmp.Or(w.Edges[1], sortKey))
	if err != nil {
		return err
	}
	w.order = slices.Clone(w.order)
	w.order[0].Expr = unified[0]
	for i, edge := range w.Edges {
		if edge != nil {
			w.Edges[i] = unified[1+i]
		}
	}
	return nil
}

// ComputeWindows adds the window functions that have been bound to the rows, with one operator for each window.
// In the scope of groups, those must have been computed.
func (s *Scope) ComputeWindows(rows *Rows) error {
	_, err := s.computeWindows(rows)
	return err
}

func (s *Scope) computeWindows(rows *Rows) (last *plan.Node, err error) {
	refs := plan.Rewriter{Expr: func(e *expr.Expr) *expr.Expr {
		if s.groups != nil && err == nil {
			e, err = s.groups.Result(e)
		}
		return rows.Ref(e)
	}}
	var ops []plan.Window
	for _, w := range *s.windows {
		op := plan.Window{Keys: w.keys, Order: w.order, Calls: []plan.Call{w.Call}}.Rewrite(refs).(plan.Window)
		if err != nil {
			return nil, err
		}
		same := slices.IndexFunc(ops, func(other plan.Window) bool {
			return sameCall(plan.Call{Args: op.Keys, Order: op.Order}, plan.Call{Args: other.Keys, Order: other.Order})
		})
		if same >= 0 {
			ops[same].Calls = append(ops[same].Calls, op.Calls...)
		} else {
			ops = append(ops, op)
		}
	}
	for _, op := range ops {
		last = rows.Then(op)
	}
	*s.windows = nil
	return last, nil
}
