package symbolic

import (
	"go/constant"
	"go/token"
	"reflect"

	"github.com/sluice/sluice/engine/host"
)

// opposites gives each comparison of integers one form, so that `if len(s) < 2 { return }` decides the check in a later s[:2].
var opposites = map[token.Token]token.Token{token.LSS: token.GEQ, token.LEQ: token.GTR}

func (r *reader) binary(op token.Token, left, right value) *host.Term {
	if op == token.NEQ {
		if equal := r.binary(token.EQL, left, right); equal != nil {
			return r.not(equal)
		}
		return nil
	}
	x, _ := left.(*host.Term)
	y, _ := right.(*host.Term)
	switch {
	case isNilConstant(x):
		return r.isNil(right)
	case isNilConstant(y):
		return r.isNil(left)
	case x == nil || y == nil || !isBasic(x.Type) && x.Type != dateType:
		return nil
	}
	if folded := r.fold(op, x, y); folded != nil {
		return folded
	}
	if opposite, has := opposites[op]; has && isInteger(x.Type) {
		return r.not(r.binary(opposite, x, y))
	}
	switch op {
	case token.EQL, token.LSS, token.LEQ, token.GTR, token.GEQ:
		return r.operator(op.String(), boolType, x, y)
	case token.QUO, token.REM:
		if isInteger(y.Type) {
			r.failIf(r.binary(token.EQL, y, r.zero(y.Type)))
		}
	case token.SHL, token.SHR:
		if isSigned(y.Type) {
			r.failIf(r.binary(token.LSS, y, r.zero(y.Type)))
		}
	}
	return r.operator(op.String(), x.Type, x, y)
}

// fold computes what decides the way through a loop, or whether a check is needed. The engine folds the rest.
func (r *reader) fold(op token.Token, x, y *host.Term) *host.Term {
	if x.Op != host.Constant || y.Op != host.Constant {
		return nil
	}
	switch {
	case op == token.EQL && isKey(x.Type):
		return r.bool(x.Value.Equal(y.Value))
	case !isSigned(x.Type) || !isSigned(y.Type):
		return nil
	}
	a, b := x.Value.Int(), y.Value.Int()
	switch op {
	case token.LSS, token.LEQ, token.GTR, token.GEQ:
		return r.bool(constant.Compare(constant.MakeInt64(a), op, constant.MakeInt64(b)))
	case token.ADD:
		return r.constant(reflect.ValueOf(a + b).Convert(x.Type))
	case token.SUB:
		return r.constant(reflect.ValueOf(a - b).Convert(x.Type))
	}
	return nil
}

func isNilConstant(t *host.Term) bool {
	return t != nil && t.Op == host.Constant && isNilable(t.Type) && t.Value.IsNil()
}

// isNil returns nil if there is no telling.
func (r *reader) isNil(v value) *host.Term {
	switch v := v.(type) {
	case address, list, closure:
		return r.bool(false)
	case *host.Term:
		if v.Op == host.Constant {
			return r.bool(v.Value.IsNil())
		}
		if kind := v.Type.Kind(); isInput(v) && (kind == reflect.Pointer || kind == reflect.Slice) {
			return r.term(host.Term{Op: host.IsNil, Type: boolType, Args: []*host.Term{v}})
		}
	}
	return nil
}

func isInput(t *host.Term) bool {
	return t.Op == host.Parameter || t.Op == host.Field || t.Op == host.Pointee
}

func (r *reader) unary(op token.Token, x *host.Term) *host.Term {
	if x == nil || !isBasic(x.Type) {
		return nil
	}
	switch op {
	case token.NOT:
		return r.not(x)
	case token.SUB:
		return r.operator("negate", x.Type, x)
	case token.XOR:
		return r.operator("complement", x.Type, x)
	}
	return nil
}

func (r *reader) convert(x *host.Term, t reflect.Type) *host.Term {
	switch {
	case x == nil || x.Type == t:
		return x
	case !isBasic(t) || x.Type.Kind() != t.Kind() && (!isNumber(x.Type) || !isNumber(t)):
		return nil
	case x.Op == host.Constant && (x.Type.Kind() == t.Kind() || isInteger(x.Type) && isInteger(t)):
		return r.constant(x.Value.Convert(t))
	}
	return r.term(host.Term{Op: host.Convert, Type: t, Args: []*host.Term{x}})
}

// changeType gives a value under another name for its underlying type.
func (r *reader) changeType(v value, t reflect.Type) value {
	x, isTerm := v.(*host.Term)
	switch {
	case t.Kind() == reflect.Func:
		return v
	case isTerm && isBasic(t):
		return r.convert(x, t)
	case isTerm && x.Op == host.Constant && t.Kind() != reflect.Interface:
		return r.constant(cast(x.Value, t))
	case t.Kind() == reflect.Struct && !isScalar(t):
		if whole, ok := r.apart(v); ok {
			return record{t, whole.parts}
		}
	}
	return nil
}

// builtin reads len, min and max.
func (r *reader) builtin(name string, args []value) *host.Term {
	switch name {
	case "len":
		return r.length(args[0])
	case "min", "max":
		best, _ := args[0].(*host.Term)
		for _, arg := range args[1:] {
			x, _ := arg.(*host.Term)
			if best == nil || x == nil || !isNumber(x.Type) {
				return nil
			}
			best = r.operator(name, x.Type, best, x)
		}
		return best
	}
	return nil
}

func (r *reader) length(v value) *host.Term {
	switch v := v.(type) {
	case list:
		return r.int(v.length)
	case *host.Term:
		switch kind := v.Type.Kind(); {
		case v.Op == host.Constant && (kind == reflect.String || kind == reflect.Slice || kind == reflect.Map):
			return r.int(v.Value.Len())
		case kind == reflect.String || kind == reflect.Slice && isInput(v):
			return r.operator("len", intType, v)
		}
	}
	return nil
}

// index returns i as an int, having checked that it is less than a length.
func (r *reader) index(i, length *host.Term) *host.Term {
	mayBeNegative := isSigned(i.Type) || i.Type.Size() == intType.Size()
	i = r.convert(i, intType)
	if mayBeNegative {
		r.failIf(r.binary(token.LSS, i, r.int(0)))
	}
	r.failIf(r.not(r.binary(token.GTR, length, i)))
	return i
}

// substring reads s[low:high].
func (r *reader) substring(s, low, high *host.Term) *host.Term {
	low, high = r.convert(low, intType), r.convert(high, intType)
	if low == nil || high == nil {
		return nil
	}
	length := r.length(s)
	r.failIf(r.binary(token.LSS, low, r.int(0)))
	if high != length {
		r.failIf(r.not(r.binary(token.GEQ, length, high)))
	}
	if high != length || low != r.int(0) {
		r.failIf(r.not(r.binary(token.GEQ, high, low)))
	}
	return r.operator("slice", s.Type, s, low, high)
}
