package build

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/names"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/resolve"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A Join is what the calls that make up a join have said.
type Join struct {
	Op   plan.Join // its kind and hints
	On   []string  // shared columns and conditions
	Keys [2][]any  // or else each side's keys, as for GroupBy
	AsOf string    // if not empty, the column or inequality by which only the nearest match counts
}

// A pairing is the two sides of a join, with their keys.
type pairing struct {
	sides  [2]*Rows
	keys   [][2]Term
	shared map[int]int // for a left column that stands for a right one too, that one
}

func (s *Step) pair(left, right *plan.Node) *pairing {
	return &pairing{sides: [2]*Rows{s.Start(left), s.StartApart(right)}, shared: map[int]int{}}
}

var sideNames = [2]string{"left", "right"}

// CheckKey says what is wrong with the key of one side, ahead of the call that will use it.
func (s *Step) CheckKey(in *plan.Node, side int, keys []any) (*plan.Node, error) {
	if _, err := s.Start(in).keysOf(s.Call, keys); err != nil {
		return nil, fmt.Errorf("%s side: %w", sideNames[side], err)
	}
	return in, nil
}

// addKeys pairs the keys of the two sides.
func (p *pairing) addKeys(keys [2][]any) error {
	var terms [2][]Term
	for i, r := range p.sides {
		var err error
		if terms[i], err = r.keysOf(r.Call, keys[i]); err != nil {
			return fmt.Errorf("%s side: %w", sideNames[i], err)
		}
	}
	if len(terms[0]) != len(terms[1]) {
		return fmt.Errorf("the left side has %d keys and the right side %d: they need the same number, at least one", len(terms[0]), len(terms[1]))
	}
	leftTexts, _ := keyTexts(keys[0]) // none for a function
	rightTexts, _ := keyTexts(keys[1])
	for k, left := range terms[0] {
		right := terms[1][k]
		if leftTexts != nil && rightTexts != nil && leftTexts[k] == rightTexts[k] && names.Differ(left.Field.Name, right.Field.Name) {
			return fmt.Errorf("%q finds %q on the left and %q on the right, which are different things: to join on them, name each exactly",
				leftTexts[k], left.Field.Name, right.Field.Name)
		}
		leftAt, rightAt := p.sides[0].placeOf(left), p.sides[1].placeOf(right)
		if leftAt >= 0 && rightAt >= 0 && names.Same(left.Field.Name, right.Field.Name) {
			p.shared[leftAt] = rightAt
		}
		left = left.adapted(right.Field.Type)
		right = right.adapted(left.Field.Type)
		if key.CheckJoin(left.Field.Type, right.Field.Type) != nil {
			return fmt.Errorf("the left key %q is %s and the right key %q is %s: give them one type with As, or use key functions",
				left.Field.Name, left.Field.Type, right.Field.Name, right.Field.Type)
		}
		p.keys = append(p.keys, [2]Term{termOf(p.sides[0].keep(left)), termOf(p.sides[1].keep(right))})
	}
	return nil
}

// placeOf returns which of the Columns a term is, or -1.
func (r *Rows) placeOf(t Term) int {
	return slices.IndexFunc(r.Columns, func(c expr.Column) bool {
		return t.Expr.Kind == expr.ColumnRef && c.ID == t.Expr.ID && c.Name == t.Field.Name
	})
}

// rightColumns returns those of the right side that are not left out, renamed where the left has their names.
func (p *pairing) rightColumns(leftOut map[int]bool) (columns []expr.Column) {
	left, taken := namerOf(p.sides[0].Columns), namerOf(p.sides[0].Columns, p.sides[1].Columns)
	for c, right := range p.sides[1].Columns {
		if leftOut[c] {
			continue
		}
		if left[right.Name] {
			right.Name = taken.unused(right.Name + "_right")
		}
		columns = append(columns, right)
	}
	return columns
}

// scope returns that of conditions on both sides.
func (p *pairing) scope() *Scope {
	both := &Rows{Step: p.sides[0].Step, Columns: slices.Concat(p.sides[0].Columns, p.rightColumns(nil))}
	scope := both.NewScope(nil)
	scope.NoWindow = "a join's condition"
	return scope
}

// on reads a string of On. It returns the condition, or nil if the string is a key that both sides have.
func (p *pairing) on(text string) (*expr.Expr, error) {
	item, err := syntax.ParseItem(text)
	if p.sides[0].spells(text) || p.sides[1].spells(text) || err == nil && isName(item) {
		return nil, nil
	}
	var condition *expr.Expr
	if err == nil && item.Alias == "" {
		if condition, err = p.condition(item); err == nil {
			return condition, checkSidesDiffer(item.X)
		}
	}
	_, leftErr := p.sides[0].term(text)
	_, rightErr := p.sides[1].term(text)
	if leftErr == nil && rightErr == nil || item == nil && !strings.ContainsAny(text, "=<>") {
		return nil, nil
	}
	return nil, cmp.Or(err, leftErr, rightErr)
}

// condition binds an item as one. A number does not serve here, since "id % 10" is a key.
func (p *pairing) condition(item *syntax.Item) (*expr.Expr, error) {
	e, err := resolve.Expr(item.X, p.scope())
	if err != nil {
		return nil, err
	}
	if e.Type.IsNumber() {
		return nil, syntax.Errorf(item.X, "%s is a number, not a condition: compare it with something", item.Text)
	}
	e, err = expr.Condition(e)
	return e, syntax.Locate(item.X, err)
}

// checkSidesDiffer refuses "id = id", which compares the left column with itself.
func checkSidesDiffer(condition syntax.Expr) (err error) {
	syntax.Walk(condition, func(n syntax.Node) bool {
		comparison, _ := n.(*syntax.Binary)
		if comparison == nil || strings.Contains("+-*/%||", comparison.Op) {
			return true
		}
		x, _ := comparison.X.(*syntax.Name)
		y, _ := comparison.Y.(*syntax.Name)
		if x != nil && y != nil && slices.Equal(x.Parts, y.Parts) {
			err = syntax.Errorf(comparison, "both names mean the left side's column: the right side's is %s_right", x.Parts[0])
		}
		return true
	})
	return err
}

// asOf reads the column that both sides are ordered by, or an inequality.
func (p *pairing) asOf(text string) (plan.Range, error) {
	condition, err := p.on(text)
	if err == nil && condition == nil {
		var terms [2]Term
		for i, r := range p.sides {
			if terms[i], err = r.term(text); err != nil {
				return plan.Range{}, fmt.Errorf("%s side: %w", sideNames[i], err)
			}
		}
		condition, err = expr.Call(">=", terms[0].Expr, terms[1].Expr)
	}
	if err != nil {
		return plan.Range{}, err
	}
	return RangeOf(condition, p.sides[0].Node(), p.sides[1].Node())
}

// RangeOf returns a condition as an inequality between a value of the left rows and one of the right.
func RangeOf(condition *expr.Expr, left, right *plan.Node) (plan.Range, error) {
	mirrored := map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}
	if condition.Kind == expr.FuncCall && mirrored[condition.Name] != "" {
		x, y, comparison := condition.Args[0], condition.Args[1], condition.Name
		if readsSide(y, left, right) {
			x, y, comparison = y, x, mirrored[comparison]
		}
		if readsSide(x, left, right) && readsSide(y, right, left) {
			unified, err := expr.Unify(x, y)
			if err != nil {
				return plan.Range{}, err
			}
			return plan.Range{Sides: [2]*expr.Expr(unified), Comparison: comparison}, nil
		}
	}
	return plan.Range{}, fmt.Errorf("%s must compare a value of the left side with one of the right, by <, <=, > or >=", condition)
}

// readsSide reports whether e reads columns of one side of a join, and none of the other.
func readsSide(e *expr.Expr, side, other *plan.Node) bool { return reads(e, side) && !reads(e, other) }

func reads(e *expr.Expr, n *plan.Node) (found bool) {
	ids := plan.IDs(n.Columns)
	e.Walk(func(e *expr.Expr) { found = found || e.Kind == expr.ColumnRef && slices.Contains(ids, e.ID) })
	return found
}

// join binds all that says which pairs match.
func (s *Step) join(left, right *plan.Node, j Join) (*pairing, plan.Join, error) {
	p, op := s.pair(left, right), j.Op
	var conditions []*expr.Expr
	for _, text := range j.On {
		condition, err := p.on(text)
		if err != nil {
			return nil, op, err
		}
		if condition == nil {
			j.Keys = [2][]any{append(j.Keys[0], text), append(j.Keys[1], text)}
		} else {
			conditions = append(conditions, expr.Conjuncts(condition)...)
		}
	}
	if j.Keys[0] != nil {
		if err := p.addKeys(j.Keys); err != nil {
			return nil, op, err
		}
	}
	for _, k := range p.keys {
		equal, err := expr.KeyEqual(k[0].Expr, k[1].Expr)
		if err != nil {
			return nil, op, err
		}
		op.Conditions = append(op.Conditions, equal)
	}
	op.Conditions = append(op.Conditions, conditions...)
	if j.AsOf == "" {
		return p, op, nil
	}
	nearest, err := p.asOf(j.AsOf)
	op.AsOf = []plan.Range{nearest}
	return p, op, err
}

// Join gives the left columns and then the right, with each shared key once.
func (s *Step) Join(left, right *plan.Node, j Join) (*plan.Node, error) {
	p, op, err := s.join(left, right, j)
	if err != nil {
		return nil, err
	}
	r := p.sides[0]
	r.Main(op, p.sides[1])
	if op.Tests() {
		return r.Finish()
	}
	columns, leftOut := r.Columns, map[int]bool{}
	if op.MayLack(0) {
		columns = Nullable(columns)
	}
	columns = slices.Clone(columns)
	for _, c := range slices.Sorted(maps.Keys(p.shared)) {
		other := termOf(p.sides[1].Columns[p.shared[c]])
		t, err := sharedKey(termOf(r.Columns[c]), other, op.MayLack(0))
		if err != nil {
			return nil, err
		}
		columns[c], leftOut[p.shared[c]] = r.keep(t), true
	}
	rights := p.rightColumns(leftOut)
	if op.MayLack(1) {
		rights = Nullable(rights)
	}
	return r.finishWith(append(columns, rights...))
}

// sharedKey returns the one column of a key that both sides have. Where the left row may be absent, the right one gives it.
func sharedKey(left, right Term, mayLackLeft bool) (Term, error) {
	left = left.adapted(right.Field.Type)
	if !mayLackLeft {
		return left, nil
	}
	f, err := commonField([]Term{left, right})
	if err != nil { // one is an interface
		f = column.Field{Name: left.Field.Name, Type: column.AnyType, Nullable: true}
	}
	either, err := expr.Call("coalesce", left.converted(f.Type).Expr, right.converted(f.Type).Expr)
	if err != nil {
		return Term{}, err
	}
	return Term{f, expr.Convert(either, f.Type)}, nil
}

// JoinWith makes records of each pair of a join.
func (s *Step) JoinWith(left, right *plan.Node, j Join, f Function) (*plan.Node, error) {
	p, op, err := s.join(left, right, j)
	if err != nil {
		return nil, err
	}
	c, err := s.inspect(f, shape{want: "func(l L, r R) U or func(l L, r R, emit func(U))", params: 2, suits: func(f *bind.Func) bool { return f.Output() != nil }})
	if err != nil {
		return nil, err
	}
	c.Present = []int{-1, -1}
	for i, side := range p.sides {
		param := c.Func.Param(i)
		if op.MayLack(i) && !column.Nilable(param) {
			return nil, fmt.Errorf("the %s side may be absent, so its parameter must be a pointer: use *%s", sideNames[i], column.GoName(param))
		}
		if err := c.takeRecords(side, param); err != nil {
			return nil, fmt.Errorf("%s side: %w", sideNames[i], err)
		}
		if op.MayLack(i) {
			present := side.Define(column.Field{Name: sideNames[i], Type: column.BoolType}, expr.Bool(true))
			c.Present[i], c.args = len(c.args), append(c.args, expr.Ref(present))
		}
	}
	r := p.sides[0]
	r.Then(op, p.sides[1]).Parallelism = 0
	pairs := *s
	pairs.Call += " function"
	r.Step = &pairs
	if c.Func.Emit >= 0 {
		return r.flatMapped(c)
	}
	return r.mapped(c)
}

// A CoGroup is what the calls that make up a CoGroup have said.
type CoGroup struct {
	Keys  [2][]any
	Order [2][]string
}

// CoGroup calls a function with the records of each key in two inputs.
func (s *Step) CoGroup(left, right *plan.Node, g CoGroup, f Function) (*plan.Node, error) {
	c, err := s.inspect(f, groupShape("func(l []L, r []R) U or func(l []L, r []R, emit func(U))", 2))
	if err != nil {
		return nil, err
	}
	p := s.pair(left, right)
	if err := p.addKeys(g.Keys); err != nil {
		return nil, err
	}
	var op plan.CoGroup
	for _, k := range p.keys {
		op.Keys = append(op.Keys, plan.KeyPair{Sides: [2]*expr.Expr{k[0].Expr, k[1].Expr}})
	}
	for i, side := range p.sides {
		if err := c.takeRecords(side, c.Func.Param(i).Elem()); err != nil {
			return nil, err
		}
		if op.Order[i], err = side.orders(g.Order[i]); err != nil {
			return nil, err
		}
	}
	return p.sides[0].produced(c, c.Func.Output(), func(f plan.Function) plan.Op {
		op.Function = f
		return op
	}, p.sides[1])
}
