package syntax

import (
	"slices"
	"strings"
)

// Walk calls visit for n and then, if that returns true, walks each node in n, subqueries included.
func Walk(n Node, visit func(Node) bool) {
	if n == nil || !visit(n) {
		return
	}
	w := walker(visit)
	switch n := n.(type) {
	case *Star:
		walkAll(w, n.Replace)
		walkAll(w, n.Rename)
	case *Columns:
		w.walk(n.Star, n.Choice)
	case *Unary:
		w.walk(n.X)
	case *Binary:
		w.walk(n.X, n.Y)
	case *Logical:
		walkAll(w, n.Args)
	case *Like:
		w.walk(n.X, n.Pattern, n.Escape)
	case *Between:
		w.walk(n.X, n.Low, n.High)
	case *In:
		w.walk(n.X, n.List)
		walkAll(w, n.Items)
	case *Quantified:
		w.walk(n.X, n.Query)
	case *Subquery:
		w.walk(n.Query)
	case *Exists:
		w.walk(n.Query)
	case *Case:
		w.walk(n.Operand)
		for i := range n.Whens {
			w.walk(n.Whens[i], n.Thens[i])
		}
		w.walk(n.Else)
	case *Cast:
		w.walk(n.X)
	case *Interval:
		w.walk(n.X)
	case *Call:
		walkAll(w, n.Args)
		walkAll(w, n.OrderBy)
		w.walk(n.Filter)
		if n.Over != nil {
			w.walk(n.Over)
		}
	case *Lambda:
		w.walk(n.Body)
	case *NamedArg:
		w.walk(n.X)
	case *List:
		walkAll(w, n.Items)
	case *Struct:
		walkAll(w, n.Fields)
	case *Row:
		walkAll(w, n.Items)
	case *Field:
		w.walk(n.X)
	case *Index:
		w.walk(n.X, n.Index)
	case *Slice:
		w.walk(n.X, n.From, n.To)
	case *Grouping:
		walkAll(w, n.Items)
	case *Item:
		w.walk(n.X)
	case *Order:
		w.walk(n.X)
	case *Window:
		walkAll(w, n.PartitionBy)
		walkAll(w, n.OrderBy)
		if n.Frame != nil {
			w.walk(n.Frame.Start.Offset, n.Frame.End.Offset)
		}
	default:
		w.walkQueryPart(n)
	}
}

func (w walker) walkQueryPart(n Node) {
	switch n := n.(type) {
	case *Query:
		walkAll(w, n.With)
		w.walk(n.Body)
		walkAll(w, n.OrderBy)
		w.walk(n.Limit, n.Offset)
	case *CTE:
		w.walk(n.Query)
	case *Select:
		walkAll(w, n.DistinctOn)
		walkAll(w, n.Items)
		walkAll(w, n.From)
		w.walk(n.Where)
		walkAll(w, n.GroupBy)
		w.walk(n.Having)
		walkAll(w, n.Windows)
		w.walk(n.Qualify)
	case *SetOp:
		w.walk(n.Left, n.Right)
	case *Values:
		for _, row := range n.Rows {
			walkAll(w, row)
		}
	case *NamedWindow:
		w.walk(n.Window)
	case *TableCall:
		w.walk(n.Call)
	case *TableQuery:
		w.walk(n.Query)
	case *Join:
		w.walk(n.Left, n.Right, n.On)
	case *Pivot:
		w.walk(n.From)
		walkAll(w, n.On)
		walkAll(w, n.Using)
		walkAll(w, n.GroupBy)
	case *PivotKey:
		w.walk(n.X)
		walkAll(w, n.Values)
	case *Unpivot:
		w.walk(n.From)
		walkAll(w, n.Columns)
	}
}

type walker func(Node) bool

func (w walker) walk(nodes ...Node) { walkAll(w, nodes) }

func walkAll[N Node](w walker, nodes []N) {
	for _, n := range nodes {
		Walk(n, w)
	}
}

// Names lists the dotted names in n that may be columns: not the parameters of its lambdas,
// but also what stands before a call, as in city.upper(). With subqueries, it lists those in them too.
func Names(n Node, subqueries bool) (names [][]string) {
	Walk(n, func(n Node) bool {
		switch n := n.(type) {
		case *Name:
			names = append(names, n.Parts)
		case *Call:
			if last := len(n.Name) - 1; last > 0 {
				names = append(names, n.Name[:last])
			}
		case *Lambda:
			names = append(names, slices.DeleteFunc(Names(n.Body, subqueries), func(name []string) bool {
				return slices.ContainsFunc(n.Parameters, func(own string) bool { return strings.EqualFold(own, name[0]) })
			})...)
			return false
		case *Query:
			return subqueries
		}
		return true
	})
	return names
}

// Parameters returns the number of question marks in n.
func Parameters(n Node) (count int) {
	Walk(n, func(n Node) bool {
		if _, ok := n.(*Parameter); ok {
			count++
		}
		return true
	})
	return count
}
