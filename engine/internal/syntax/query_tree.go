package syntax

// A Query is a [Body] with the clauses that apply to all of it.
type Query struct {
	Pos
	With          []*CTE
	Body          Body
	OrderBy       []*Order
	Limit, Offset Expr // or nil
	Percent       bool // of the limit
}

// A CTE is a query that "with" names.
type CTE struct {
	Pos
	Alias
	Query *Query
}

// An Alias renames a table, and perhaps its first columns. It may be empty.
type Alias struct {
	As      string
	Columns []string
}

// A Body is a [*Select], [*SetOp], [*Values], or a [*Query] in parentheses.
type Body interface {
	Node
	isBody()
}

// The bodies.
type (
	// A Select has * as its one item where a query begins with "from" and has no "select".
	Select struct {
		Pos
		Distinct   bool // also set with DistinctOn
		DistinctOn []Expr
		Items      []*Item
		From       []Table // as separated by commas
		Where      Expr
		GroupBy    []Expr // may hold a [*Grouping] or a [*Row]
		GroupByAll bool
		Having     Expr
		Windows    []*NamedWindow
		Qualify    Expr
	}

	// A SetOp is "union", "intersect" or "except".
	SetOp struct {
		Pos
		Op          string
		All, ByName bool
		Left, Right Body
	}

	// Values lists rows, all of one length.
	Values struct {
		Pos
		Rows [][]Expr
	}
)

// A NamedWindow is an entry of the "window" clause.
type NamedWindow struct {
	Pos
	Name   string
	Window *Window
}

// A Table is an entry of "from".
type Table interface {
	Node
	isTable()
}

// The tables.
type (
	// A TableName names a table or a [CTE].
	TableName struct {
		Pos
		Alias
		Parts []string
	}

	// A TablePath is a file or a pattern, in single quotes.
	TablePath struct {
		Pos
		Alias
		Path string
	}

	// A TableCall is a function that gives rows, such as unnest or range.
	TableCall struct {
		Pos
		Alias
		Call       *Call
		Ordinality bool // "with ordinality"
	}

	// A TableQuery is a subquery. With or without the word "lateral", it may refer to the tables before it.
	TableQuery struct {
		Pos
		Alias
		Query *Query
	}

	// A Join has the kind "inner", "left", "right", "full", "cross", "semi", "anti" or "positional".
	// It has On or Using, unless it is cross, natural or positional.
	Join struct {
		Pos
		Kind          string
		Natural, AsOf bool
		Left, Right   Table
		On            Expr
		Using         []*Name
	}

	// A Pivot has a column for each aggregate of Using, and each way to take one value of each key.
	Pivot struct {
		Pos
		Alias
		From    Table
		On      []*PivotKey
		Using   []*Item // or nil for count(*)
		GroupBy []*Name // or nil for all other columns
	}

	// An Unpivot has a row for each of Columns, with its name in the column Name, and its value in Value.
	Unpivot struct {
		Pos
		Alias
		From         Table
		Columns      []*Item
		Name, Value  string
		IncludeNulls bool
	}
)

// A PivotKey is an expression whose values become columns.
type PivotKey struct {
	Pos
	X      Expr
	Values []*Item // or nil for all that it has
}

func (*Select) isBody() {}
func (*SetOp) isBody()  {}
func (*Values) isBody() {}
func (*Query) isBody()  {}

func (*TableName) isTable()  {}
func (*TablePath) isTable()  {}
func (*TableCall) isTable()  {}
func (*TableQuery) isTable() {}
func (*Join) isTable()       {}
func (*Pivot) isTable()      {}
func (*Unpivot) isTable()    {}
