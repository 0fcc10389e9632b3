// Package editor reads entries of several lines from a terminal.
//
// chzyer/readline holds the text, and supplies the Emacs keys, the walk through
// the history and its search. It knows of one line only, and misjudges the width
// of many characters, so it runs unseen: keyboard.go feeds it keys, edit.go adds
// the keys that concern lines, pasting and completion, and view.go draws.
package editor

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"github.com/chzyer/readline"
)

// A Language knows about the text that is being typed. Offsets are in bytes.
type Language interface {
	// Complete offers replacements for text[start:end].
	Complete(text string, cursor int) (start, end int, matches []string)
	// Continues reports whether text needs another line, and that line's indent.
	Continues(text string) (more bool, indent string)
}

// Config describes an [Editor]. The two prompts are equally wide.
type Config struct {
	In, Out              *os.File
	Prompt, Continuation string
	History              []string // oldest first
	Language             Language
	// Accepted is called when an entry ends, while Ctrl-C is still a key and not yet a signal.
	Accepted func()
}

// An Editor reads entries. Between them it leaves the terminal alone.
type Editor struct {
	language Language
	accepted func()
	readline *readline.Instance
	keyboard *keyboard
	raw      readline.RawMode

	mu        sync.Mutex // for readline's goroutine, Read's, and the one that hears of resizing
	view      view
	reading   bool
	entry     entry
	change    func() // what the key that readline is handling really does
	matches   []string
	searching bool
	query     []rune
	ended     bool // the key that readline is handling ends the entry
	edited    bool // the last key did not walk the history
	indented  bool // the cursor follows an indent that the editor made
}

// New makes the editor of the process's terminal.
func New(c Config) (*Editor, error) {
	e := &Editor{language: c.Language, accepted: c.Accepted, keyboard: newKeyboard(c.In), view: newView(c)}
	var err error
	e.readline, err = readline.NewEx(&readline.Config{
		Stdin:                  io.NopCloser(e.keyboard),
		Stdout:                 io.Discard,
		Stderr:                 io.Discard,
		HistoryLimit:           len(c.History) + 10_000,
		HistorySearchFold:      true,
		DisableAutoSaveHistory: true,
		FuncIsTerminal:         func() bool { return false },
		FuncGetWidth:           func() int { return 80 },
		FuncMakeRaw:            func() error { return nil },
		FuncExitRaw:            func() error { return nil },
		FuncOnWidthChanged:     func(func()) {},
		FuncFilterInputRune:    e.beforeKey,
		Listener:               readline.FuncListener(e.afterKey),
	})
	if err != nil {
		return nil, err
	}
	if len(c.History) == 0 {
		c.History = []string{""} // readline's search panics on a history that was never written to
	}
	for _, past := range c.History {
		if err := e.readline.SaveHistory(past); err != nil {
			return nil, err
		}
	}
	readline.DefaultOnWidthChanged(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.reading {
			e.draw()
		}
	})
	return e, nil
}

// ErrInterrupted comes with an entry whose Enter was followed so soon by Ctrl-C that this was still a key, and not yet a signal.
var ErrInterrupted = errors.New("interrupted")

// Read returns the next entry: empty if the user gave it up with Ctrl-C, and
// io.EOF after Ctrl-D.
func (e *Editor) Read() (string, error) {
	e.mu.Lock()
	e.entry, e.matches, e.searching, e.indented = entry{}, nil, false, false
	err := e.takeTerminal()
	e.mu.Unlock()
	if err != nil {
		return "", err
	}

	text, err := e.readline.Readline()

	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.keyboard.closed.Load():
		// readline submits a half-typed entry when the terminal hangs up.
		_ = e.releaseTerminal("")
		return "", io.EOF
	case errors.Is(err, readline.ErrInterrupt):
		return "", e.releaseTerminal("^C")
	case err != nil:
		return "", errors.Join(err, e.releaseTerminal(""))
	}
	if strings.TrimSpace(text) == "" {
		text = ""
	}
	e.accepted()
	if err := errors.Join(e.releaseTerminal(""), e.readline.SaveHistory(text)); err != nil {
		return text, err
	}
	if e.keyboard.takeCtrlC() && text != "" {
		return text, ErrInterrupted
	}
	return text, nil
}

// TypedAhead reads up to a line of the keys that came with the last entry, for the code that
// it runs. What is not read begins the next entry.
func (e *Editor) TypedAhead(p []byte) int { return e.keyboard.takeLine(p) }

// DropTypedAhead forgets those keys, as the terminal forgets its own at Ctrl-C.
func (e *Editor) DropTypedAhead() { e.keyboard.dropAhead() }

// FreshLine moves the cursor to the start of a line, unless it is at one.
func (e *Editor) FreshLine() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.view.freshLine()
}

func (e *Editor) takeTerminal() error {
	if err := e.raw.Enter(); err != nil {
		return err
	}
	e.reading = true
	e.view.begin()
	e.draw()
	return nil
}

func (e *Editor) releaseTerminal(mark string) error {
	e.reading = false
	// The terminal is restored first, so a Ctrl-C that answers the new line is a signal.
	err := e.raw.Exit()
	e.view.end(e.entry.text, mark)
	return err
}

// beforeKey gives readline the key to act on. In place of one that the editor
// handles it gets a harmless one, after which afterKey makes the change.
func (e *Editor) beforeKey(key rune) (rune, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.matches, e.ended = nil, false
	if e.followSearch(key) {
		return key, true
	}
	wasIndented := e.indented
	e.indented = false
	e.change = e.changeFor(key, wasIndented)
	e.edited = e.change != nil || key != readline.CharPrev && key != readline.CharNext
	if e.change == nil {
		e.ended = key == readline.CharEnter || key == readline.CharCtrlJ || key == readline.CharInterrupt
		return key, true
	}
	if key == readline.CharEnter || key == readline.CharCtrlJ {
		e.readline.Terminal.KickRead() // it stops reading after these, taking the entry to be over
	}
	return readline.CharLineEnd, true
}

// followSearch mirrors the state of readline's search, which is private, and
// reports whether the key belongs to it.
func (e *Editor) followSearch(key rune) bool {
	switch {
	case key == readline.CharBckSearch || key == readline.CharFwdSearch:
		if !e.searching {
			e.searching, e.query = true, nil
		}
	case !e.searching:
	case key == readline.CharBackspace || key == readline.CharCtrlH:
		e.query = e.query[:max(len(e.query)-1, 0)]
	case key > 0 && !unicode.IsControl(key):
		e.query = append(e.query, key)
	default:
		e.searching = false
		return key == readline.CharInterrupt
	}
	return e.searching
}

// afterKey learns the text from readline, makes the editor's own change, and draws.
func (e *Editor) afterKey(text []rune, cursor int, key rune) ([]rune, int, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if key == 0 || e.ended {
		return nil, 0, false // readline's text is empty before an entry and after it
	}
	change := e.change
	e.change = nil
	if change != nil {
		change()
	} else {
		e.entry = entry{text, cursor}
	}
	if e.reading && !e.keyboard.waiting() {
		e.draw()
	}
	return append([]rune(nil), e.entry.text...), e.entry.cursor, change != nil
}

func (e *Editor) draw() {
	var note string
	if e.searching {
		note = "search: " + string(e.query)
		if !strings.Contains(strings.ToLower(string(e.entry.text)), strings.ToLower(string(e.query))) {
			note += "  (not found)"
		}
	}
	e.view.draw(e.entry, note, e.matches)
}
