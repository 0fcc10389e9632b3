package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/scalar"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// mayWiden returns those of some columns whose type a value could change. Text stays text, so that what
// one job happens to read never changes what the next one gets, but provisional text may yet lose its order.
func (s *Source) mayWiden(columns []int) []int {
	return slices.DeleteFunc(slices.Clone(columns), func(i int) bool {
		c := &s.Columns[i]
		if t := c.Stated.Type(); t != nil {
			return !t.IsDecimal() && t.Kind != column.Time || t.IsDate()
		}
		return !s.guesses(i) || c.Guess.Seen() && c.Reading.Kind == scalar.Text && !s.isProvisional(i)
	})
}

// Settle implements [source.Guesser].
func (s *Source) Settle(ctx context.Context, columns []int) (source.Source, error) {
	if s.Want != nil {
		return s, nil
	}
	files, err := s.Input.Files(ctx)
	if err != nil {
		return nil, err
	}
	open := s.mayWiden(columns)
	settled, err := untilSure(func() (*Source, error) {
		settled := s.clone()
		return settled, settled.learnAll(ctx, files, open)
	})
	if err != nil {
		return nil, err
	}
	// Values that passed under a column's earlier reading have yet to pass under its new one.
	changed := slices.DeleteFunc(settled.mayWiden(settled.all()), func(i int) bool {
		return settled.Columns[i].Reading.Kind == scalar.Text || i < len(s.Columns) && settled.readsAlike(s, i)
	})
	if len(changed) > 0 {
		return settled.Settle(ctx, changed)
	}
	return settled, nil
}

// learnAll reads each file as far as its header, and further only for the open columns and any new ones.
func (s *Source) learnAll(ctx context.Context, files []vfs.File, open []int) error {
	known := len(s.Columns)
	for _, file := range files {
		err := s.learn(ctx, s.Input, []vfs.File{file}, true, func(int) []int {
			if s.AllText {
				return open
			}
			return slices.Concat(open, s.all()[known:])
		})
		if err != nil {
			return err
		}
	}
	s.decide(s.all())
	return nil
}

// widen returns the error that restarts a job, after a value in c did not fit column misfit. p says where it is.
func (r *reader) widen(c *chunk.Chunk, rows *Rows, misfit int, p *chunk.Problem, text []byte) error {
	s, file := r.source, c.Layout.(*openFile)
	wider, open := s.clone(), s.mayWiden(r.columns)
	styles := make([]scalar.Style, len(s.Columns))
	copy(styles, s.Styles[file.id])
	for k, plan := range r.plans {
		styles[plan.from] = file.styles[k]
	}
	wider.setStyles(file.id, styles)
	wider.observe(c, rows, open)
	wider.decide(open)
	wider.Widenings++
	// A restart for each column could take many, and a value that raises a doubt may be cleared by later ones.
	if wider.Widenings > 2 || slices.ContainsFunc(open, func(i int) bool { return wider.Columns[i].Reading.Doubt != "" }) {
		settled, err := s.Settle(r.ctx, r.columns)
		if err != nil {
			return err
		}
		wider = settled.(*Source)
	}
	place := fmt.Sprintf("%s, line %d", p.File, p.Line)
	switch {
	case !wider.readsAlike(s, misfit):
	case s.Columns[misfit].Stated != "":
		return p
	default:
		return fmt.Errorf("%s: the file changed while it was being read", place)
	}
	return &source.WidenError{Wider: wider, Reason: fmt.Sprintf("%s: %s makes column %q %s", place, chunk.Excerpt(text), s.Columns[misfit].Name, wider.Schema()[misfit].Type)}
}
