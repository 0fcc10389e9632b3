// Package interp is the session behind the prompt, scripts and the kernel.
package interp

import (
	"context"
	"errors"
	"io"
)

// Options configures a Session.
type Options struct {
	Native string
	Config map[string]string
	Remote string
	WebUI  bool
	Stdin  io.Reader
}

// Echo says what becomes of a cell's final expression.
type Echo int

// The ways to echo.
const (
	EchoNone Echo = iota
	EchoPreview
	EchoPrint
)

// A Cell is one piece of input.
type Cell struct {
	Source string
	File   string
	Line   int
	Number int
	Echo   Echo
}

// An Error is the failure of a cell.
type Error struct {
	Kind    string
	Message string
	Trace   []string
}

func (e *Error) Error() string { return e.Message }

// An ExitError reports a call of os.Exit.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return "exit" }

// ErrInterrupted is matched by the error of an interrupted cell.
var ErrInterrupted = errors.New("interrupted")

// Completion offers replacements for code[Start:End].
type Completion struct {
	Start, End int
	Matches    []string
}

// Completeness says whether input can run as it is.
type Completeness int

// The states of input.
const (
	Complete Completeness = iota
	Incomplete
	Invalid
)

// A Session runs cells.
type Session struct{}

func New(Options) (*Session, error)                 { return nil, errors.ErrUnsupported }
func (*Session) Run(context.Context, Cell) error    { return errors.ErrUnsupported }
func SplitScript(file, source string) []Cell        { return nil }
func (*Session) Complete(string, int) Completion    { return Completion{} }
func (*Session) Inspect(string, int) (string, bool) { return "", false }
func IsComplete(code string) (Completeness, string) { return Complete, "" }
func (*Session) Finish() error                      { return nil }
func (*Session) Close()                             {}
