package aggregate

import (
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// seal works out the answers, once all values are in.
func (s *bag) seal() error {
	switch {
	case s.err != nil:
		return s.err
	case s.sorted != nil:
		return s.sealSorted()
	case s.fn == CountDistinct:
		s.sealDistinct()
	case s.fn == List:
		s.sealLists()
	default:
		s.sealQuantiles()
	}
	s.log, s.seen = nil, nil
	return nil
}

func (s *bag) sealQuantiles() {
	starts := s.starts()
	values, next := make([]float64, starts[s.groups]), slices.Clone(starts)
	for _, b := range s.log {
		for i, g := range b.Cols[0].Ints {
			values[next[g]] = b.Cols[1].Floats[i]
			next[g]++
		}
	}
	for _, q := range s.qs {
		answer := column.New(column.Float64Type, s.groups)
		for g := range s.groups {
			if group := values[starts[g]:starts[g+1]]; len(group) == 0 {
				answer.AppendNull()
			} else {
				answer.AppendFloat(quantile(group, q))
			}
		}
		s.answers = append(s.answers, answer)
	}
}

func (s *bag) sealDistinct() {
	counts := make([]int64, s.groups)
	s.answers = []*column.Vector{column.FromInts(column.Int64Type, counts)}
	count := func(distinct *key.Table) {
		for _, g := range distinct.Keys().Cols[0].Ints {
			counts[g]++
		}
	}
	if s.seen != nil {
		count(s.seen)
		return
	}
	// Divide the log by hash, so that each share's table stays in the cache.
	const shareBits = 8
	var shares [1 << shareBits][]*column.Batch
	var rows [1 << shareBits][]int32
	var hashes []uint64
	for k, whole := range s.log {
		s.log[k] = nil
		for _, b := range whole.Split(16 * column.BatchRows) {
			hashes = key.Hash(b.Cols, b.Len, hashes)
			for i, h := range hashes {
				rows[h>>(64-shareBits)] = append(rows[h>>(64-shareBits)], int32(i))
			}
			for share := range shares {
				shares[share], rows[share] = append(shares[share], b.Take(rows[share])), rows[share][:0]
			}
		}
	}
	distinct := key.NewTable(s.schema)
	for _, share := range &shares {
		distinct.Reset()
		for _, b := range share {
			s.ids = distinct.Insert(b, s.ids)
		}
		count(distinct)
	}
}

func (s *bag) sealLists() {
	starts, all := s.starts(), column.ConcatBatches(s.schema, s.log...)
	lists := &column.Vector{Len: s.groups, Spans: make([]column.Span, s.groups), Null: make([]bool, s.groups)}
	for g := range s.groups {
		lists.Spans[g] = column.Span{Off: uint32(starts[g]), Len: uint32(starts[g+1] - starts[g])}
		lists.Null[g] = lists.Spans[g].Len == 0
	}
	lists.Type = column.ListOf(s.schema[1].Type)
	lists.Children = []*column.Vector{all.Cols[1].Take(key.Sort(all, key.Ascending([]int{0, 2})))}
	s.answers = []*column.Vector{lists}
}

// sealSorted reads the answers off the values as they pass by in order.
func (s *bag) sealSorted() error {
	stream, err := s.sorted.Finish(1)
	if err != nil {
		return err
	}
	distinct := make([]int64, s.groups)
	for range s.qs {
		s.answers = append(s.answers, column.Nulls(column.Float64Type, s.groups))
	}
	var previous *column.Batch
	var previousRow int
	var rank int64 // of the value within its group
	err = stream.Each(func(b *column.Batch) error {
		for i, g := range b.Cols[0].Ints {
			if rank++; previous == nil || g != previous.Cols[0].Ints[previousRow] {
				rank = 0
			}
			if s.fn == CountDistinct && (rank == 0 || key.Compare(b.Cols[1], i, previous.Cols[1], previousRow) != 0) {
				distinct[g]++
			}
			for k, q := range s.qs {
				answer := s.answers[k]
				if below, fraction := locate(s.counts[g], q); rank == below {
					answer.Floats[g], answer.Null[g] = b.Cols[1].Floats[i], false
				} else if rank == below+1 {
					answer.Floats[g] = interpolate(answer.Floats[g], b.Cols[1].Floats[i], fraction)
				}
			}
			previous, previousRow = b, i
		}
		return nil
	})
	if s.fn == CountDistinct {
		s.answers = []*column.Vector{column.FromInts(column.Int64Type, distinct)}
	}
	return err
}

func (s *bag) result(spec Spec, t *column.Type, groups []int32) (*column.Vector, error) {
	if s.fn == Quantile {
		return typed(s.answers[slices.Index(s.qs, spec.Q)].Take(groups), t), nil
	}
	return s.answers[0].Take(groups).Retype(t), nil
}
