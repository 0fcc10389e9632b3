// Package syntax parses SQL in DuckDB's dialect: expressions, and queries.
//
//   - [ParseExpr], [ParseItem] and [ParseQuery] give a tree.
//   - An [Expr] is a node of an expression (tree.go). A [Query] holds a [Body] that reads [Table]s (query_tree.go).
//   - Every [Node] knows its place in the text, so [Errorf] can point there later.
//   - [Walk] visits a tree, [Replace] copies one with changes, and [Equal] compares two.
//
// The parser knows no types, columns or functions. Whatever it accepts is in the tree,
// and what the tree has no place for is refused by name. Operators and other keywords
// are stored in lower case; names keep their spelling.
package syntax

// A Pos is a place in a text.
type Pos struct {
	Source string // the whole text
	Offset int    // in bytes
}

// Position implements [Node].
func (p Pos) Position() Pos { return p }

// A Node is any part of a tree.
type Node interface{ Position() Pos }

// An Expr is a node of an expression. An operator's position is that of its sign.
type Expr interface {
	Node
	isExpr()
}

// LiteralKind tells literals apart.
type LiteralKind uint8

// The kinds of literal.
const (
	Null LiteralKind = iota
	Bool
	Number
	String
)

// The expressions.
type (
	// A Name is a column, perhaps after its table and before its fields.
	Name struct {
		Pos
		Parts  []string
		Quoted bool // the first part is in double quotes
	}

	// A Literal has the text "true" or "false", a number with its sign, or a string's contents.
	Literal struct {
		Pos
		Kind LiteralKind
		Text string
	}

	// A Parameter is a question mark. The first of a text has index 0.
	Parameter struct {
		Pos
		Index int
	}

	// A Star is * or t.*, which only a select list may hold.
	Star struct {
		Pos
		Table   []string
		Exclude []*Name
		Replace []*Item
		Rename  []*Item // whose expressions are names
	}

	// A Columns is columns(...). The expression around it is repeated for each column, unless it is unpacked into a list.
	Columns struct {
		Pos
		Star     *Star
		Choice   Expr // among the star's columns: a regular expression, a list of names, a [*Lambda] of a name, or nil for all
		Unpacked bool // written *columns(...)
	}

	// A Unary has the operator "-", "+", "~", "not", "is null", "is true" or "is false".
	// Negated forms, here and below, are wrapped in "not".
	Unary struct {
		Pos
		Op string
		X  Expr
	}

	// A Binary has an operator such as "+", "<>", "is not distinct from" or "at time zone".
	Binary struct {
		Pos
		Op   string
		X, Y Expr
	}

	// A Logical is a chain of "and" or of "or".
	Logical struct {
		Pos
		Op   string
		Args []Expr
	}

	// A Like has the operator "like", "ilike", "glob", "similar to", "~" or "~*". Escape may be nil.
	Like struct {
		Pos
		Op                 string
		X, Pattern, Escape Expr
	}

	// A Between includes both its ends.
	Between struct {
		Pos
		X, Low, High Expr
	}

	// An In looks among Items, or else in the value of List, as in "x in ?".
	In struct {
		Pos
		X     Expr
		Items []Expr
		List  Expr
		Any   bool // written "= any(list)", which unlike "in list" is missing where a missing element leaves it open
	}

	// A Quantified compares X with any or all rows of a query. "x in (select ...)" is "= any".
	Quantified struct {
		Pos
		Op    string
		All   bool
		X     Expr
		Query *Query
	}

	// A Subquery is a query used as one value: that of its one row, or in array(query) the list of all.
	Subquery struct {
		Pos
		Query *Query
		Array bool
	}

	// An Exists asks whether a query has a row.
	Exists struct {
		Pos
		Query *Query
	}

	// A Case has one of Thens for each of Whens. Operand and Else may be nil.
	Case struct {
		Pos
		Operand      Expr
		Whens, Thens []Expr
		Else         Expr
	}

	// A Cast is also written x::type, or as a type before a string.
	Cast struct {
		Pos
		X    Expr
		Type *Type
		Try  bool
	}

	// An Interval is "interval X Unit". Unit is empty if X is text that has its own units.
	Interval struct {
		Pos
		X    Expr
		Unit string
	}

	// A Call is that of any function: scalar, aggregate, window or Go.
	// Forms such as extract(year from x) and "within group" are stored as plain calls.
	Call struct {
		Pos
		Name        []string // more than one part in strings.ToTitle(x)
		Args        []Expr
		Star        bool // count(*)
		Distinct    bool
		OrderBy     []*Order
		IgnoreNulls bool
		Filter      Expr
		Over        *Window
	}

	// A NamedArg is an argument written "name := value".
	NamedArg struct {
		Pos
		Name string
		X    Expr
	}

	// A List is [a, b].
	List struct {
		Pos
		Items []Expr
	}

	// A Struct is {'a': 1, 'b': 2}.
	Struct struct {
		Pos
		Fields []*NamedArg
	}

	// A Row is (a, b) or row(a, b). In "group by" it may be empty.
	Row struct {
		Pos
		Items []Expr
	}

	// A Field is (x).name. A field of a column is a part of its [Name].
	Field struct {
		Pos
		X    Expr
		Name string
	}

	// An Index is x[i].
	Index struct {
		Pos
		X, Index Expr
	}

	// A Slice is x[from:to]. Either end may be nil.
	Slice struct {
		Pos
		X, From, To Expr
	}

	// A Grouping is "rollup", "cube" or "grouping sets", which only "group by" may hold.
	Grouping struct {
		Pos
		Op    string
		Items []Expr
	}
)

// A Type is the name of a type, such as decimal(15,2) or integer[].
type Type struct {
	Pos
	Name string // "timestamp with time zone" is "timestamptz"; empty for a list
	Args []int
	Elem *Type // of a list
}

// An Item is an entry of a select list.
type Item struct {
	Pos
	X     Expr
	Alias string // or empty
	Text  string // X as it was written
}

// An Order is a sort key. Missing values come last unless NullsFirst.
type Order struct {
	Pos
	X          Expr   // nil in "order by all"
	Text       string // X as it was written
	Desc       bool
	NullsFirst bool
}

// A Window follows "over".
type Window struct {
	Pos
	Base        string // the named window that it is, or adds to
	PartitionBy []Expr
	OrderBy     []*Order
	Frame       *Frame
}

// A Frame says which rows of its partition a window function sees.
type Frame struct {
	Pos
	Unit       string // "rows", "range" or "groups"
	Start, End Bound
	Exclude    string // "", "current row", "group" or "ties"
}

// A Bound is one end of a [Frame].
type Bound struct {
	Kind   BoundKind
	Offset Expr // of Preceding and Following
}

// BoundKind says where a [Bound] lies.
type BoundKind uint8

// The kinds of bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// IsPlain reports whether the call has none of the clauses of aggregates and windows.
func (c *Call) IsPlain() bool {
	return !c.Star && !c.Distinct && !c.IgnoreNulls && c.OrderBy == nil && c.Filter == nil && c.Over == nil
}

func (*Name) isExpr()       {}
func (*Literal) isExpr()    {}
func (*Parameter) isExpr()  {}
func (*Star) isExpr()       {}
func (*Columns) isExpr()    {}
func (*Unary) isExpr()      {}
func (*Binary) isExpr()     {}
func (*Logical) isExpr()    {}
func (*Like) isExpr()       {}
func (*Between) isExpr()    {}
func (*In) isExpr()         {}
func (*Quantified) isExpr() {}
func (*Subquery) isExpr()   {}
func (*Exists) isExpr()     {}
func (*Case) isExpr()       {}
func (*Cast) isExpr()       {}
func (*Interval) isExpr()   {}
func (*Call) isExpr()       {}
func (*NamedArg) isExpr()   {}
func (*List) isExpr()       {}
func (*Struct) isExpr()     {}
func (*Row) isExpr()        {}
func (*Field) isExpr()      {}
func (*Index) isExpr()      {}
func (*Slice) isExpr()      {}
func (*Grouping) isExpr()   {}
