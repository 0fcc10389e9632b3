package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/syntax"
)

// callWithLambda resolves list_transform and list_filter.
func (r resolver) callWithLambda(e *syntax.Call) (*expr.Expr, error) {
	last := len(e.Name) - 1
	name, args := e.Name[last], e.Args
	if last > 0 {
		args = append([]syntax.Expr{&syntax.Name{Pos: e.Pos, Parts: e.Name[:last]}}, args...)
	}
	var lambda *syntax.Lambda
	if len(args) == 2 {
		lambda, _ = args[1].(*syntax.Lambda)
	}
	if lambda == nil {
		return nil, fmt.Errorf("%s takes a list and a lambda, as in %[1]s(l, lambda x: x > 0)", name)
	}
	if len(lambda.Parameters) == 2 && strings.EqualFold(lambda.Parameters[0], lambda.Parameters[1]) {
		return nil, syntax.Errorf(lambda, "both parameters are named %s", lambda.Parameters[0])
	}
	list, err := Expr(args[0], r.Scope)
	if err != nil {
		return nil, err
	}
	return expr.CallWithLambda(name, list, lambda.Parameters, func(parameters []*expr.Expr) (*expr.Expr, error) {
		return Expr(lambda.Body, lambdaScope{r.Scope, lambda.Parameters, parameters})
	})
}

// A lambdaScope is that of a lambda's body, in which its parameters hide any columns of their names.
type lambdaScope struct {
	Scope
	names      []string
	parameters []*expr.Expr
}

// find returns the place of a parameter, or -1.
func (s lambdaScope) find(name string) int {
	return slices.IndexFunc(s.names, func(own string) bool { return strings.EqualFold(own, name) })
}

func (s lambdaScope) Column(parts []string) (*expr.Expr, int, error) {
	if i := s.find(parts[0]); i >= 0 {
		return s.parameters[i], 1, nil
	}
	return s.Scope.Column(parts)
}

// Special keeps what mentions a parameter from the scope around, which would take that for a column.
func (s lambdaScope) Special(e syntax.Expr) (*expr.Expr, bool, error) {
	if !s.isMentionedIn(e) {
		return s.Scope.Special(e)
	}
	switch e := e.(type) {
	case *syntax.Subquery, *syntax.Exists, *syntax.Quantified:
		return nil, true, errors.New("a subquery cannot use a lambda's parameter: use unnest")
	case *syntax.Call:
		if name := strings.ToLower(strings.Join(e.Name, ".")); e.Over != nil || aggregate.Lookup(name) != nil {
			return nil, true, fmt.Errorf("%s is computed over rows, so it cannot use a lambda's parameter: use a function such as list_sum, or unnest", name)
		}
	}
	return nil, false, nil
}

func (s lambdaScope) isMentionedIn(e syntax.Expr) (found bool) {
	syntax.Walk(e, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Name:
			found = found || s.find(n.Parts[0]) >= 0
		case *syntax.Call: // such as x.upper()
			found = found || len(n.Name) > 1 && s.find(n.Name[0]) >= 0
		}
		return !found
	})
	return found
}

// FunctionNames implements [FunctionLister].
func (s lambdaScope) FunctionNames(goPackage string) []string {
	return resolver{s.Scope}.otherFunctions(goPackage)
}
