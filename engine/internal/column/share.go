package column

import "iter"

// Rows may share a large value: their spans are then equal. That is what Take makes of a
// repeated row, and Load of values at one address. Whatever copies rows copies such a value once,
// so a batch's memory ([Batch.Used]) may be far less than its weight: the bytes of its values
// counted row by row. Whatever does spell out each row takes the batch in [Batch.Pieces].

// The lengths from which it pays to look for a repeat.
const (
	longText = 512
	longList = 32
)

// MaxBatchBytes is about the most that one batch should weigh where each row gets its own copy.
const MaxBatchBytes = 8 << 20

// repeats remembers where values have been copied to. The zero value is empty.
type repeats[K comparable] struct{ copies map[K]uint32 }

// find returns the place of the copy of a value. If there is none yet, it takes note that it will be at place.
func (r *repeats[K]) find(value K, place uint32) (_ uint32, found bool) {
	if at, found := r.copies[value]; found {
		return at, true
	}
	if r.copies == nil {
		r.copies = map[K]uint32{}
	}
	r.copies[value] = place
	return place, false
}

// textSize returns the bytes that spans refer to, counting a long text once.
func textSize(spans []Span) (size int) {
	var seen repeats[Span]
	for _, s := range spans {
		if s.Len >= longText {
			if _, found := seen.find(s, 0); found {
				continue
			}
		}
		size += int(s.Len)
	}
	return size
}

// worthSharing reports whether a list of n elements of type elem may be large.
func worthSharing(elem *Type, n int) bool { return n >= longList || n > 0 && !elem.Scalar() }

// Elements is [Vector.Flatten], except that lists that share their elements may go on doing so.
func (v *Vector) Elements() (spans []Span, rows []int32) {
	if inOrder(v.Spans) {
		return v.Flatten()
	}
	var seen repeats[Span]
	spans = make([]Span, v.Len)
	for i, s := range v.Spans {
		if v.IsNull(i) {
			continue
		}
		spans[i] = Span{uint32(len(rows)), s.Len}
		found := false
		if worthSharing(v.Type.Elem, int(s.Len)) {
			spans[i].Off, found = seen.find(s, spans[i].Off)
		}
		for k := uint32(0); k < s.Len && !found; k++ {
			rows = append(rows, int32(s.Off+k))
		}
	}
	return spans, rows
}

// inOrder reports whether each span begins after those before it, so that none is repeated.
func inOrder(spans []Span) bool {
	end := uint32(0)
	for _, s := range spans {
		if s.Len == 0 {
			continue
		}
		if s.Off < end {
			return false
		}
		end = s.Off + s.Len
	}
	return true
}

// Pieces cuts b into ranges of rows that weigh at most so many bytes, or are one row. Columns may be nil.
func (b *Batch) Pieces(bytes int64) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		light := b.isPlainlyLight(bytes)
		for from, rows := 0, b.Len; from < b.Len; rows *= 2 {
			rows = min(rows, b.Len-from)
			for !light && rows > 1 && weigh(b.Cols, from, from+rows, bytes) > bytes {
				rows /= 2
			}
			if !yield(from, from+rows) {
				return
			}
			from += rows
		}
	}
}

// isPlainlyLight reports that b weighs at most so many bytes even if each row has all of its text, as with a short dictionary.
func (b *Batch) isPlainlyLight(bytes int64) bool {
	for _, v := range b.Cols {
		if v == nil {
			continue
		}
		if v.Children != nil || v.Objects != nil {
			return false
		}
		bytes -= int64(len(v.Data)) * int64(b.Len)
	}
	return bytes >= 0
}

// Weight returns the bytes of b's texts, lists and objects, counted for each row that has them.
func (b *Batch) Weight() int64 { return weigh(b.Cols, 0, b.Len, 1<<62) }

// weigh returns the weight of some rows, or any figure above enough as soon as it is past that.
func weigh(vectors []*Vector, from, to int, enough int64) (weight int64) {
	for _, v := range vectors {
		if v == nil || weight > enough {
			continue
		}
		switch v.Type.Kind {
		case String, Bytes:
			for _, s := range v.Spans[from:to] {
				weight += int64(s.Len)
			}
		case Struct:
			weight += weigh(v.Children, from, to, enough-weight)
		case List:
			weight += v.weighLists(from, to, enough-weight)
		case Opaque:
			_, all := objectsSize(v.Objects[from:to])
			weight += all
		}
	}
	return weight
}

func (v *Vector) weighLists(from, to int, enough int64) (weight int64) {
	width := int64(v.Type.Elem.Go.Size())
	for spans := v.Spans[from:to]; len(spans) > 0 && weight <= enough; {
		// Lists that follow each other are weighed as one.
		start, end := spans[0].Off, spans[0].Off
		for len(spans) > 0 && (spans[0].Off == end || spans[0].Len == 0) {
			end += spans[0].Len
			spans = spans[1:]
		}
		weight += int64(end-start) * max(width, 8)
		if end > start && weight <= enough {
			weight += weigh(v.Children, int(start), int(end), enough-weight)
		}
	}
	return weight
}
