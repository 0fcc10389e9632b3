package stage

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/expr"
	"github.com/sluice/sluice/engine/internal/flink/block"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/values"
)

// A Port is where the edges of one subtask end.
type Port struct {
	Job      string // under which parts of files are staged
	Subtask  int
	In       *block.Inbox
	Out      *block.Outbox
	ToClient io.Writer
	Space    *spill.Space
	Codecs   *codec.Registry

	Sent map[uint64]int64 // the rows that each edge was given, by its channel
}

// A way is how the blocks of an edge travel.
type way int

const (
	shuffled  way = iota // each to its target
	broadcast            // each to every subtask
	kept                 // to a data set, or from one
	supplied             // from the client, in the jar
	collected            // to the client, in the report
)

// An Edge takes rows from the subtasks of one stage to those of another.
type Edge struct {
	Channel uint64

	way              way
	from, to         *Stage // nil outside the job
	output           int    // its number among those of from
	senders, targets int
	route            route

	schema  column.Schema
	most    int64 // the first rows of each sender that travel, or plan.NoLimit
	sampled *keys // if not nil, each sender ends with a sample of these
}

func (c *cutter) newEdge(w way, schema column.Schema) *Edge {
	c.channels++
	return &Edge{Channel: c.Seed + c.channels, way: w, schema: schema, most: plan.NoLimit}
}

func (e *Edge) codec(registry *codec.Registry) *codec.Codec { return codec.New(e.schema, registry) }

// send ends a stream in a new edge.
func (c *cutter) send(in stream, w way, targets int, r route) *Edge {
	e := c.newEdge(w, in.node.Schema())
	e.from, e.output, e.senders, e.targets, e.route = in.stage, len(in.stage.outputs), in.stage.Parallelism, targets, r
	in.stage.outputs = append(in.stage.outputs, e)
	in.stage.Roots = append(in.stage.Roots, plan.NewWrite(plan.Write{Sink: edgeSink{e}}, in.node))
	return e
}

// receive starts a stream of a stage at an edge, whose rows have these columns.
func (c *cutter) receive(e *Edge, to *Stage, columns []expr.Column) stream {
	e.to, to.inputs = to, append(to.inputs, e)
	op := plan.Read{Source: edgeSource{e}, Columns: columns, From: column.Range(0, len(columns))}
	return stream{stage: to, node: &plan.Node{Op: op, Columns: columns}, edge: e}
}

type edgeSink struct{ edge *Edge }

func (edgeSink) String() string { return "Send" }

func (s edgeSink) Open(context.Context, column.Schema) (sink.Writer, error) {
	out, err := s.edge.newSender()
	return writer{out.add, out.finish}, err
}

// A writer is a sink.Writer for a worker, whose one goroutine brings the batches in order.
type writer struct {
	add    func(*column.Batch) error
	finish func() error
}

func (w writer) NewEncoder() sink.Encoder                   { return w }
func (w writer) Encode(b *column.Batch) (sink.Block, error) { return nil, w.add(b) }
func (writer) Write(sink.Block) error                       { return nil }
func (w writer) Finish() error                              { return w.finish() }
func (writer) Commit() error                                { return nil }
func (writer) Abort()                                       {}

// blockBytes is large enough that Flink's cost for each record does not count.
const blockBytes = 256 << 10

// A sender gathers one subtask's rows for each target, and sends them in blocks.
type sender struct {
	*Edge
	port      *Port
	codec     *codec.Codec
	partition partitioner
	sampler   *sampler
	sent      int64

	waiting []*column.Batch // by target
	blocks  []int32         // how many each has been sent

	targetOf   []int // by row
	targetRows [][]int32
	encoded    []byte
}

func (e *Edge) newSender() (*sender, error) {
	port := e.from.port
	s := &sender{Edge: e, port: port, codec: e.codec(port.Codecs), blocks: make([]int32, e.targets), targetRows: make([][]int32, e.targets)}
	for range e.targets {
		s.waiting = append(s.waiting, column.NewBatch(e.schema, 0))
	}
	if e.sampled != nil {
		s.sampler = newSampler(*e.sampled, e.senders)
	}
	var err error
	s.partition, err = e.route(e)
	return s, err
}

func (s *sender) add(b *column.Batch) error {
	sent := s.sent
	s.sent += int64(b.Len)
	if s.most != plan.NoLimit {
		b = b.Slice(0, int(min(max(s.most-sent, 0), int64(b.Len))))
	}
	if s.sampler != nil {
		s.sampler.add(b, sent)
	}
	s.targetOf = slices.Grow(s.targetOf[:0], b.Len)[:b.Len]
	if err := s.partition(b, sent, s.targetOf); err != nil {
		return err
	}
	for row, target := range s.targetOf {
		s.targetRows[target] = append(s.targetRows[target], int32(row))
	}
	for target, rows := range s.targetRows {
		if len(rows) == 0 {
			continue
		}
		waiting := s.waiting[target]
		waiting.AppendRows(b, rows)
		s.targetRows[target] = rows[:0]
		if waiting.Used() >= blockBytes || waiting.Len >= 8*column.BatchRows {
			if err := s.flush(target); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sender) flush(target int) (err error) {
	if s.waiting[target].Len == 0 {
		return nil
	}
	if s.encoded, err = s.codec.Append(s.encoded[:0], s.waiting[target]); err != nil {
		return err
	}
	s.waiting[target].Reset()
	return s.write(target, s.encoded, false)
}

func (s *sender) write(target int, payload []byte, last bool) error {
	h := block.Header{Target: int32(target), Channel: s.Channel, Sender: int32(s.port.Subtask), Number: s.blocks[target], Last: last}
	s.blocks[target]++
	switch s.way {
	case collected:
		return block.Write(s.port.ToClient, h, payload)
	case broadcast:
		h.Target = block.Everyone
	}
	return s.port.Out.Send(s.output, h, payload)
}

// finish ends each target's blocks with a summary of all the sender's rows.
func (s *sender) finish() (err error) {
	s.port.Sent[s.Channel] = s.sent
	summary := binary.AppendVarint(nil, s.sent)
	if s.sampler != nil {
		summary, err = codec.New(s.sampled.schema, s.port.Codecs).Append(summary, s.sampler.rows)
	}
	for target := 0; target < s.targets && err == nil; target++ {
		if err = s.flush(target); err == nil {
			err = s.write(target, summary, true)
		}
	}
	return err
}

// A summary describes all that one sender has sent, to whichever target.
type summary struct {
	rows   int64
	sample *column.Batch
}

func (e *Edge) summaries() ([]summary, error) {
	_, lasts, err := e.to.port.In.Channel(e.Channel, e.senders)
	if err != nil {
		return nil, err
	}
	summaries := make([]summary, len(lasts))
	for i, last := range lasts {
		payload, err := last.Payload()
		rows, size := binary.Varint(payload)
		summaries[i].rows = rows
		if err == nil && e.sampled != nil {
			summaries[i].sample, err = codec.New(e.sampled.schema, e.to.port.Codecs).Decode(payload[size:])
		}
		if err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

// count returns the rows of the senders before this subtask, and of all.
func (e *Edge) count() (before, total int64, err error) {
	summaries, err := e.summaries()
	for sender, s := range summaries {
		total += s.rows
		if sender < e.to.port.Subtask {
			before = total
		}
	}
	return before, total, err
}

// Stream returns the rows of the edge in an inbox.
func (e *Edge) Stream(in *block.Inbox, registry *codec.Registry, batchRows int) (column.Stream, error) {
	blocks, _, err := in.Channel(e.Channel, e.senders)
	decoder := e.codec(registry)
	return column.Parts(len(blocks), func(i int, emit func(*column.Batch) error) error {
		payload, err := blocks[i].Payload()
		if err != nil {
			return err
		}
		b, err := decoder.Decode(payload)
		if err != nil {
			return err
		}
		for from := 0; from < b.Len && err == nil; from += batchRows {
			err = emit(b.Slice(from, min(from+batchRows, b.Len)))
		}
		return err
	}), err
}

func (e *Edge) received(batchRows int) (column.Stream, error) {
	return e.Stream(e.to.port.In, e.to.port.Codecs, batchRows)
}

type edgeSource struct{ edge *Edge }

func (s edgeSource) Schema() column.Schema { return s.edge.schema }
func (edgeSource) String() string          { return "Receive" }
func (edgeSource) Size() int64             { return 0 }

func (s edgeSource) Open(_ context.Context, request source.Request) (source.Reader, error) {
	rows, err := s.edge.received(request.BatchRows)
	return &values.StreamReader{Stream: rows.Map(func(b *column.Batch) *column.Batch { return b.Pick(request.Columns) })}, err
}

// Supply divides the client's rows evenly among the subtasks
// that read the edge. It returns the number of their stage, and the blocks of each.
func (g *Graph) Supply(e *Edge, batches []*column.Batch, registry *codec.Registry) (stage int, files [][]byte, err error) {
	total, parts := 0, e.to.Parallelism
	for _, b := range batches {
		total += b.Len
	}
	encoder, taken := e.codec(registry), 0
	for part := range parts {
		var file bytes.Buffer
		h := block.Header{Target: int32(part), Channel: e.Channel}
		for left := (total + parts - 1 - part) / parts; left > 0; h.Number++ {
			b := batches[0].Slice(taken, min(taken+left, batches[0].Len))
			left, taken = left-b.Len, taken+b.Len
			if taken == batches[0].Len {
				batches, taken = batches[1:], 0
			}
			payload, err := encoder.Append(nil, b)
			if err == nil {
				err = block.Write(&file, h, payload)
			}
			if err != nil {
				return 0, nil, err
			}
		}
		h.Last = true
		if err := block.Write(&file, h, nil); err != nil {
			return 0, nil, err
		}
		files = append(files, file.Bytes())
	}
	return slices.Index(g.Stages, e.to), files, nil
}
