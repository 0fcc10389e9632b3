package editor

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chzyer/readline"
)

// Keys that readline has no code for travel through it as control characters it does not use.
const (
	keyText    = 0x1c // insert the next of keyboard.texts as it is
	keyDelete  = 0x1d // unlike Ctrl-D, never the end of input
	keyNewLine = 0x1e
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

// sequences are the keys that readline would drop or mistake.
var sequences = map[string]string{
	"\x1b[1~": "\x01", "\x1b[7~": "\x01", // Home
	"\x1b[4~": "\x05", "\x1b[8~": "\x05", // End
	"\x1b[1;5D": "\x1bb", "\x1b[1;3D": "\x1bb", // Ctrl-Left, Alt-Left
	"\x1b[1;5C": "\x1bf", "\x1b[1;3C": "\x1bf", // Ctrl-Right, Alt-Right
	"\x1b[3~": string(rune(keyDelete)),
	"\x1b\r":  string(rune(keyNewLine)), // Alt-Enter
}

// A keyboard hands readline one key at a time, so that what is typed after an
// entry is left for the code that the entry runs.
type keyboard struct {
	file   *os.File
	source io.Reader
	texts  chan string
	closed atomic.Bool

	key []byte // what readline has yet to take of the current key

	mu    sync.Mutex // for readline's goroutine, Read's, and those of a cell
	ahead []byte     // read to judge a Tab, or to find a Ctrl-C
}

func newKeyboard(in *os.File) *keyboard {
	// readline reads at most one key ahead of the one it handles.
	return &keyboard{file: in, source: keySource(in), texts: make(chan string, 2)}
}

// waiting reports whether more input has arrived already.
func (k *keyboard) waiting() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.ahead) > 0 || hasInput(k.file)
}

func (k *keyboard) Read(p []byte) (int, error) {
	for len(k.key) == 0 {
		key, err := k.nextKey()
		if err != nil {
			k.closed.Store(true)
			return 0, io.EOF
		}
		k.key = []byte(key)
	}
	n := copy(p, k.key)
	k.key = k.key[n:]
	return n, nil
}

func (k *keyboard) nextKey() (string, error) {
	b, err := k.nextByte()
	switch {
	case err != nil:
		return "", err
	case b == readline.CharEsc:
		return k.escapeSequence()
	case b == readline.CharTab && k.tabIsPasted():
		return k.literal("\t"), nil
	case b == 0, b == 0x0f, b == 0x11, b == 0x16, b == 0x18, b >= keyText && b < ' ':
		return "", nil // bound to nothing: readline would insert it, or take NUL for the end of input
	}
	return string([]byte{b}), nil
}

func (k *keyboard) literal(text string) string {
	k.texts <- text
	return string(rune(keyText))
}

// tabIsPasted tells a pasted tab from a call for completion where the terminal does
// not bracket pastes: it is followed by text sooner than anyone could type.
func (k *keyboard) tabIsPasted() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.readAhead()
	return len(bytes.Trim(k.ahead, "\t\r\n")) > 0
}

// readAhead takes the keys that have arrived. A terminal cannot be looked into otherwise.
func (k *keyboard) readAhead() {
	more := make([]byte, 4096)
	for hasInput(k.file) {
		n, err := k.source.Read(more)
		k.ahead = append(k.ahead, more[:n]...)
		if err != nil { // It comes again on the next read.
			return
		}
	}
}

// takeCtrlC reports whether a Ctrl-C is among the keys that wait. Like the terminal, it drops the keys before it.
func (k *keyboard) takeCtrlC() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.readAhead()
	at := bytes.LastIndexByte(k.ahead, readline.CharInterrupt)
	k.ahead = k.ahead[at+1:]
	return at >= 0
}

// takeLine reads keys that were read ahead, as the terminal would have given them: a line at a time, with Enter as a line feed.
func (k *keyboard) takeLine(p []byte) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	n := copy(p, k.ahead)
	if end := bytes.IndexAny(p[:n], "\r\n"); end >= 0 {
		p[end], n = '\n', end+1
	}
	k.ahead = k.ahead[n:]
	return n
}

func (k *keyboard) dropAhead() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ahead = nil
}

func (k *keyboard) escapeSequence() (string, error) {
	sequence := []byte{readline.CharEsc}
	for {
		b, err := k.nextByte()
		if err != nil {
			return "", err
		}
		if len(sequence) == 1 && b == readline.CharEsc {
			continue
		}
		sequence = append(sequence, b)
		opens := len(sequence) == 2 && (b == '[' || b == 'O')
		if isParameter := len(sequence) > 2 && b >= ' ' && b < '@'; !opens && !isParameter {
			break
		}
	}
	if string(sequence) == pasteStart {
		return k.paste()
	}
	if key, ok := sequences[string(sequence)]; ok {
		return key, nil
	}
	return string(sequence), nil
}

func (k *keyboard) paste() (string, error) {
	var text []byte
	for !bytes.HasSuffix(text, []byte(pasteEnd)) {
		b, err := k.nextByte()
		if err != nil {
			return "", err
		}
		text = append(text, b)
	}
	// Terminals send the line ends of a paste as the Enter key.
	return k.literal(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text[:len(text)-len(pasteEnd)]))), nil
}

func (k *keyboard) nextByte() (byte, error) {
	k.mu.Lock()
	if len(k.ahead) > 0 {
		defer k.mu.Unlock()
		b := k.ahead[0]
		k.ahead = k.ahead[1:]
		return b, nil
	}
	k.mu.Unlock()
	var b [1]byte
	_, err := io.ReadFull(k.source, b[:])
	return b[0], err
}
