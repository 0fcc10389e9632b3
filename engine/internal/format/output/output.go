// Package output holds the sinks that write files and streams.
//
// A [File] stages its target through package vfs, so that it appears only on success,
// and leaves the bytes to a [Format]. The text formats share [Text] (text.go).
// With PartitionBy it divides the rows among folders (partitions.go). compress.go compresses
// a file on several cores, and names.go refuses an extension that promises another format.
package output

import (
	"context"
	"fmt"
	"io"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// A Format writes one kind of file. Its concrete type must survive encoding/gob.
type Format interface {
	// Name is that of the call that writes it, such as WriteCSV.
	Name() string
	// Extension ends the names of parts.
	Extension() string
	// Begin starts a file on w, or refuses the columns. It writes nothing yet.
	Begin(w io.Writer, schema column.Schema) (Content, error)
}

// Content writes the bytes of one file. Its methods are those of [sink.Writer].
type Content interface {
	NewEncoder() sink.Encoder
	Write(block sink.Block) error
	Finish() error
}

// A File is the sink of one file, or of a folder of parts. It survives encoding/gob.
type File struct {
	Location    vfs.Location
	Format      Format
	Overwrite   bool
	PartitionBy []string
	// Job, if not empty, makes this the sink of that job's part Number.
	Job    string
	Number int
}

var _ sink.Parter = (*File)(nil)

func (f *File) String() string { return f.Format.Name() + " " + f.Location.String() }

// Open implements [sink.Sink].
func (f *File) Open(ctx context.Context, schema column.Schema) (_ sink.Writer, err error) {
	var target *vfs.Target
	switch {
	case len(f.PartitionBy) > 0:
		return f.openPartitions(ctx, schema)
	case f.Job == "":
		target, err = f.Location.Create(ctx, f.Overwrite)
	default:
		target, err = f.Location.CreatePart(ctx, f.Job, f.Number, f.Format.Extension(), f.replacing())
	}
	if err != nil {
		return nil, err
	}
	w, err := f.begin(target, schema)
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (f *File) replacing() vfs.Replacing {
	return vfs.Replacing{Overwrite: f.Overwrite, Partitions: len(f.PartitionBy) > 0}
}

// begin starts the format on a target, which it aborts if that fails.
func (f *File) begin(target *vfs.Target, schema column.Schema) (_ *writer, err error) {
	w := &writer{name: f.Location.String(), target: target}
	var out io.Writer = w.target
	if _, own := f.Format.(interface{ CompressesItself() }); f.Location.Compressed() && !own {
		w.compressor = &compressor{out: w.target, location: f.Location}
		out = w.compressor
	}
	if w.Content, err = f.Format.Begin(out, schema); err != nil {
		w.Abort()
		return nil, fmt.Errorf("%s: %w", f.Location, err)
	}
	return w, nil
}

// Part implements [sink.Parter].
func (f *File) Part(job string, part int) sink.Sink {
	one := *f
	one.Job, one.Number = job, part
	return &one
}

// CommitParts implements [sink.Parter].
func (f *File) CommitParts(ctx context.Context, job string) error {
	return f.Location.CommitParts(ctx, job, f.replacing())
}

// AbortParts implements [sink.Parter].
func (f *File) AbortParts(ctx context.Context, job string) {
	_ = f.Location.AbortParts(ctx, job) // parts that stay are hidden from readers
}

// A Stream is the sink of an io.Writer, which gets rows as they come.
type Stream struct {
	To     io.Writer
	Format Format
}

func (s Stream) String() string { return "Encode " + s.Format.Extension()[1:] }

// Open implements [sink.Sink].
func (s Stream) Open(_ context.Context, schema column.Schema) (_ sink.Writer, err error) {
	w := &writer{name: "output", target: vfs.Through(s.To, "output")}
	w.Content, err = s.Format.Begin(w.target, schema)
	return w, err
}

type writer struct {
	Content
	name       string
	target     *vfs.Target
	compressor *compressor
}

func (w *writer) NewEncoder() sink.Encoder { return encoder{w.Content.NewEncoder(), w.name} }

type encoder struct {
	sink.Encoder
	name string
}

func (e encoder) Encode(b *column.Batch) (sink.Block, error) {
	block, err := e.Encoder.Encode(b)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.name, err)
	}
	return block, nil
}

func (w *writer) Write(block sink.Block) error {
	err := w.Content.Write(block)
	if _, unnamed := err.(*refusal); unnamed {
		return fmt.Errorf("%s: %w", w.name, err)
	}
	return err
}

func (w *writer) Finish() error {
	err := w.Content.Finish()
	if err == nil && w.compressor != nil {
		err = w.compressor.finish()
	}
	if err != nil {
		return err
	}
	return w.target.Finish()
}

func (w *writer) Commit() error { return w.target.Commit() }

func (w *writer) Abort() {
	if w.compressor != nil {
		w.compressor.abandon()
	}
	if content, ok := w.Content.(interface{ Abort() }); ok {
		content.Abort()
	}
	w.target.Abort()
}
