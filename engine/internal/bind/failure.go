package bind

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/engine/host"
)

// A PanicError is a panic in the user's code.
type PanicError struct {
	Value any
	Trace []string // the user's lines, innermost first
}

func (e *PanicError) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "panic: %v", e.Value)
	for _, line := range e.Trace {
		b.WriteString("\n  at " + line)
	}
	return b.String()
}

// Unwrap returns the panic's value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// Guard runs code that calls the user's, and turns a panic into a [*PanicError].
func Guard(h host.Host, run func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Trace: h.Trace()}
		}
	}()
	return run()
}
