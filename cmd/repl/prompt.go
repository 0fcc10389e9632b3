package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/term"

	"github.com/sluice/sluice/cmd/repl/internal/editor"
	"github.com/sluice/sluice/cmd/repl/internal/history"
	"github.com/sluice/sluice/interp"
)

const greeting = "Sluice: Go for exploring data. Type %help for help, Ctrl-D to leave."

// atTerminal reports whether there is a terminal to type at and to draw the prompt on.
func atTerminal() bool { return isTerminal(os.Stdin) && promptOutput() != nil }

func promptOutput() *os.File {
	for _, f := range []*os.File{os.Stderr, os.Stdout} {
		if isTerminal(f) {
			return f
		}
	}
	return nil
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// prompt reads and runs entries until the user leaves.
func prompt(flags *sessionFlags) error {
	os.Args = os.Args[:1]
	keyboard := os.Stdin
	var lines *editor.Editor
	session, err := flags.open(func(p []byte) int { return lines.TypedAhead(p) })
	if err != nil {
		return err
	}
	defer session.Close()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)

	fmt.Fprintln(os.Stderr, greeting)
	past, err := history.Open(session.WithoutPasswords)
	warnHistory(err)
	lines, err = editor.New(editor.Config{
		In: keyboard, Out: promptOutput(),
		Prompt: "sluice> ", Continuation: "   ...> ",
		History:  past.Entries(),
		Language: language{session},
		Accepted: func() { // An interrupt from before now was meant for another cell.
			select {
			case <-interrupts:
			default:
			}
		},
	})
	if err != nil {
		return failed(err)
	}

	var input cellInput
	for {
		source, err := lines.Read()
		switch {
		case errors.Is(err, io.EOF), err == nil && asksToLeave(session, source):
			return nil
		case err != nil && !errors.Is(err, editor.ErrInterrupted):
			return failed(err)
		case strings.TrimSpace(source) == "":
			continue
		}
		// Saved first, since the entry may be the one that ends the process.
		warnHistory(past.Add(source))
		if err == nil {
			ctx, stop := untilInterrupt(interrupts)
			input.lend()
			err = runEntry(ctx, session, source)
			if ctx.Err() != nil {
				lines.DropTypedAhead()
			}
			stop()
			warnHistory(past.Clean()) // running it may have shown a password
		}
		if errors.Is(err, interp.ErrInterrupted) {
			input.revoke()
		}
		if err != nil {
			lines.FreshLine()
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

func warnHistory(err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "sluice: the history is not being saved: %v (%s names another file)\n", err, history.Variable)
	}
}

// untilInterrupt returns a context that Ctrl-C ends.
func untilInterrupt(interrupts <-chan os.Signal) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-interrupts:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel()
		<-done
	}
}

// runEntry runs a cell that was typed or piped. There os.Exit ends only the cell.
func runEntry(ctx context.Context, session *interp.Session, source string) error {
	err := session.Run(ctx, interp.Cell{Source: source, Echo: interp.EchoPreview})
	if exit, ok := errors.AsType[*interp.ExitError](err); ok && exit.Code == 0 {
		fmt.Fprintln(os.Stderr, err)
		return nil
	}
	return err
}

// asksToLeave reports whether source is a word that ends other prompts, and means nothing in this session.
func asksToLeave(session *interp.Session, source string) bool {
	word := strings.TrimSpace(source)
	if word != "exit" && word != "quit" {
		return false
	}
	_, declared := session.Inspect(word, len(word))
	return !declared
}

// language answers the editor's questions about Go.
type language struct{ session *interp.Session }

func (l language) Complete(text string, cursor int) (start, end int, matches []string) {
	c := l.session.Complete(text, cursor)
	return c.Start, c.End, c.Matches
}

func (language) Continues(text string) (more bool, indent string) {
	state, indent := interp.IsComplete(text)
	return state == interp.Incomplete, indent
}
