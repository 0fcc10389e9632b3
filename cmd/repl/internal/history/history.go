// Package history keeps the prompt's entries in a file that only the user can read.
//
// Each line of the file is one entry, as a Go string literal. Entries are appended
// in one write each, so several prompts can share the file.
package history

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Variable is the environment variable that names another history file.
const Variable = "SLUICE_HISTORY"

// Kept is how many entries are loaded.
const Kept = 5000

// A History is the past entries and the file that new ones go to.
type History struct {
	entries []string
	file    *os.File // nil once it has failed

	clean        func(entries []string) []string
	typed, saved []string // this prompt's entries, and what the file has for each
}

// Open loads the user's history. Even with an error the History can be used; it then saves nothing.
// clean gives the form in which this prompt's entries may be kept.
func Open(clean func(entries []string) []string) (*History, error) {
	h := &History{clean: clean}
	path, err := location()
	if err != nil {
		return h, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return h, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return h, err
	}
	if err := h.load(file); err != nil {
		return h, errors.Join(err, file.Close())
	}
	h.file = file
	return h, nil
}

func location() (string, error) {
	if path := os.Getenv(Variable); path != "" {
		return filepath.Abs(path)
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "sluice", "history"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "sluice", "history"), err
}

func (h *History) load(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() { // such as /dev/null
		return err
	}
	if err := file.Chmod(0o600); err != nil {
		return err
	}
	data, err := os.ReadFile(file.Name())
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(data)) {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries = append(h.entries, entry)
		}
	}
	h.entries = h.entries[max(len(h.entries)-Kept, 0):]
	if len(data) > 0 && data[len(data)-1] != '\n' {
		_, err = file.WriteString("\n") // a write that was cut short must not spoil the next
	}
	return err
}

// Entries returns the entries, oldest first.
func (h *History) Entries() []string { return h.entries }

// Add saves an entry, unless it repeats the last. Only the first failure is reported.
func (h *History) Add(entry string) error {
	h.typed = append(h.typed, entry)
	return h.Clean()
}

// Clean saves what has been added, as clean now has it. An entry that it has changed since is wiped out and saved again.
// Only the first failure is reported.
func (h *History) Clean() error {
	if h.file == nil {
		return nil
	}
	var err error
	for i, entry := range h.clean(h.typed) {
		switch {
		case i == len(h.saved):
			h.saved = append(h.saved, entry)
			err = errors.Join(err, h.append(entry))
		case entry != h.saved[i]:
			err = errors.Join(err, h.wipe(h.saved[i]), h.append(entry))
			h.saved[i] = entry
		}
	}
	if err != nil {
		_ = h.file.Close()
		h.file = nil
	}
	return err
}

func lineOf(entry string) string { return strconv.Quote(entry) + "\n" }

func (h *History) append(entry string) error {
	if n := len(h.entries); n > 0 && h.entries[n-1] == entry {
		return nil
	}
	h.entries = append(h.entries, entry)
	_, err := h.file.WriteString(lineOf(entry))
	return err
}

// wipe puts spaces in the place of an entry, since other prompts may be appending to the file.
func (h *History) wipe(entry string) error {
	if info, err := h.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	data, err := os.ReadFile(h.file.Name())
	if err != nil {
		return err
	}
	file, err := os.OpenFile(h.file.Name(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	offset, unwanted := 0, lineOf(entry)
	for line := range strings.Lines(string(data)) {
		if line == unwanted && err == nil {
			_, err = file.WriteAt([]byte(strings.Repeat(" ", len(line)-1)), int64(offset))
		}
		offset += len(line)
	}
	return errors.Join(err, file.Close())
}
