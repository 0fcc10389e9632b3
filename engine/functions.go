package engine

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/syntax"
	"github.com/sluice/sluice/engine/internal/window"
)

// A SQLFunction describes a function that expressions and queries can call.
type SQLFunction struct {
	Name    string
	Aliases []string
	Group   string   // such as "Text", "Aggregates" or "Windows"
	Usage   []string // a line for each signature
	Help    string
}

// SQLFunctions lists the built-in functions: the scalar ones by group, then the aggregates and the window functions.
func SQLFunctions() (all []SQLFunction) {
	for _, f := range expr.Functions() {
		all = append(all, SQLFunction(f))
	}
	for _, f := range aggregate.Functions() {
		all = append(all, SQLFunction{f.Name, slices.Clone(f.Aliases), "Aggregates", []string{f.Usage}, f.Help})
	}
	for _, f := range build.DerivedAggregates {
		plain := slices.IndexFunc(all, func(other SQLFunction) bool { return other.Name == f.Name })
		if plain < 0 {
			all = append(all, SQLFunction{f.Name, slices.Clone(f.Aliases), "Aggregates", []string{f.Usage}, f.Help})
			continue
		}
		all[plain].Usage = append(all[plain].Usage, f.Usage)
		all[plain].Help += " With n: " + strings.ToLower(f.Help[:1]) + f.Help[1:]
	}
	for _, f := range window.Functions() {
		all = append(all, SQLFunction{f.Name, slices.Clone(f.Aliases), "Windows", []string{f.Usage}, f.Help})
	}
	return all
}

// QuoteName spells a column's name for an expression or a query, in double quotes if it needs them.
func QuoteName(name string) string {
	plain := name != "" && !syntax.IsReserved(name)
	for i, r := range name {
		plain = plain && (r == '_' || unicode.IsLetter(r) || i > 0 && unicode.IsDigit(r))
	}
	if plain {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
