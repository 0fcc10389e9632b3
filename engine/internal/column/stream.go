package column

// A Writer takes the input of an operator from one goroutine.
//
// Row i of the batch has position pos+i in the whole input. Positions give the input's
// order: they are not negative, no two rows share one, and gaps are fine. Batches may
// come in any order. The writer copies what it keeps.
type Writer interface {
	Add(b *Batch, pos int64) error
}

// Positions returns the vector pos, pos+1, ... of n values.
func Positions(pos int64, n int) *Vector { return new(Positioner).Positions(pos, n) }

// A Positioner is [Positions] with memory that is used again: a result lasts until the next call.
type Positioner struct{ values []int64 }

// Positions returns the vector pos, pos+1, ... of n values.
func (p *Positioner) Positions(pos int64, n int) *Vector {
	p.values = Grow(p.values[:0], n)
	values := p.values[:n:n]
	for i := range values {
		values[i] = pos + int64(i)
	}
	return FromInts(Int64Type, values)
}

// PositionField describes a column of [Positions].
var PositionField = Field{Name: "position", Type: Int64Type}

// A Stream is the output of an operator. Each call returns the next [Part], or nil at
// the end. Calls must not overlap, but the parts may run at once on any goroutines.
type Stream func() (Part, error)

// A Part produces a stretch of a stream's rows, in order. It is run at most once.
type Part func(emit func(*Batch) error) error

// Each runs the whole stream on the calling goroutine.
func (s Stream) Each(emit func(*Batch) error) error {
	for {
		part, err := s()
		if part == nil || err != nil {
			return err
		}
		if err := part(emit); err != nil {
			return err
		}
	}
}

// StreamOf returns a stream with one part for each batch.
func StreamOf(batches ...*Batch) Stream {
	return Parts(len(batches), func(i int, emit func(*Batch) error) error { return emit(batches[i]) })
}

// Then returns a stream of the parts of s, then those of next.
func (s Stream) Then(next Stream) Stream {
	return func() (Part, error) {
		if s != nil {
			if part, err := s(); part != nil || err != nil {
				return part, err
			}
			s = nil
		}
		return next()
	}
}

// Map returns a stream of f of each batch of s.
func (s Stream) Map(f func(*Batch) *Batch) Stream {
	return func() (Part, error) {
		part, err := s()
		if part == nil {
			return nil, err
		}
		return func(emit func(*Batch) error) error {
			return part(func(b *Batch) error { return emit(f(b)) })
		}, nil
	}
}

// Parts returns a stream of n parts, where part i is run(i, emit).
func Parts(n int, run func(i int, emit func(*Batch) error) error) Stream {
	next := 0
	return func() (Part, error) {
		if next == n {
			return nil, nil
		}
		i := next
		next++
		return func(emit func(*Batch) error) error { return run(i, emit) }, nil
	}
}
