package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/sluice/sluice/interp"
)

// runScript runs the file args[0], whose arguments are the rest.
func runScript(flags *sessionFlags, args []string) error {
	source, err := os.ReadFile(args[0])
	if err != nil {
		return fmt.Errorf("cannot read the script: %w", err)
	}
	os.Args = args
	return runCells(flags, interp.SplitScript(args[0], string(source)))
}

// evaluate runs the code of -e.
func evaluate(flags *sessionFlags, code string) error {
	os.Args = os.Args[:1]
	return runCells(flags, []interp.Cell{{Source: code, Echo: interp.EchoPrint}})
}

// query prints the result of a query.
func query(flags *sessionFlags, text string) error {
	os.Args = os.Args[:1]
	return runCells(flags, []interp.Cell{{Source: "env.SQL(" + strconv.Quote(text) + ")", File: "query", Echo: interp.EchoPrint}})
}

// runCells stops at the first error.
func runCells(flags *sessionFlags, cells []interp.Cell) error {
	session, err := flags.open(nil)
	if err != nil {
		return err
	}
	defer session.Close()
	ctx := untilSignal()

	for _, cell := range cells {
		err := session.Run(ctx, cell)
		if exit, ok := errors.AsType[*interp.ExitError](err); ok {
			return exitStatus(exit.Code)
		}
		if status := conclude(ctx, err); status != nil {
			return status
		}
	}
	return conclude(ctx, session.Finish())
}

// conclude shows the error of a cell, if there is one, and gives the status it leads to.
func conclude(ctx context.Context, err error) error {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, interp.ErrInterrupted):
		return exitStatus(statusInterrupted)
	case err != nil:
		return exitStatus(statusFailed)
	}
	return nil
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends, with the
// exit status as its cause, so that a job can remove its files. A second one kills.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		status := exitStatus(statusInterrupted)
		if <-signals == syscall.SIGTERM {
			status = statusTerminated
		}
		signal.Stop(signals)
		cancel(status)
	}()
	return ctx
}

// readPiped runs standard input as if it were typed: a failed cell does not stop
// the later ones, but decides the exit status.
func readPiped(flags *sessionFlags) error {
	os.Args = os.Args[:1]
	input := os.Stdin
	session, err := flags.open(nil)
	if err != nil {
		return err
	}
	defer session.Close()
	ctx := untilSignal()

	var status error
	for {
		source, err := awaitEntry(ctx, input)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, io.EOF), err == nil && asksToLeave(session, source):
			return status
		case err != nil:
			return failed(err)
		}
		if failure := conclude(ctx, runEntry(ctx, session, source)); failure != nil {
			status = failure
		}
	}
}

func awaitEntry(ctx context.Context, input io.Reader) (string, error) {
	type result struct {
		source string
		err    error
	}
	done := make(chan result, 1)
	go func() {
		source, err := readEntry(input)
		done <- result{source, err}
	}()
	select {
	case r := <-done:
		return r.source, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// readEntry reads lines until they can run. An entry that the input's end cuts
// short is returned too, for the session to say what it lacks.
func readEntry(input io.Reader) (string, error) {
	var lines []string
	for {
		line, err := readLine(input)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		if lines == nil {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		if lines != nil || strings.TrimSpace(line) != "" {
			lines = append(lines, line)
			source := strings.Join(lines, "\n")
			if state, _ := interp.IsComplete(source); state != interp.Incomplete || err != nil {
				return source, nil
			}
		}
		if err != nil {
			return "", err
		}
	}
}

// readLine does not read ahead, since a cell may itself read the lines that follow it.
func readLine(input io.Reader) (string, error) {
	var line []byte
	for b := make([]byte, 1); ; line = append(line, b[0]) {
		if _, err := io.ReadFull(input, b); err != nil || b[0] == '\n' {
			return strings.TrimSuffix(string(line), "\r"), err
		}
	}
}
