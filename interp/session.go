// Package interp is the session behind the prompt, scripts and the Jupyter kernel.
//
// A front end makes a [Session] and gives it each [Cell] to [Session.Run]. Results
// go to package display, and what the user's code prints goes to the process's own
// standard output. A cell passes through these packages, under internal/:
//
//	split    cuts it into commands, imports, declarations and statements
//	check    type-checks it against earlier cells, which package source keeps
//	lower    prints its SSA form as flat Go, with real types from typemap and forge
//	rt       runs that in yaegi
//	stale    notes what it was made from, and whether any of that has changed
//	native   compiles the same SSA form, once it is hot, with the toolchain that plugins runs
//
// When a job starts, lift gathers its functions, and effects finds what they write.
// library holds the compiled packages, and modules adds the user's own to them.
package interp

import (
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"

	"github.com/sluice/sluice/display"
	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/interp/internal/check"
	"github.com/sluice/sluice/interp/internal/effects"
	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/lift"
	"github.com/sluice/sluice/interp/internal/lower"
	"github.com/sluice/sluice/interp/internal/modules"
	"github.com/sluice/sluice/interp/internal/native"
	"github.com/sluice/sluice/interp/internal/plugins"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/secrets"
	"github.com/sluice/sluice/interp/internal/source"
	"github.com/sluice/sluice/interp/internal/split"
	"github.com/sluice/sluice/interp/internal/stale"
	"github.com/sluice/sluice/interp/internal/typemap"
)

// Options configures a Session.
type Options struct {
	// Native says when code is compiled: "auto" (or empty), "always" or "off".
	Native string
	// Config configures env.
	Config map[string]string
	// Remote is the HOST:PORT or URL of a Flink cluster for env to run on.
	Remote string
	// WebUI makes env serve the web UI.
	WebUI bool
	// Stdin, if set, is what cells read as their standard input.
	Stdin io.Reader
	// TypedAhead, if set, reads the keys that the prompt has taken from the terminal and not used. Cells read those first.
	TypedAhead func(p []byte) int
}

// Echo says what becomes of a cell's final expression.
type Echo int

// The ways to echo. In each, a trailing error that is not nil fails the cell.
const (
	EchoNone    Echo = iota
	EchoPreview      // a DataSet shows its first rows
	EchoPrint        // a DataSet is printed
)

// A Cell is one piece of input: Go code and commands, or a whole program.
type Cell struct {
	Source string
	// File and Line say where Source begins. Without a File, messages name the cell by its Number.
	File string
	Line int
	// Number is 0 for the one after the last.
	Number int
	Echo   Echo
	// ID is the same each time that one cell of a notebook is run. It may be empty.
	ID string
}

// A Session holds what its cells have declared. It runs one cell at a time. The
// engine serves one session in a process: the one made last.
type Session struct {
	options  Options
	library  *library.Library
	modules  *modules.Set
	runtime  *rt.Runtime
	lifter   *lift.Lifter
	compiler *native.Compiler
	env      *engine.Environment

	// compiling guards the library, the scope and the linker, which jobs use too.
	compiling sync.Mutex
	scope     *check.Scope
	linker    *lower.Linker
	tracker   stale.Tracker

	passwords secrets.Used

	flags      flagDefinitions
	lastNumber int
	script     string            // the cells that succeeded, for %save
	cells      int               // how many
	seen       map[string]string // the text of each file as %save or %load last saw it
	loading    []os.FileInfo     // the scripts that %load is in
}

// New starts a session with env bound.
func New(options Options) (*Session, error) {
	if err := forge.Verify(); err != nil {
		return nil, err
	}
	s := &Session{options: options, library: library.New(), seen: map[string]string{}}
	toolchain := &plugins.Toolchain{Notice: display.Notice}
	s.modules = modules.New(s.library, toolchain, display.Notice)
	s.runtime = rt.New(typemap.New(s.library))
	s.runtime.Stdin, s.runtime.Report = options.Stdin, s.reportLate
	if options.Stdin == nil {
		s.runtime.Stdin = terminalInput(s.runtime.Context, options.TypedAhead)
	}
	var err error
	if s.compiler, err = native.New(native.Mode(options.Native), s.runtime, toolchain, &s.compiling, display.Notice); err != nil {
		return nil, err
	}
	s.lifter = &lift.Lifter{
		Runtime: s.runtime, Compiler: s.compiler, Library: s.library, Modules: s.modules,
		Compiling: &s.compiling, Hooks: effects.Hooks{}, Notice: display.Notice,
	}
	first := engine.NewLocalEnvironment() // from which env, and every other that the session makes, takes these two
	first.SetHost(namingHost{s.lifter, s})
	first.SetConsole(display.Console())
	engine.SetSessionEnvironment(first)
	return s, s.reset()
}

// reset forgets every name but env, which it makes anew.
func (s *Session) reset() error {
	env, err := newEnvironment(s.options)
	if err != nil {
		return err
	}
	engine.SetSessionEnvironment(env)

	s.compiling.Lock()
	defer s.compiling.Unlock()
	s.env, s.script, s.cells, s.tracker = env, "", 0, stale.Tracker{}
	s.scope, s.linker = check.NewScope(s.library), lower.NewLinker(s.library, s.runtime)
	s.flags.replace(s.linker.Replacements)
	d := s.scope.NewDecl(source.Var, "env", source.Place{})
	d.Value, d.Doc = reflect.ValueOf(&env), "env makes DataSets and runs their jobs."
	d.Text = source.Join("var ", d, " *", source.Package(library.EnginePath), ".Environment")
	s.scope.Bind(d)
	return nil
}

// Run runs a cell, until it ends or ctx does. Its error is an [*Error].
func (s *Session) Run(ctx context.Context, cell Cell) error {
	origin := &source.Origin{File: cell.File, Number: cell.Number}
	if cell.File == "" {
		if cell.Number == 0 {
			origin.Number = s.lastNumber + 1
		}
		s.lastNumber = origin.Number
	}
	for _, segment := range split.Segments(cell.Source) {
		in := input{ctx, segment.Text, source.Place{Origin: origin, Line: max(cell.Line, 1) + segment.Line}, cell.Echo, cell.ID}
		if err := s.runSegment(segment.Command, in); err != nil {
			return asError(err, in.place)
		}
	}
	return nil
}

func (s *Session) runSegment(command string, in input) (err error) {
	defer func() { // The user's own panics never come this far.
		if r := recover(); r != nil {
			err = fmt.Errorf("the cell could not be run, which is a fault in Sluice: %v", r)
		}
	}()
	if command == "" {
		return s.runAndKeep(in)
	}
	return s.runCommand(command, in)
}

// Finish ends a script. It fails if the script left sinks that were never executed.
func (s *Session) Finish() error {
	if n := s.env.PendingSinks(); n > 0 {
		return &Error{Kind: "Error", Message: fmt.Sprintf("the script ended with %d sink(s) from Output that never ran; call env.Execute() after them", n)}
	}
	return nil
}

// Close releases the session. Variables that goroutines still use stay valid.
func (s *Session) Close() {
	s.compiler.Close()
	engine.ReleaseClusters()
	engine.SetSessionEnvironment(nil)
}

func (s *Session) reportLate(f *rt.Failure) {
	fmt.Fprintln(os.Stderr, "a goroutine of an earlier cell has ended:", s.describe(f))
}
