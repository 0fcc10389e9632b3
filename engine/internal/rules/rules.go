// Package rules rewrites the plan of a job into a cheaper one that gives the same rows.
//
// [Copy] makes the job's own trees out of the nodes that were bound, and [Apply] runs the rules
// on them. Each rule is one file, and one line of the list below.
//
// A rule never changes the rows, or an order that is promised. It never makes a job fail that
// would have passed: only what cannot fail, and has no effects, moves ahead of something that would
// have dropped its row. And no row is dropped ahead of an expression that has effects.
package rules

import "github.com/sluice/sluice/engine/internal/plan"

// A Rule is one pass over a plan.
type Rule struct {
	Name  string
	Apply func(*plan.Plan)

	// Needed says that the plan cannot be run without it, so that it stays on when the rules are off.
	Needed bool
}

// All lists the rules in the order in which they run.
var All = []Rule{
	{Name: "subqueries", Apply: unnestSubqueries, Needed: true},
	{Name: "aliases", Apply: dropAliases},
	{Name: "constants", Apply: foldConstants},
	{Name: "idle", Apply: dropIdle},
	{Name: "unions", Apply: flattenUnions},
	{Name: "singles", Apply: relaxSingles},
	{Name: "filters", Apply: pushFilters},
	{Name: "columns", Apply: (*plan.Plan).Prune},
	{Name: "idle", Apply: dropIdle},
	{Name: "anti joins", Apply: findAntiJoins},
	{Name: "repeats", Apply: shareRepeats},
	{Name: "ranks", Apply: keepTopRanks},
	{Name: "join order", Apply: orderJoins},
	{Name: "columns", Apply: (*plan.Plan).Prune},
	{Name: "estimates", Apply: estimateRows, Needed: true},
	{Name: "build sides", Apply: chooseBuildSides, Needed: true},
	{Name: "sorts", Apply: dropUnseenSorts},
	{Name: "effects", Apply: drainForEffects, Needed: true},
	{Name: "limits", Apply: pushLimits},
	{Name: "rollups", Apply: rollUp},
	{Name: "partials", Apply: aggregateEarly},
	{Name: "idle", Apply: dropIdle},
}

// Apply runs the rules, or if off is set only those that are needed.
func Apply(p *plan.Plan, off bool) {
	for _, rule := range All {
		if rule.Needed || !off {
			rule.Apply(p)
		}
	}
}
