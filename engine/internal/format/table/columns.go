package table

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// A filler parses one wanted column for one worker.
type filler struct {
	*plan
	parser   *cell.Parser // for the file in hand
	null     marks        // further marks for a missing value
	notText  marks        // those and the ones that count only outside text columns
	verbatim bool
	borrow   bool // the vector and the chunk serve only until the next chunk

	v       *column.Vector
	refused []int  // the rows whose text does not fit, in order
	watch   *watch // of the chunk in hand
	escaped []int
	runs    cell.Runs // of the chunk in hand, if ordered
	ordered bool
	json    *json.ValueParser // if nested

	// Borrowed vectors use these.
	intStore   []int64
	floatStore []float64
	spanStore  []column.Span
}

// take returns room for n values: that in store, if batches are borrowed.
func take[T any](store *[]T, n int, borrow bool) []T {
	if !borrow {
		return make([]T, n)
	}
	*store = slices.Grow((*store)[:0], n)
	return (*store)[:n:n]
}

func (f *filler) setNull(i int) {
	if f.v.Null == nil {
		f.v.Null = make([]bool, f.v.Len)
	}
	f.v.Null[i] = true
}

// fill parses n cells into f.v, and lists the rows that do not fit in f.refused.
func (f *filler) fill(c *cells, n int) {
	f.v, f.refused = &column.Vector{Type: f.parser.Type, Len: n}, f.refused[:0]
	null := &f.notText
	if f.v.Type.Kind == column.String {
		null = &f.null
	}
	for i := 0; i < n && len(null.texts) > 0; i++ {
		if null.spell(c.text(i)) {
			f.setNull(i)
		}
	}
	if f.v.Type.Unmarshals() {
		f.fillNested(c)
		return
	}
	switch f.v.Type.Kind {
	case column.String:
		f.fillText(c)
	case column.Bool, column.Int, column.Uint, column.Float, column.Time, column.Decimal:
		f.fillScalars(c)
		f.markEqualNumbers()
	default:
		f.fillNested(c)
	}
}

func (f *filler) fillText(c *cells) {
	v := f.v
	v.Spans, v.Data, f.escaped = take(&f.spanStore, v.Len, f.borrow), c.data, f.escaped[:0]
	for i := c.spans(v.Spans, 0); i < v.Len; i = c.spans(v.Spans, i+1) {
		start, end, quoted := c.bounds(i)
		v.Spans[i] = column.Span{Off: start, Len: end - start}
		if quoted && (bytes.IndexByte(c.data[start:end], c.quote) >= 0 || c.escape != 0) {
			f.escaped = append(f.escaped, i)
		} else if !quoted && start == end && !f.verbatim {
			f.setNull(i)
		}
	}
	for i := 0; i < v.Len && f.unseen; i++ {
		if !v.IsNull(i) && !scalar.IsMissing(scalar.Trim(v.Bytes(i))) && !f.notText.match(v.Bytes(i)) {
			f.refused = append(f.refused, i) // the column's first value decides its type
			break
		}
	}
	if !f.borrow || len(f.escaped) > 0 {
		v.Data = detach(c.data, v.Spans)
	}
	for _, i := range f.escaped {
		text := v.Bytes(i)
		v.Spans[i].Len = uint32(len(Unescape(text[:0], text, c.quote, c.escape)))
	}
}

func (f *filler) fillScalars(c *cells) {
	v, p := f.v, f.parser
	plain := func(i int) int { return i }
	if v.Type.Kind == column.Float {
		v.Floats = take(&f.floatStore, v.Len, f.borrow)
	} else {
		v.Ints = take(&f.intStore, v.Len, f.borrow)
	}
	// The fast paths know only int64, so their results are checked for other integers.
	narrow := v.Type.Kind == column.Uint || v.Type.Kind == column.Int && v.Type.Go.Bits() < 64
	switch kind := v.Type.Kind; {
	case p.Guessed && p.Percent:
	case kind == column.Float && v.Type.Go.Bits() == 64:
		if !shortNumbers(c.data, c.at, c.stride, c.cut, byte(p.Mark), bitsOf(v.Floats)) {
			return
		}
		plain = func(i int) int { return c.floats(v.Floats, i, p.Mark) }
	case kind == column.Int || kind == column.Uint:
		if !shortNumbers(c.data, c.at, c.stride, c.cut, 0, v.Ints) && !narrow {
			return
		}
		plain = func(i int) int { return c.ints(v.Ints, i) }
	case kind == column.Time && p.Layout.Text == "" && p.Layouts&scalar.ISO != 0 && p.Zone == nil:
		plain = func(i int) int { return c.isoTimes(v.Ints, i, v.Type) }
	case kind == column.Time:
		v.Zone = p.Zone
	}
	for i := 0; i < v.Len; i++ {
		end := plain(i)
		for bits := 0; narrow && i < end; i++ {
			if bits == 0 {
				bits = v.Type.Go.Bits()
			}
			if x := v.Ints[i]; !v.IsNull(i) && (!column.Fits(x, v.Type.Kind, bits) || x < 0 && v.Type.Kind == column.Uint) {
				f.refused = append(f.refused, i)
			}
		}
		i = end
		if i < v.Len {
			f.fillScalar(scalar.Trim(c.text(i)), i)
		}
	}
}

func (f *filler) fillScalar(text []byte, i int) {
	v := f.v
	value := cell.Value{Zone: v.Zone}
	var ok bool
	if v.IsNull(i) || scalar.IsMissing(text) {
		f.setNull(i)
	} else if value, ok = f.parser.Parse(text); !ok && f.notText.match(text) {
		f.setNull(i)
		value = cell.Value{Zone: v.Zone}
	} else if !ok {
		f.refused = append(f.refused, i)
		value = cell.Value{Zone: v.Zone}
	}
	f.set(i, value)
}

// set stores value i, which comes after all that have been stored unless it is a time.
func (f *filler) set(i int, value cell.Value) {
	v := f.v
	if v.Type.Kind == column.Float {
		v.Floats[i] = value.Float
		return
	}
	v.Ints[i] = value.Int
	if v.Type.Kind == column.Decimal {
		if v.High == nil && value.High != value.Int>>63 {
			v.High = make([]int64, v.Len)
			for k, low := range v.Ints[:i] {
				v.High[k] = low >> 63
			}
		}
		if v.High != nil {
			v.High[i] = value.High
		}
		return
	}
	if value.Nanos != 0 {
		if v.Nanos == nil {
			v.Nanos = make([]int32, v.Len)
		}
		v.Nanos[i] = value.Nanos
	}
	if v.Zones == nil && value.Zone != v.Zone {
		v.Zones = slices.Repeat([]*time.Location{v.Zone}, v.Len)
	}
	if v.Zones != nil {
		v.Zones[i] = value.Zone
	}
}

// markEqualNumbers makes missing the numbers that equal a mark, however they are spelt.
func (f *filler) markEqualNumbers() {
	v := f.v
	if !v.Type.IsNumber() {
		return
	}
	for _, mark := range f.notText.numbers(f.parser.Mark) {
		float, isFloat := 0.0, false
		if v.Type.Kind == column.Float {
			float, isFloat = mark.Float(v.Type.Go.Bits())
		}
		whole, isWhole := mark.Int()
		exact, isExact := mark.Decimal()
		for i := range v.Len {
			var equal bool
			switch v.Type.Kind {
			case column.Float:
				equal = isFloat && cmp.Compare(v.Floats[i], float) == 0 // which NaN does with itself
			case column.Decimal:
				equal = isExact && v.Decimal(i).Equal(exact)
			default:
				equal = isWhole && v.Ints[i] == whole && (whole >= 0 || v.Type.Kind == column.Int)
			}
			if equal {
				f.setNull(i)
			}
		}
	}
}

// fillNested reads what has no fixed size: JSON for structs, lists and maps, base64 for
// bytes, and a type's own text.
func (f *filler) fillNested(c *cells) {
	marked := f.v
	f.v = column.New(marked.Type, marked.Len)
	var text []byte
	for i := range marked.Len {
		start, end, quoted := c.bounds(i)
		text = append(text[:0], c.data[start:end]...)
		if quoted {
			text = Unescape(text[:0], text, c.quote, c.escape)
		}
		if marked.IsNull(i) || marked.Type.IsDecimal() && f.notText.match(text) || len(text) == 0 && (!quoted || f.nested) {
			f.v.AppendNull()
		} else if !f.nested && !f.parser.Append(f.v, text) || f.nested && f.json.Append(f.v, text) != nil {
			f.v.AppendNull()
			f.refused = append(f.refused, i)
		}
	}
}

// refusal says why row i of c is in f.refused.
func (f *filler) refusal(c *cells, i int) string {
	start, end, quoted := c.bounds(i)
	text := c.data[start:end]
	if quoted {
		text = Unescape(nil, text, c.quote, c.escape)
	}
	if f.nested {
		if err := f.json.Append(column.New(f.v.Type, 1), text); err != nil {
			return err.Error()
		}
	}
	return f.parser.Refusal(text)
}
