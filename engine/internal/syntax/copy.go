package syntax

import "reflect"

// Replace returns a copy of an expression, with what swap gives in place of each part for which that is not nil.
// Subqueries are shared with the original, and nothing in them is replaced.
func Replace(e Expr, swap func(Expr) Expr) Expr {
	return replaced(reflect.ValueOf(&e).Elem(), swap).Interface().(Expr)
}

func replaced(v reflect.Value, swap func(Expr) Expr) reflect.Value {
	if v.IsZero() || v.Type() == reflect.TypeFor[*Query]() {
		return v
	}
	out := reflect.New(v.Type()).Elem()
	switch v.Kind() {
	case reflect.Interface:
		if other := swap(v.Interface().(Expr)); other != nil {
			return reflect.ValueOf(other)
		}
		return replaced(v.Elem(), swap)
	case reflect.Pointer:
		return replaced(v.Elem(), swap).Addr()
	case reflect.Struct:
		for i := range v.NumField() {
			out.Field(i).Set(replaced(v.Field(i), swap))
		}
	case reflect.Slice:
		for i := range v.Len() {
			out = reflect.Append(out, replaced(v.Index(i), swap))
		}
	default:
		return v
	}
	return out
}

// Equal reports whether two expressions are written alike, but for spaces, comments and the case of keywords.
func Equal(a, b Expr) bool { return equal(reflect.ValueOf(a), reflect.ValueOf(b)) }

func equal(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	switch a.Kind() {
	case reflect.Interface, reflect.Pointer:
		return equal(a.Elem(), b.Elem())
	case reflect.Struct:
		for i := range a.NumField() {
			name := a.Type().Field(i).Name
			isSource := name == "Pos" || name == "Text" && a.Type() != reflect.TypeFor[Literal]()
			if !isSource && !equal(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case reflect.Slice:
		same := a.Len() == b.Len()
		for i := 0; same && i < a.Len(); i++ {
			same = equal(a.Index(i), b.Index(i))
		}
		return same
	}
	return a.Equal(b)
}
