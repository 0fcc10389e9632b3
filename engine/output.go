package engine

import (
	"context"
	"fmt"
	"reflect"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/values"
)

// fileOutput is the OutputFormat of a file.
type fileOutput struct{ sink sink.Sink }

// printOutput is the OutputFormat that prints.
type printOutput struct{}

func (d *DataSet) sinkFor(format OutputFormat) (sink.Sink, error) {
	node, err := d.current()
	if err != nil {
		return nil, err
	}
	switch format := format.(type) {
	case fileOutput:
		return format.sink, nil
	case printOutput:
		return direct{Sink: d.env.printSink(node.Record)}, nil
	}
	target, err := d.env.formatSink(format, node)
	return direct{Sink: target, format: format}, err
}

// direct marks a sink that cannot take rows back.
type direct struct {
	sink.Sink
	streams bool
	format  OutputFormat // the user's, if it calls one
}

// formatsOf lists the user's formats among a job's sinks.
func formatsOf(roots []*plan.Node) (formats []any) {
	for _, root := range roots {
		if target, _ := root.Op.(plan.Write).Sink.(direct); target.format != nil {
			formats = append(formats, target.format)
		}
	}
	return formats
}

func (d direct) Streams() bool { return d.streams }

// A funcSink passes a job's rows to code in this process.
type funcSink struct {
	name string
	open func(context.Context, column.Schema) (*funcWriter, error)
}

func (s funcSink) String() string { return s.name }

func (s funcSink) Open(ctx context.Context, schema column.Schema) (sink.Writer, error) {
	w, err := s.open(ctx, schema)
	if err != nil {
		return nil, err
	}
	return w, nil
}

// A funcWriter is a sink.Writer made of functions, all but write of which may be nil.
type funcWriter struct {
	encode func(*column.Batch) (sink.Block, error) // by default, a copy of the batch
	write  func(sink.Block) error
	finish func() error
	abort  func()
}

func (w *funcWriter) NewEncoder() sink.Encoder { return w }

func (w *funcWriter) Encode(b *column.Batch) (sink.Block, error) {
	if w.encode == nil {
		return b.Clone(), nil
	}
	return w.encode(b)
}

func (w *funcWriter) Write(block sink.Block) error { return w.write(block) }

func (w *funcWriter) Finish() error {
	if w.finish == nil {
		return nil
	}
	return w.finish()
}

func (w *funcWriter) Commit() error { return nil }

func (w *funcWriter) Abort() {
	if w.abort != nil {
		w.abort()
	}
}

// printSink keeps the rows, and then has the console print them as a DataSet of their own.
func (e *Environment) printSink(record reflect.Type) sink.Sink {
	return funcSink{"Output", func(ctx context.Context, schema column.Schema) (*funcWriter, error) {
		settings := e.jobSettings()
		space := spill.NewSpace(ctx, settings.Budget, settings.Codecs)
		buffer := spill.NewBuffer(space, schema)
		writer, rows := buffer.Writer(), int64(0)
		write := func(block sink.Block) error {
			b := block.(*column.Batch)
			rows += int64(b.Len)
			return writer.Add(b, rows-int64(b.Len))
		}
		finish := func() error {
			defer space.Close()
			if _, err := buffer.Finish(1); err != nil {
				return err
			}
			printer := &Environment{ctx: ctx, shared: &shared{
				executor: exec.Local{}, codecs: e.codecs, unlisted: true,
				host: e.currentHost(), console: e.currentConsole(), settings: defaultSettings(), budget: settings.Budget,
			}}
			kept := values.Stored{Fields: schema, Rows: rows, Stream: buffer.Stream}
			return printer.fromRead(plan.Read{Source: kept}, record).Print()
		}
		return &funcWriter{write: write, finish: finish, abort: space.Close}, nil
	}}
}

// formatSink passes the records of node to a user's OutputFormat.
func (e *Environment) formatSink(format OutputFormat, node *plan.Node) (sink.Sink, error) {
	var fn *bind.Func
	if write := methodOr(format, "WriteRecord"); write.IsValid() {
		fn, _ = bind.Inspect(write.Interface(), 0)
	}
	if fn == nil || len(fn.Operands) != 1 || len(fn.Params) != 1 {
		return nil, bind.ShapeError(format, "a file format such as engine.CSVFile(path), a func(T) error, or a value with the method WriteRecord(T) error")
	}
	openFormat, err := e.optionalMethod(format, "Open")
	if err != nil {
		return nil, err
	}
	closeFormat, err := e.optionalMethod(format, "Close")
	if err != nil {
		return nil, err
	}
	_, err = bind.Bind(fn.Param(0), node.Schema(), node.Record)
	return funcSink{"Output " + bind.TypeName(format), func(ctx context.Context, schema column.Schema) (*funcWriter, error) {
		binding, err := bind.Bind(fn.Param(0), schema, node.Record)
		if err != nil {
			return nil, err
		}
		caller := bind.NewCaller(ctx, e.currentHost(), fn, nil)
		write := func(block sink.Block) error {
			b := block.(*column.Batch)
			stored, unfit := binding.Store(b, caller.Slots(0, b.Len), true)
			done, err := caller.Call(stored)
			if err = firstError(err, unfit); err != nil {
				return fmt.Errorf("Output: %w\n  record: %s", err, binding.Show(b, done))
			}
			return nil
		}
		closed := false
		finish := func() error {
			if closed {
				return nil
			}
			closed = true
			return closeFormat()
		}
		return &funcWriter{write: write, finish: finish, abort: func() { _ = finish() }}, openFormat()
	}}, err
}

// optionalMethod returns a call of a format's method without arguments, which does nothing if there is none.
func (e *Environment) optionalMethod(format any, name string) (func() error, error) {
	call := func() error { return nil }
	if method := reflect.ValueOf(format).MethodByName(name); method.IsValid() {
		switch method := method.Interface().(type) {
		case func() error:
			call = method
		case func():
			call = func() error { method(); return nil }
		default:
			return nil, fmt.Errorf("method %s: %w", name, bind.ShapeError(method, "func() error"))
		}
	}
	return func() error {
		if err := bind.Guard(e.currentHost(), call); err != nil {
			return fmt.Errorf("Output: %s: %w", name, err)
		}
		return nil
	}, nil
}
