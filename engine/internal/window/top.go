package window

import (
	"math"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
)

// TopWriter is [Window.Writer] for a window of one rank or dense_rank, of which only those up to top are wanted.
// It drops rows that are known to rank lower. Any others that do keep a rank beyond top, though maybe not their own.
func (w *Window) TopWriter(top int) column.Writer {
	return &topWriter{Window: w, out: w.Writer(), top: top, partitions: key.NewTable(w.input.Pick(w.partition))}
}

type topWriter struct {
	*Window
	out column.Writer
	top int

	partitions *key.Table // nil once they are too many
	// leaders has top words for each partition: the least of the order's first key so far, ascending.
	leaders []uint64

	ids, rows  []int32
	words      []uint64
	positioner column.Positioner
	gatherer   column.BatchGatherer
}

func (w *topWriter) Add(b *column.Batch, pos int64) error {
	if w.partitions == nil {
		return w.out.Add(b, pos)
	}
	w.ids = w.partitions.Insert(b.Pick(w.partition), w.ids)
	const mostBytes = 4 << 20
	wanted := w.partitions.Len() * w.top
	if w.partitions.Size()+8*int64(wanted) > min(w.space.Quota()/4, mostBytes) {
		w.partitions, w.leaders = nil, nil
		return w.out.Add(b, pos)
	}
	for len(w.leaders) < wanted {
		w.leaders = append(w.leaders, math.MaxUint64)
	}
	w.words, w.rows = w.order[0].Words(b.Cols[w.order[0].Col], w.words), w.rows[:0]
	for i, word := range w.words {
		leaders := w.leaders[int(w.ids[i])*w.top:][:w.top]
		if word <= leaders[w.top-1] {
			w.rows = append(w.rows, int32(i))
			w.admit(leaders, word)
		}
	}
	if len(w.rows) == 0 {
		return nil
	}
	return w.out.Add(w.gatherer.Gather(b.With(w.positioner.Positions(pos, b.Len)), w.rows), pos)
}

// admit puts a word among the leaders, and drops the last. A dense rank counts equal values once.
func (w *topWriter) admit(leaders []uint64, word uint64) {
	at, tied := slices.BinarySearch(leaders, word)
	if tied && w.specs[0].Func == "dense_rank" {
		return
	}
	copy(leaders[at+1:], leaders[at:])
	leaders[at] = word
}
