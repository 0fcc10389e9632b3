package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/spill"
)

// write runs a job now, with one sink.
func (d *DataSet) write(target sink.Sink) error {
	return d.runWrite(plan.Write{Sink: target}, callback{})
}

// written returns what stands for the root of a plan.
func (d *DataSet) written(op plan.Write) *DataSet {
	name, _ := op.Label()
	return d.then(name, taking((*build.Step).Write, op))
}

// rootsOf returns the plans of some results of written, as their sources are now.
func rootsOf(sinks []*DataSet) (roots []*plan.Node, _ error) {
	for _, d := range sinks {
		root, err := d.current()
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return roots, nil
}

// A callback is a function of the user's that takes a job's rows on the goroutine that waits for it.
type callback struct {
	function any
	calls    chan func()
}

func (d *DataSet) runWrite(op plan.Write, to callback) error {
	root := d.written(op)
	if err := root.Err(); err != nil {
		return err
	}
	e := d.env
	_, err := e.run(submission{
		name: cmp.Or(e.current().jobName, d.action, op.Sink.String()), sinks: []*DataSet{root}, executor: e.executor,
		callback: to, aside: op.Preview, unlisted: e.unlisted,
	})
	return err
}

// Print runs a job and shows its rows: a bounded table at a terminal or in a notebook, and every
// row anywhere else. A compiled program prints CSV, unless it has set a [Console].
func (d *DataSet) Print() error { return d.print(false) }

// PrintToErr is [DataSet.Print] to standard error.
func (d *DataSet) PrintToErr() error { return d.print(true) }

func (d *DataSet) print(toErr bool) error {
	printed := d.then("Print", func(_ *build.Step, in *plan.Node) (*plan.Node, error) { return in, nil })
	if err := printed.Err(); err != nil {
		return err
	}
	printed.action = "Print"
	return d.env.currentConsole().Print(printed, toErr)
}

// Count runs a job and returns the number of records.
func (d *DataSet) Count() (int64, error) {
	var counts []int64
	if err := d.whole().Count().collect("Count", reflect.ValueOf(&counts).Elem()); err != nil {
		return 0, err
	}
	return counts[0], nil
}

// Collect runs a job and returns its records: values of their Go type if they have one, else map[string]any.
func (d *DataSet) Collect() ([]any, error) {
	node, err := d.current()
	if err != nil {
		return nil, err
	}
	if node.Record == nil {
		var objects []map[string]any
		err := d.collect("Collect", reflect.ValueOf(&objects).Elem())
		return boxed(reflect.ValueOf(objects)), err
	}
	records := reflect.New(reflect.SliceOf(node.Record)).Elem()
	if !bind.IsRow(node.Record) && !column.Nilable(node.Record) {
		records = reflect.New(reflect.TypeFor[[]any]()).Elem() // where a missing value is nil
	}
	err = d.collect("Collect", records)
	return boxed(records), err
}

func boxed(slice reflect.Value) []any {
	if slice.IsNil() {
		return nil
	}
	boxes := make([]any, slice.Len())
	for i := range boxes {
		boxes[i] = slice.Index(i).Interface()
	}
	return boxes
}

// CollectInto runs a job and sets *slice to its records, which take columns as a function's parameter
// would. After an error the slice is as it was.
func (d *DataSet) CollectInto(slice any) error {
	node, err := d.current()
	if err != nil {
		return err
	}
	target := reflect.ValueOf(slice)
	if target.Kind() != reflect.Pointer || target.IsNil() || target.Elem().Kind() != reflect.Slice {
		return fmt.Errorf("CollectInto: %w", bind.ShapeError(slice, "a pointer to a slice, as in CollectInto(&rows)"))
	}
	elem := target.Type().Elem().Elem()
	binding, err := bind.Bind(elem, node.Schema(), node.Record)
	if err != nil {
		return fmt.Errorf("CollectInto: %w", err)
	}
	var used []string
	for _, ref := range binding.Refs {
		if name := node.Columns[ref.Col].Name; !slices.Contains(used, name) {
			used = append(used, name)
		}
	}
	if bind.IsRow(elem) && len(used) > 0 && len(used) < len(node.Columns) {
		d = d.Select(used...)
	}
	return d.collect("CollectInto", target.Elem())
}

// collect runs a job and sets a slice to its records.
func (d *DataSet) collect(call string, slice reflect.Value) error {
	node, err := d.current()
	if err != nil {
		return err
	}
	type part struct {
		records reflect.Value
		size    int64
	}
	var parts []part
	elem, limit := slice.Type().Elem(), exec.MostInMemory(d.env.jobSettings().Budget.Limit())
	err = d.write(funcSink{call, func(_ context.Context, schema column.Schema) (*funcWriter, error) {
		binding, err := bind.Bind(elem, schema, node.Record)
		if node.Record == nil && (elem == reflect.TypeFor[map[string]any]() || elem == reflect.TypeFor[any]()) {
			binding, err = bind.BindObject(elem, schema), nil
		}
		parts = nil
		held, perRow := int64(0), recordSize(elem, len(schema))
		encode := func(b *column.Batch) (sink.Block, error) {
			b = b.Clone()
			records, err := binding.Slice(b, true)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", call, err)
			}
			return part{records, max(b.Size(), b.Weight()) + int64(b.Len)*perRow}, nil
		}
		write := func(block sink.Block) error {
			parts = append(parts, block.(part))
			if held += block.(part).size; held > limit {
				return fmt.Errorf("%s: the records need more than the memory limit of %s: use First or a Write method, or raise the limit",
					call, spill.FormatSize(limit))
			}
			return nil
		}
		return &funcWriter{encode: encode, write: write}, err
	}})
	if err != nil {
		return err
	}
	total := 0
	for _, p := range parts {
		total += p.records.Len()
	}
	all := reflect.MakeSlice(slice.Type(), 0, total)
	for _, p := range parts {
		all = reflect.AppendSlice(all, p.records)
	}
	slice.Set(all)
	return nil
}

// recordSize estimates the bytes of a Go value for a row of so many columns, apart from its text.
func recordSize(t reflect.Type, columns int) int64 {
	const mapSize, entrySize = 64, 64
	if t.Kind() == reflect.Map || t.Kind() == reflect.Interface && columns > 1 {
		return mapSize + entrySize*int64(max(columns, 4))
	}
	return int64(t.Size())
}

// Rows are the first rows of a DataSet.
type Rows struct {
	Columns []Column
	Values  [][]any // by row; nil is a missing value
	More    bool    // whether the DataSet has further rows
	Total   int64   // of the DataSet, or -1 if unknown
}

// Preview returns the first n rows, and reads no more input than that takes.
func (d *DataSet) Preview(n int) (*Rows, error) {
	rows, err := d.First(max(n, 0)+1).head("Preview", n, true)
	if err == nil && rows.More {
		rows.Total = -1
	}
	return rows, err
}

// Head runs the whole job, and returns its first n rows and the number of all.
func (d *DataSet) Head(n int) (*Rows, error) { return d.head("Head", n, false) }

// A headSink implements [sink.Header].
type headSink struct {
	funcSink
	n    int
	rows *Rows
}

func (h headSink) Most() int           { return max(h.n, 0) }
func (h headSink) Withheld(rows int64) { h.rows.Total += rows }

func (d *DataSet) head(name string, n int, preview bool) (*Rows, error) {
	rows := new(Rows)
	target := funcSink{name, func(context.Context, column.Schema) (*funcWriter, error) {
		*rows = Rows{}
		type part struct {
			first *column.Batch
			rows  int
		}
		encode := func(b *column.Batch) (sink.Block, error) {
			return part{b.Slice(0, max(min(n, b.Len), 0)).Clone(), b.Len}, nil
		}
		write := func(block sink.Block) error {
			p := block.(part)
			for i := 0; i < p.first.Len && len(rows.Values) < n; i++ {
				rows.Values = append(rows.Values, p.first.Row(i))
			}
			rows.Total += int64(p.rows)
			return nil
		}
		return &funcWriter{encode: encode, write: write}, nil
	}}
	if err := d.runWrite(plan.Write{Preview: preview, Sink: headSink{target, n, rows}}, callback{}); err != nil {
		return nil, err
	}
	rows.Columns, rows.More = d.Schema(), rows.Total > int64(len(rows.Values))
	return rows, nil
}

// Scan runs a job and calls visit with each row in order, on the calling goroutine. By the
// first call [DataSet.Schema] is final. An error from visit ends the job, and is returned.
func (d *DataSet) Scan(visit func(row []any) error) error {
	if visit == nil {
		return errors.New("Scan: the function is nil")
	}
	calls := make(chan func())
	target := funcSink{"Scan", func(ctx context.Context, _ column.Schema) (*funcWriter, error) {
		return &funcWriter{write: func(block sink.Block) error {
			b, outcome := block.(*column.Batch), make(chan error, 1)
			call := func() {
				var err error
				for i := 0; i < b.Len && err == nil; i++ {
					err = firstError(visit(b.Row(i)), ctx.Err())
				}
				outcome <- err
			}
			for pending := calls; ; pending = nil {
				select {
				case pending <- call:
				case err := <-outcome:
					return err
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		}}, nil
	}}
	return d.runWrite(plan.Write{Sink: direct{Sink: target, streams: true}}, callback{visit, calls})
}

// Encode runs a job and streams its rows to w, as "csv" or "jsonl".
func (d *DataSet) Encode(w io.Writer, format string) error {
	target, err := encodeSink(w, format)
	if err != nil {
		return err
	}
	return d.write(direct{Sink: target, streams: true})
}
