package column

import "slices"

// Slice returns values from to to, sharing memory with v.
func (v *Vector) Slice(from, to int) *Vector {
	out := *v
	out.Len = to - from
	out.Null, out.Ints, out.Floats = cut(v.Null, from, to), cut(v.Ints, from, to), cut(v.Floats, from, to)
	out.Spans, out.Objects = cut(v.Spans, from, to), cut(v.Objects, from, to)
	out.High, out.Codes = cut(v.High, from, to), cut(v.Codes, from, to)
	out.Nanos, out.Zones = cut(v.Nanos, from, to), cut(v.Zones, from, to)
	if v.Type.Kind == Struct {
		out.Children = make([]*Vector, len(v.Children))
		for k, child := range v.Children {
			out.Children[k] = child.Slice(from, to)
		}
	}
	return &out
}

func cut[T any](s []T, from, to int) []T {
	if s == nil {
		return nil
	}
	return s[from:to:to]
}

// Take returns the values at rows, in that order. Text and list elements are shared with v.
func (v *Vector) Take(rows []int32) *Vector {
	out := *v
	out.Len = len(rows)
	out.Null, out.Ints, out.Floats = take(v.Null, rows), take(v.Ints, rows), take(v.Floats, rows)
	out.Spans, out.Objects = take(v.Spans, rows), take(v.Objects, rows)
	out.High, out.Codes = take(v.High, rows), take(v.Codes, rows)
	out.Nanos, out.Zones = take(v.Nanos, rows), take(v.Zones, rows)
	if v.Type.Kind == Struct {
		out.Children = make([]*Vector, len(v.Children))
		for k, child := range v.Children {
			out.Children[k] = child.Take(rows)
		}
	}
	return &out
}

func take[T any](s []T, rows []int32) []T {
	if len(s) == 0 {
		return nil
	}
	out := make([]T, len(rows))
	for k, i := range rows {
		out[k] = s[i]
	}
	return out
}

// TakeOrNull is [Vector.Take], except that a negative row gives a missing value.
func (v *Vector) TakeOrNull(rows []int32) *Vector {
	if !slices.ContainsFunc(rows, func(i int32) bool { return i < 0 }) {
		return v.Take(rows)
	}
	if v.Len == 0 {
		return Nulls(v.Type, len(rows))
	}
	valid, missing := make([]int32, len(rows)), make([]bool, len(rows))
	for k, i := range rows {
		valid[k], missing[k] = max(i, 0), i < 0
	}
	return v.Take(valid).WithNulls(missing)
}

// WithNulls returns v with its values missing also where missing is true.
func (v *Vector) WithNulls(missing []bool) *Vector {
	if missing == nil {
		return v
	}
	out := *v
	out.Null = missing
	if v.Null != nil {
		out.Null = make([]bool, v.Len)
		for i := range out.Null {
			out.Null[i] = v.Null[i] || missing[i]
		}
	}
	if v.Type.Kind == Struct {
		out.Children = make([]*Vector, len(v.Children))
		for k, child := range v.Children {
			out.Children[k] = child.WithNulls(missing)
		}
	}
	return &out
}

// Compact returns the same values holding only the text and list elements that they use.
// Whatever keeps a vector for long compacts it, or it would pin a whole chunk of input.
func (v *Vector) Compact() *Vector {
	out := *v
	switch v.Type.Kind {
	case String, Bytes:
		used := textSize(v.Spans)
		if cap(v.Data) <= used+used/8+shortText {
			return v
		}
		out.Codes, out.Dictionary = nil, nil
		out.Spans = slices.Clone(v.Spans)
		out.Data = appendText(nil, v.Data, out.Spans, nil)
	case Struct:
		out.Children = make([]*Vector, len(v.Children))
		for k, child := range v.Children {
			out.Children[k] = child.Compact()
		}
	case List:
		var rows []int32
		out.Spans, rows = v.Elements()
		out.Children = []*Vector{v.Children[0].Take(rows).Compact()}
	default:
		return v
	}
	return &out
}

// Flatten lists the elements of all lists in order, as rows of Children[0],
// with each list's span among them.
func (v *Vector) Flatten() (spans []Span, rows []int32) {
	total := 0
	for i, s := range v.Spans {
		if !v.IsNull(i) {
			total += int(s.Len)
		}
	}
	spans, rows = make([]Span, v.Len), make([]int32, 0, total)
	for i, s := range v.Spans {
		if v.IsNull(i) {
			continue
		}
		spans[i] = Span{uint32(len(rows)), s.Len}
		for k := range s.Len {
			rows = append(rows, int32(s.Off+k))
		}
	}
	return spans, rows
}

// Sequence returns the rows 0 to n-1.
func Sequence(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

var firstRows = Sequence(4 * BatchRows)

// FirstRows is [Sequence] for a caller that does not change them.
func FirstRows(n int) []int32 {
	if n > len(firstRows) {
		return Sequence(n)
	}
	return firstRows[:n:n]
}

// Concat copies vectors of type t into one.
func Concat(t *Type, parts ...*Vector) *Vector {
	total, longest := 0, 0
	for _, p := range parts {
		total, longest = total+p.Len, max(longest, p.Len)
	}
	out, rows := New(t, total), FirstRows(longest)
	if t.Kind == String || t.Kind == Bytes {
		size := 0
		for _, p := range parts {
			size += textSize(p.Spans)
		}
		out.Data = Grow(out.Data, size+shortText)
	}
	for _, p := range parts {
		out.AppendRows(p, rows[:p.Len])
	}
	return out
}

// Coalesce returns a's values, and b's where those are missing. Both are stored in the same way.
func Coalesce(a, b *Vector) *Vector {
	if a.Null == nil {
		return a
	}
	out := New(a.Type, a.Len)
	for i, missing := range a.Null {
		if missing {
			out.AppendFrom(b, i)
		} else {
			out.AppendFrom(a, i)
		}
	}
	return out
}

// Clone returns a copy that shares nothing with v but Opaque values, and is no larger than need be.
func (v *Vector) Clone() *Vector { return Concat(v.Type, v) }
