// Command repl is sluice: a Go prompt, script runner and Jupyter kernel for
// exploring data in batch. Build it with
//
//	go build -o sluice ./cmd/repl
//
// command.go and flags.go declare the calls. batch.go runs scripts, -e and piped
// input, and prompt.go the prompt, with the packages editor and history under internal.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sluice/sluice/engine"
)

// The exit statuses. A script's os.Exit may give any other.
const (
	statusFailed      = 1
	statusWrongCall   = 2
	statusInterrupted = 130
	statusTerminated  = 143
)

// An exitStatus ends the command. Whatever there was to say has been said.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	engine.TuneGarbageCollector()
	os.Exit(run(os.Args[1:], os.Stderr))
}

// run returns the exit status of a call. Any error but an exitStatus is a wrong call.
func run(args []string, stderr io.Writer) int {
	root := newCommand()
	root.SetArgs(withCommentsAsText(root, args))
	called, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintf(stderr, "sluice: %v\nRun '%s --help' for usage.\n", err, called.CommandPath())
	return statusWrongCall
}

// failed reports an error of the command itself, if err is one.
func failed(err error) error {
	if err == nil {
		return nil
	}
	fmt.Fprintln(os.Stderr, "sluice:", err)
	return exitStatus(statusFailed)
}
