package window

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/spill"
)

// A place is where a row stands. Its peers are the rows of its partition that tie with it in the order.
type place struct {
	row              int64
	partition, peers aggregate.Span
	group            int64 // how many sets of peers come before its own in the partition
}

// An evaluator computes a function for the next rows of a scan, which are b.
type evaluator func(b *column.Batch, places []place) (*column.Vector, error)

// A scan goes once through some whole partitions.
type scan struct {
	*Window
	rows       *pages
	bounds     []int64 // where each partition starts, and then the end
	findsPeers bool
	peerBounds []int32 // where the next set of peers starts, and those after it

	at      place // of the next row
	entered int   // partitions so far
	places  []place
}

// next returns some more rows and their places, or nil at the end.
func (s *scan) next() (*column.Batch, []place) {
	at := s.at
	if at.row == s.bounds[len(s.bounds)-1] {
		return nil, nil
	}
	b, first := s.rows.At(at.row)
	b = b.Slice(first, min(first+column.BatchRows, b.Len))
	s.places = column.Grow(s.places[:0], b.Len)
	for range b.Len {
		if at.row == at.partition.To {
			s.entered++
			at.partition, at.group = aggregate.Span{From: at.row, To: s.bounds[s.entered]}, -1
		}
		if s.findsPeers && at.row == at.peers.To {
			at.peers = aggregate.Span{From: at.row, To: s.endOfNextPeers(at)}
			at.group++
		}
		s.places = append(s.places, at)
		at.row++
	}
	s.at = at
	return b, s.places
}

// endOfNextPeers is endOfPeers for each set of peers in turn. In one batch they are all found at once.
func (s *scan) endOfNextPeers(at place) int64 {
	if s.rows.only == nil {
		return s.endOfPeers(at.row, at.partition.To)
	}
	if at.row == 0 {
		s.peerBounds = key.Bounds(s.rows.only, slices.Concat(s.partition, key.Columns(s.order)))
	}
	s.peerBounds = s.peerBounds[1:]
	return int64(s.peerBounds[0])
}

// endOfPeers returns the first row after this one that does not tie with it, or limit.
func (s *scan) endOfPeers(row, limit int64) int64 {
	if len(s.order) == 0 {
		return limit
	}
	b, i := s.rows.At(row)
	for row++; row < limit; row++ {
		if other, j := s.rows.At(row); key.CompareRows(b, i, other, j, s.order) != 0 {
			break
		}
	}
	return row
}

func (s *scan) newEvaluator(spec Spec) (evaluator, error) {
	spec = spec.resolved()
	if fn := Lookup(spec.Func); fn != nil {
		return fn.start(s, spec), nil
	}
	if spec.Frame.isPartition(s.order) {
		return s.ofPartitions(spec.Spec)
	}
	slider, err := aggregate.NewSlider(s.space, spec.Spec, s.input, s.rows)
	frames := s.newFramer(spec.Frame)
	return func(b *column.Batch, places []place) (*column.Vector, error) {
		v, err := slider.Next(frames.of(b, places))
		return v, s.inPartition(err, func(frame int) int64 { return places[frame].row })
	}, err
}

// inPartition names the partition in which an aggregate has no result. rowOf gives a row of its group or frame.
func (s *scan) inPartition(err error, rowOf func(index int) int64) error {
	failed, is := errors.AsType[*aggregate.ResultError](err)
	if !is {
		return err
	}
	b, i := s.rows.At(rowOf(failed.Index))
	return aggregate.InGroup(err, s.input.Pick(s.partition), b.Pick(s.partition), i)
}

// ofPartitions computes an aggregate once for each partition.
func (s *scan) ofPartitions(spec aggregate.Spec) (evaluator, error) {
	if s.rows.only == nil {
		result, err := s.ofStoredPartition(spec)
		return func(b *column.Batch, _ []place) (*column.Vector, error) {
			return result.Take(make([]int32, b.Len)), nil
		}, s.inPartition(err, func(int) int64 { return 0 })
	}
	ids := make([]int32, s.rows.only.Len)
	for g := range len(s.bounds) - 1 {
		for row := s.bounds[g]; row < s.bounds[g+1]; row++ {
			ids[row] = int32(g)
		}
	}
	results, err := aggregate.OfGroups(s.space, spec, s.input, s.rows.only, ids, len(s.bounds)-1)
	return func(b *column.Batch, places []place) (*column.Vector, error) {
		return results.Take(ids[places[0].row:][:b.Len]), nil
	}, s.inPartition(err, func(g int) int64 { return s.bounds[g] })
}

func (s *scan) ofStoredPartition(spec aggregate.Spec) (result *column.Vector, err error) {
	a, err := aggregate.New(s.space, s.input, nil, []aggregate.Spec{spec})
	if err != nil {
		return nil, err
	}
	defer a.Close()
	writer, pos := a.Writer(), int64(0)
	err = spill.EachBatch(s.rows.blocks, func(b *column.Batch) error {
		pos += int64(b.Len)
		return writer.Add(b, pos-int64(b.Len))
	})
	if err != nil {
		return nil, err
	}
	row, err := a.Finish(1)
	if err != nil {
		return nil, err
	}
	err = row.Each(func(b *column.Batch) error {
		result = b.Cols[0]
		return nil
	})
	return result, err
}
