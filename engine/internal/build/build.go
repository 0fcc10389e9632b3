// Package build binds the user's calls into the nodes of a plan.
//
// It is the only place that looks at names. A [Step] is one call, and its methods are the verbs of a
// DataSet. Each starts [Rows] on its input, turns the call's strings into expressions in a [Scope],
// adds operators, and finishes with the columns that the user is to see. Most verbs are made of a few
// general operators: Except is a Distinct and an anti join, and Describe an Aggregate and an Expand.
//
//	rows.go       adding operators
//	terms.go      a string as a column or an expression
//	scope.go      the names, parameters and functions of an expression
//	aggregates.go, windows.go  their calls in expressions
//	derived.go    aggregates that are formulas of others
//	functions.go  Go functions, and the verbs that take one
//	columns.go    the verbs that reshape each row
//	as.go         sources, and records of a Go type
//	sets.go       the verbs on whole sets
//	groups.go     the verbs on groups, with shorthands.go
//	reshape.go    Describe, Pivot and Unpivot
//	gaps.go       FillGaps
//	joins.go      joins
//	loops.go      iterations
package build

import "github.com/sluice/sluice/engine/internal/plan"

// A Step is one call that makes a DataSet.
type Step struct {
	Call        string // such as "Filter"
	Name        string // that the user has given its operator, or ""
	Parallelism int    // likewise, or 0
	Catalog     Catalog
}

// A Catalog finds what a call refers to, other than columns.
type Catalog interface {
	// Rows returns the plan of x if that is a DataSet, and else nil.
	Rows(x any) (*plan.Node, error)

	// Function returns the Go function that an expression calls by this name, or nil if there is none.
	Function(name string) (any, error)

	// FunctionNames lists for suggestions those of a Go package, or with "" those that have a plain name.
	FunctionNames(goPackage string) []string
}
