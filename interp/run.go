package interp

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
)

// An input is a piece of a cell, about to run.
type input struct {
	ctx   context.Context
	text  string
	place source.Place
	echo  Echo
}

// runAndKeep runs code, and keeps it for %save if it succeeds.
func (s *Session) runAndKeep(in input) error {
	show := func(...any) error { return nil }
	switch in.echo {
	case EchoPreview:
		show = display.Echo
	case EchoPrint:
		show = display.EchoPrint
	}
	if err := s.runCode(in, show); err != nil {
		return err
	}
	s.succeeded = append(s.succeeded, in.text)
	return nil
}

// evaluate gives the value of an expression.
func (s *Session) evaluate(in input) (value any, err error) {
	err = s.runCode(in, func(values ...any) error {
		value = values[0]
		return nil
	})
	return value, err
}

// A binder names a cell's variables as they get their values, so that a
// statement that fails leaves the old meaning of its names alone.
type binder struct {
	session  *Session
	unit     *check.Unit
	shadowed []*source.Decl
	// boundTo is how far into the cell its variables have been bound.
	boundTo int
}

func (b *binder) bind(id int) {
	b.session.compiling.Lock()
	defer b.session.compiling.Unlock()
	b.boundTo = b.unit.EndOf(id)
	if d := b.unit.Variable(id); d != nil {
		if old := b.session.scope.Bind(d); old != nil {
			b.shadowed = append(b.shadowed, old)
		}
	}
}

// runCode runs Go code, and passes the values of its final expression to show.
func (s *Session) runCode(in input, show func(...any) error) error {
	code, err := split.Parse(in.text, in.place)
	if err != nil {
		return err
	}
	echo := func(values ...any) {
		if len(values) == 0 {
			return
		}
		if err := show(values...); err != nil {
			rt.Fail(err)
		}
	}
	b := &binder{session: s}
	program, err := s.compile(in.ctx, code, b, map[string]any{
		check.Bound: b.bind,
		source.Fail: rt.Fail,
		check.Echo:  echo,
		check.EchoError: func(values ...any) {
			if err, failed := values[len(values)-1].(error); failed {
				rt.Fail(err)
			}
			echo(values[:len(values)-1]...)
		},
	})
	if err != nil {
		return err
	}
	failure := s.runtime.Run(in.ctx, program.Run)
	s.noteShadowed(b)
	if failure != nil {
		s.keepLastingPart(code, b)
		return s.describe(failure)
	}
	return nil
}

// compile checks and lowers code. Only if both succeed does it change the session.
func (s *Session) compile(ctx context.Context, code *split.Code, b *binder, intrinsics map[string]any) (*lower.Program, error) {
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
	program.Commit()
	b.unit = unit
	b.shadowed = unit.Commit(program.TypeText)
	if len(renewed) > 0 {
		s.runtime.Renew(s.scope.Variables())
	}
	return program, nil
}

// keepLastingPart keeps for %save what a cell declared before it failed, since later cells may use that.
func (s *Session) keepLastingPart(code *split.Code, b *binder) {
	s.compiling.Lock()
	defer s.compiling.Unlock()
	if text := code.Until(b.boundTo); text != "" {
		s.succeeded = append(s.succeeded, text)
	}
}

// mostUsers is how many names a notice lists.
const mostUsers = 6

// noteShadowed says which code still uses the names that a cell has declared again.
func (s *Session) noteShadowed(b *binder) {
	s.compiling.Lock()
	defer s.compiling.Unlock()
	defer func() { b.shadowed = nil }() // The cell's functions keep b.
	for _, old := range b.shadowed {
		var names []string
		for _, user := range s.scope.Users(old) {
			names = append(names, user.Title())
		}
		if len(names) == 0 || old.Kind == source.Import {
			continue
		}
		verb := "still use"
		if len(names) == 1 {
			verb = "still uses"
		} else if len(names) > mostUsers {
			names = append(names[:mostUsers], fmt.Sprintf("%d more", len(names)-mostUsers))
		}
		remedy := ""
		if old.Kind == source.Var {
			remedy = "; to change it for them, assign with ="
		}
		display.Notice(fmt.Sprintf("%s %s the old %s%s", strings.Join(names, ", "), verb, old.Title(), remedy))
	}
}
