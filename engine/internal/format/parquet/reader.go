package parquet

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// A reader hands out row groups, or parts of long ones.
type reader struct {
	ctx     context.Context
	source  *Source
	request source.Request
	columns []int // those of the request and of its filters, in the source's schema
	wanted  []*wanted

	files               []vfs.File // not yet opened
	single              bool
	total, before, size int64 // the bytes of all files, of those before the open one, and of that
	done                atomic.Int64

	file  *file
	nodes []*Node // the wanted columns in the open file; nil where it lacks one
	group int
	part  stretch
}

// Open implements [source.Source].
func (s *Source) Open(ctx context.Context, request source.Request) (_ source.Reader, err error) {
	r := &reader{ctx: ctx, source: s, request: request, columns: slices.Clone(request.Columns)}
	for _, f := range request.Filters {
		r.columns = append(r.columns, f.Columns()...)
	}
	slices.Sort(r.columns)
	r.columns = slices.Compact(r.columns)
	schema := s.Schema()
	for _, i := range r.columns {
		w := &wanted{Field: schema[i], place: s.placeOf(i)}
		w.known = s.Columns[w.place]
		w.given, w.required, w.isFile = w.known.givenType(), s.Want != nil && !w.Nullable, s.isFile(w.known)
		_, w.output = slices.BinarySearch(request.Columns, i)
		if err := s.check(w, w.known, s.Location.String()); err != nil {
			return nil, err
		}
		r.wanted = append(r.wanted, w)
	}
	r.files, err = s.Location.Files(ctx, s.Recursive)
	for _, f := range r.files {
		r.total += max(f.Size, 0)
	}
	r.single = len(r.files) > 0 && r.files[0].Alone
	return r, err
}

// declaredType returns the type that the user has asked of a column, or nil.
func (s *Source) declaredType(w *wanted) *column.Type {
	if w.given == nil && s.Want != nil {
		return w.Type
	}
	return w.given
}

// check says why a column that is like n cannot be read.
func (s *Source) check(w *wanted, n *Node, place string) error {
	if t := s.declaredType(w); t != nil {
		n = n.clone()
		n.declare(t)
	}
	switch reason, conflict := n.problem(); {
	case conflict:
		return fmt.Errorf(`%s, column %q: %s; give it one type with As, or with Types: map[string]any{%[2]q: ""}`, place, n.Name, reason)
	case reason != "":
		return fmt.Errorf("%s, column %q: %s; Drop(%[2]q) reads the other columns", place, n.Name, reason)
	}
	return nil
}

func (r *reader) Progress() (done, total int64) { return r.done.Load(), r.total }

func (r *reader) Close() error {
	r.file.release()
	r.file = nil
	return nil
}

func (r *reader) NewCursor() source.Cursor {
	c := &cursor{reader: r, passing: 1}
	for _, w := range r.wanted {
		c.columns = append(c.columns, &columnReader{wanted: w})
	}
	for _, f := range r.request.Filters {
		var columns []*columnReader
		for _, i := range f.Columns() {
			k, _ := slices.BinarySearch(r.columns, i)
			columns = append(columns, c.columns[k])
		}
		c.addFilter(f, columns)
	}
	return c
}

// next moves to the next rows of the reader's split.
func (r *reader) next() error {
	if r.file != nil && r.part.to < r.file.Groups[r.group].Rows {
		r.nextPart(r.part.to)
		return nil
	}
	split := chunk.InputSplit{Part: r.request.Part, Parts: r.request.Parts}
	for {
		r.group++
		if r.file != nil && r.group < len(r.file.Groups) {
			groups := int64(len(r.file.Groups))
			if split.Of(r.before+r.size*int64(r.group)/groups, r.total) == split.Part {
				r.done.Store(r.before + r.size*int64(r.group+1)/groups)
				r.nextPart(0)
				return nil
			}
			continue
		}
		r.Close()
		r.before += r.size
		if len(r.files) == 0 {
			return io.EOF
		}
		place := r.files[0]
		r.files, r.size, r.group = r.files[1:], max(place.Size, 0), -1
		if split.Of(r.before, r.total) <= split.Part && split.Part <= split.Of(r.before+r.size, r.total) {
			if err := r.open(place); err != nil {
				return err
			}
		}
	}
}

// nextPart takes the row group's rows from the given one on. It cuts a long group into parts, so that several
// workers share it, if each leaf has enough pages that few of them are decompressed for two parts.
func (r *reader) nextPart(from int64) {
	const partRows, pagesPerPart = 512 << 10, 2
	g := &r.file.Groups[r.group]
	r.part = stretch{from, g.Rows}
	parts := g.Rows / partRows
	if parts < 2 || r.file.remote || r.request.Workers < 2 || len(r.nodes) == 0 {
		return
	}
	for _, n := range r.nodes {
		if n == nil {
			continue
		}
		for _, l := range n.leaves() {
			if c := &g.Chunks[l.leaf]; l.rep > 0 || int64(c.CodedPages+c.PlainPages) < pagesPerPart*parts {
				return
			}
		}
	}
	if g.Rows-from >= 2*partRows {
		r.part.to = from + partRows
	}
}

func (r *reader) open(place vfs.File) (err error) {
	if r.file, err = openFile(r.ctx, place); err != nil {
		return err
	}
	s := r.source
	places, unknown := match(s.Columns, r.file.columns)
	wider := len(unknown) > 0 && len(r.wanted) > 0
	r.nodes = make([]*Node, len(r.wanted))
	for k, w := range r.wanted {
		if places[w.place] < 0 {
			if r.single && !w.isFile {
				return fmt.Errorf("%s no longer has the column %q: call ReadParquet again", place, w.known.Name)
			}
			continue
		}
		r.nodes[k] = r.file.columns[places[w.place]]
		both := *w.known
		both.widen(r.nodes[k], r.file.name)
		if err := s.check(w, &both, r.file.name); err != nil {
			return err
		}
		was, now := w.known.field().Type, both.field().Type
		wider = wider || !was.Equal(now) || column.Promote(was, now) != was
		if t := s.declaredType(w); t != nil {
			r.nodes[k].declare(t)
		}
	}
	if !wider || s.Want != nil {
		return nil
	}
	settled, err := s.Settle(r.ctx, nil)
	if err != nil {
		return err
	}
	return &source.WidenError{Wider: settled, Reason: fmt.Sprintf("%s has further columns, or wider types", place)}
}
