package interp

import (
	"context"
	"reflect"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/native"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
	"github.com/sluice/sluice/interp/internal/stale"
)

// An input is a piece of a cell, about to run.
type input struct {
	ctx    context.Context
	text   string
	place  source.Place
	echo   Echo
	cellID string
}

// show shows the values of a final expression in this way.
func (e Echo) show(values ...any) error {
	switch e {
	case EchoPreview:
		return display.Echo(values...)
	case EchoPrint:
		return display.EchoPrint(values...)
	}
	return nil
}

// runAndKeep runs code, and keeps it for %save if it succeeds.
func (s *Session) runAndKeep(in input) error {
	shown, err := s.runCode(in, in.echo.show)
	if err == nil {
		s.keep(in.text, shown)
	}
	return err
}

// evaluate gives the value of an expression.
func (s *Session) evaluate(in input) (value any, err error) {
	in.echo = EchoNone
	_, err = s.runCode(in, func(values ...any) error {
		value = values[0]
		return nil
	})
	return value, err
}

// A binder names a cell's variables as they get their values, so that a
// statement that fails leaves the old meaning of its names alone.
type binder struct {
	session *Session
	unit    *check.Unit
	// last is the variable _, ready for the value of the final expression. It is nil if there is none.
	last *source.Decl
	// boundTo is how far into the cell its variables have been bound.
	boundTo int
}

func (b *binder) bind(id int) {
	b.session.compiling.Lock()
	defer b.session.compiling.Unlock()
	b.boundTo = b.unit.EndOf(id)
	if d := b.unit.Variable(id); d != nil {
		b.session.scope.Bind(d)
	}
}

// runCode runs Go code, and passes the values of its final expression to show. It reports whether they were shown.
func (s *Session) runCode(in input, show func(...any) error) (shown bool, err error) {
	code, err := split.Parse(in.text, in.place)
	if err != nil {
		return false, err
	}
	var first any
	echo := func(values ...any) {
		if len(values) == 0 {
			return
		}
		if err := show(values...); err != nil {
			rt.Fail(err)
		}
		first, shown = values[0], in.echo != EchoNone
	}
	b := &binder{session: s}
	program, err := s.compile(in.ctx, code, b, map[string]any{
		check.Bound:  b.bind,
		check.InView: noteView,
		source.Fail:  rt.Fail,
		check.Echo:   echo,
		check.EchoError: func(values ...any) {
			if err, failed := values[len(values)-1].(error); failed {
				rt.Fail(err)
			}
			echo(values[:len(values)-1]...)
		},
	})
	if err != nil {
		return false, err
	}
	s.flags.inThisCell.Clear()
	failure := s.runtime.Run(in.ctx, program.Run)

	followed := stale.Cell{ID: in.cellID, FailedAt: -1}
	if failure != nil {
		followed.FailedAt = b.boundTo
		s.keepLastingPart(code, b)
	} else if shown && b.last != nil {
		followed.Shown = b.last
		if first != nil {
			b.last.Value.Elem().Set(reflect.ValueOf(first))
		}
	}
	first, b.last = nil, nil // The cell's functions keep these.
	s.follow(in, b.unit, followed)
	if failure != nil {
		described := s.describe(failure)
		if moveToColumn(failure, described.Message, b.unit) {
			described = s.describe(failure)
		}
		return false, described
	}
	return shown, nil
}

// follow binds _, and warns if the cell has used something stale. A script runs from top to bottom, and needs no warning.
func (s *Session) follow(in input, unit *check.Unit, cell stale.Cell) {
	s.compiling.Lock()
	if cell.Shown != nil {
		s.scope.Bind(cell.Shown)
	}
	cell.Steps = unit.Steps()
	warning := s.tracker.Follow(cell)
	s.compiling.Unlock()
	if warning != "" && in.place.Origin.Number > 0 {
		display.Notice(warning)
	}
}

// compile checks and lowers code. Only if both succeed does it change the session.
func (s *Session) compile(ctx context.Context, code *split.Code, b *binder, intrinsics map[string]any) (*native.Cell, error) {
	s.compiling.Lock()
	defer s.compiling.Unlock()
	if err := s.importOutside(ctx, code); err != nil {
		return nil, err
	}
	unit, err := s.scope.Check(code, nil)
	if err != nil {
		return nil, err
	}
	var renewed map[reflect.Type]bool
	if changed := unit.Changed(); len(changed) > 0 {
		var roots []source.Text
		renewed, roots = s.runtime.Types.Affected(changed)
		if unit, err = s.scope.Check(code, roots); err != nil {
			return nil, err
		}
	}
	program, err := s.linker.Lower(unit, intrinsics, renewed)
	if err != nil {
		return nil, err
	}
	cell := s.compiler.Commit(program)
	s.lifter.Hooks.Note(program)
	b.unit = unit
	unit.Commit(program.TypeText)
	if t := unit.Shown(); t != nil {
		b.last = s.scope.NewDecl(source.Var, check.Last, code.Start)
		b.last.Value, b.last.Doc = reflect.New(program.Types.Type(t)), "_ is the last value shown."
		b.last.Text = source.Join("var ", b.last, " ", program.TypeText(t))
	}
	if len(renewed) > 0 {
		s.runtime.Renew(s.scope.Variables())
	}
	return cell, nil
}

// keepLastingPart keeps for %save what a cell declared before it failed, since later cells may use that.
func (s *Session) keepLastingPart(code *split.Code, b *binder) {
	s.compiling.Lock()
	defer s.compiling.Unlock()
	if text := code.Until(b.boundTo); text != "" {
		s.keep(text, false)
	}
}
