package build

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// A Term is a column or an expression, with the description that it has as a column of a result.
type Term struct {
	Field column.Field
	Expr  *expr.Expr
}

func termOf(c expr.Column) Term { return Term{c.Field, expr.Ref(c)} }

// keep returns a column that has the values of a term.
func (r *Rows) keep(t Term) expr.Column { return r.Define(t.Field, t.Expr) }

func exprsOf(terms []Term) (es []*expr.Expr) {
	for _, t := range terms {
		es = append(es, t.Expr)
	}
	return es
}

func (r *Rows) names() *bind.Resolver {
	if r.resolver == nil {
		r.resolver = bind.NewResolver(r.Schema())
	}
	return r.resolver
}

// At returns the column or nested field that a reference into the rows' Columns names.
func (r *Rows) At(ref bind.Ref) Term {
	if ref.Absent {
		return Term{ref.Field, expr.Null(ref.Field.Type)}
	}
	e := expr.Ref(r.Columns[ref.Col])
	for _, field := range ref.Path {
		e = expr.Field(e, field)
	}
	if ref.Field.Blank && !ref.Field.Type.Equal(e.Type) {
		e = expr.Null(ref.Field.Type)
	}
	return Term{ref.Field, e}
}

// adapted returns t as missing values of a type, if its column is blank and text would not do.
func (t Term) adapted(to *column.Type) Term {
	if f := (bind.Ref{Field: t.Field}).Adapted(to).Field; f.Type != t.Field.Type {
		return Term{f, expr.Null(to)}
	}
	return t
}

// converted returns t as a type that [column.Promote] has given.
func (t Term) converted(to *column.Type) Term {
	t = t.adapted(to)
	if !t.Field.Type.Equal(to) {
		t.Field.Type, t.Field.Go, t.Field.Doubt, t.Expr = to, nil, "", expr.Convert(t.Expr, to)
	}
	return t
}

// column finds a column or nested field by its name.
func (r *Rows) column(name string) (Term, error) {
	if r.isTooLong(name) {
		return Term{}, fmt.Errorf("no column %.60q…", name)
	}
	ref, err := r.names().Find(name)
	if err != nil {
		return Term{}, err
	}
	return r.At(ref), nil
}

// isTooLong reports whether text is far longer than any column's name. Matching a long expression loosely would take minutes.
func (r *Rows) isTooLong(text string) bool {
	const slack = 1000 // for nested fields, and for another spelling
	return len(text) > slack && !slices.ContainsFunc(r.Columns, func(c expr.Column) bool { return len(text) <= len(c.Name)+slack })
}

// spells reports whether text is a column's name, but for letter case.
func (r *Rows) spells(text string) bool {
	t, err := r.column(text)
	return err == nil && strings.EqualFold(t.Field.Name, text)
}

// term reads a string that stands where a column's name may. A column that has just that name
// comes first, then an expression, and then a column that the name finds more loosely.
func (r *Rows) term(text string) (Term, error) {
	if r.spells(text) {
		return r.column(text)
	}
	item, err := syntax.ParseItem(text)
	if err == nil && !isName(item) {
		var t Term
		if t, err = r.NewScope(nil).item(item); err == nil {
			return t, nil
		}
	}
	t, notFound := r.column(text)
	meansName := err == nil || item == nil && !strings.ContainsAny(text, `()'"*+/<>=|&?,:`)
	if notFound == nil || meansName {
		return t, notFound
	}
	return Term{}, err
}

// isName reports whether an item is no more than a name, or a number that is surely meant as one.
func isName(item *syntax.Item) bool {
	switch x := item.X.(type) {
	case *syntax.Name:
		return item.Alias == "" && !strings.Contains(item.Text, `"`)
	case *syntax.Literal:
		return item.Alias == "" && x.Kind != syntax.String && x.Kind != syntax.Bool
	}
	return false
}

func (r *Rows) terms(texts []string) ([]Term, error) {
	terms := make([]Term, len(texts))
	for i, text := range texts {
		var err error
		if terms[i], err = r.term(text); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// keys is terms for what rows are compared by.
func (r *Rows) keys(texts []string) ([]Term, error) {
	terms, err := r.terms(texts)
	if err != nil {
		return nil, err
	}
	return terms, checkKeys(terms)
}

func checkKeys(terms []Term) error {
	for _, t := range terms {
		if err := CheckKey(t); err != nil {
			return err
		}
	}
	return nil
}

// CheckKey says why rows cannot be compared by a term, if they cannot.
func CheckKey(t Term) error {
	if err := key.Check(t.Field.Type); err != nil {
		return fmt.Errorf("column %q: %w", t.Field.Name, err)
	}
	return nil
}

// CheckOrder says why rows cannot be ordered by a term, if they cannot.
func CheckOrder(t Term) error {
	if t.Field.Doubt != "" {
		return fmt.Errorf("column %q is text, since %s", t.Field.Name, t.Field.Doubt)
	}
	return cmp.Or(expr.CheckOrder(t.Expr), CheckKey(t))
}

var direction = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^(.*?)(?:\s+(asc|desc)(?:ending)?)?(?:\s+nulls\s+(first|last))?\s*$`)
})

// orders reads sort keys such as "Fare desc". Their expressions are references.
func (r *Rows) orders(texts []string) (orders []plan.Order, _ error) {
	for _, text := range texts {
		var order plan.Order
		if !r.spells(text) {
			parts := direction().FindStringSubmatch(text)
			text, order.Desc, order.NullsFirst = parts[1], strings.EqualFold(parts[2], "desc"), strings.EqualFold(parts[3], "first")
		}
		t, err := r.term(text)
		if err != nil {
			if named, unknown := r.column(strings.TrimPrefix(text, "-")); unknown == nil {
				return nil, fmt.Errorf("no column %q; to sort downwards, write %q", text, named.Field.Name+" desc")
			}
			return nil, err
		}
		if err := CheckOrder(t); err != nil {
			return nil, err
		}
		order.Expr = expr.Ref(r.keep(t))
		orders = append(orders, order)
	}
	return orders, nil
}

// expression reads the text of Filter or WithColumn, whose question marks take the values.
func (r *Rows) expression(text string, values []any) (Term, error) {
	if r.spells(text) && len(values) == 0 {
		return r.column(text)
	}
	tree, err := syntax.ParseExpr(text)
	if err != nil {
		if t, notFound := r.column(text); notFound == nil && len(values) == 0 {
			return t, nil
		}
		return Term{}, err
	}
	if err := CheckParameters(tree, values); err != nil {
		return Term{}, err
	}
	return r.NewScope(values).item(&syntax.Item{Pos: tree.Position(), X: tree, Text: text})
}

// CheckParameters makes sure that there is a value for each question mark, and no more.
func CheckParameters(tree syntax.Node, values []any) error {
	if marks := syntax.Parameters(tree); marks != len(values) {
		return fmt.Errorf("the text has %d question marks, but %d values follow it", marks, len(values))
	}
	return nil
}
