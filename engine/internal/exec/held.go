package exec

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/spill"
)

// holdRows is how many rows a streaming sink waits for. A job with fewer
// shows nothing if it fails, and need not read its input twice to settle its types.
const holdRows = 1 << 16

// A heldWriter keeps rows from a [sink.Direct] while the job may still run again.
type heldWriter struct {
	scope   *scope
	figures *job.Operator // its rows are those that the sink has been given
	pace    bind.Pace
	sink    sink.Direct
	schema  column.Schema
	streams bool // whether it may let go before the end

	buffer *spill.Buffer
	rows   column.Writer
	count  int64

	released atomic.Bool
	target   sink.Writer // from then on
	encoder  sink.Encoder
	encoders sync.Mutex // guards target.NewEncoder
}

// unencoded is the block of a batch that came before the sink was open.
type unencoded struct{ *column.Batch }

// encoded is the sink's own block, of so many rows.
type encoded struct {
	block sink.Block
	rows  int
}

type heldEncoder struct {
	writer *heldWriter
	target sink.Encoder
}

func (h *heldWriter) NewEncoder() sink.Encoder { return &heldEncoder{writer: h} }

func (e *heldEncoder) Encode(b *column.Batch) (sink.Block, error) {
	if !e.writer.released.Load() {
		return unencoded{b.Clone()}, nil
	}
	if e.target == nil {
		e.writer.encoders.Lock()
		e.target = e.writer.target.NewEncoder()
		e.writer.encoders.Unlock()
	}
	block, err := e.target.Encode(b)
	return encoded{block, b.Len}, err
}

func (h *heldWriter) Write(block sink.Block) error {
	b, ok := block.(unencoded)
	switch {
	case !ok:
		h.figures.Due.Add(int64(block.(encoded).rows))
		return h.deliver(block.(encoded))
	case h.target != nil:
		h.figures.Due.Add(int64(b.Len))
		return h.pass(b.Batch)
	}
	if err := h.rows.Add(b.Batch, h.count); err != nil {
		return err
	}
	h.count += int64(b.Len)
	if !h.streams || h.count < holdRows && !h.scope.inStep {
		return nil
	}
	if err := h.scope.settle(h.scope.ctx); err != nil {
		return err
	}
	return h.release()
}

func (h *heldWriter) pass(b *column.Batch) error {
	block, err := h.encoder.Encode(b)
	if err != nil {
		return err
	}
	return h.deliver(encoded{block, b.Len})
}

// deliver writes a block. One that is still a batch is for the user's code, and goes in runs.
func (h *heldWriter) deliver(e encoded) error {
	b, inRuns := e.block.(*column.Batch)
	for done := 0; done < e.rows; {
		block, rows := e.block, e.rows
		if inRuns {
			rows = h.pace.Next(e.rows - done)
			block = slice(b, done, done+rows)
		}
		start := time.Now()
		if err := h.target.Write(block); err != nil {
			return err
		}
		h.pace.Took(rows, time.Since(start))
		h.figures.Rows.Add(int64(rows))
		h.figures.Called.Add(int64(rows))
		done += rows
	}
	return nil
}

func (h *heldWriter) release() error {
	h.scope.final = true
	h.scope.job.BeforeOutput()
	defer h.buffer.Close()
	held, err := h.buffer.Finish(1)
	if err != nil {
		return err
	}
	target, err := h.sink.Open(h.scope.ctx, h.schema)
	if err != nil {
		return err
	}
	h.target, h.encoder = target, target.NewEncoder()
	h.released.Store(true)
	h.figures.Due.Add(h.count)
	return held.Each(h.pass)
}

func (h *heldWriter) Finish() error {
	if h.target == nil {
		if err := h.release(); err != nil {
			return err
		}
	}
	return h.target.Finish()
}

func (h *heldWriter) Commit() error { return h.target.Commit() }

func (h *heldWriter) Abort() {
	if h.released.Load() {
		h.target.Abort()
	}
}
