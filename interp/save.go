package interp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/display"
)

const savedHeader = "// Saved from a Sluice session.\n"

// keep adds a cell to the script that %save writes. shown says that its final expression was shown.
func (s *Session) keep(text string, shown bool) {
	marker := "// %%"
	if shown {
		marker = showMarker
	}
	s.script += "\n" + marker + "\n" + strings.TrimSpace(text) + "\n"
	s.cells++
}

func (s *Session) save(in input) error {
	path := pathOf(in.text)
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if why := s.whyNotReplace(path, string(old)); why != "" {
		return fmt.Errorf("%s %s; choose another name, or remove it first", path, why)
	}
	script := s.scriptWithoutPasswords(s.script, s.script)
	if err := replaceFile(path, savedHeader+script); err != nil {
		return err
	}
	s.seen[identity(path)] = savedHeader + script
	display.Notice(fmt.Sprintf("saved %d cell(s) to %s", s.cells, path))
	if script != s.script {
		display.Notice("its passwords were left out: to run it, set PGPASSWORD or MYSQL_PWD")
	}
	return nil
}

// whyNotReplace says what would be lost with a file that holds this text, or "" if nothing would.
func (s *Session) whyNotReplace(path, text string) string {
	cells, saved := strings.CutPrefix(text, savedHeader)
	seen, known := s.seen[identity(path)]
	switch {
	case text == "":
		return ""
	case !saved:
		return "exists and was not written by %save"
	case !known:
		return "was saved by another session"
	case text != seen:
		return "has been edited, or saved by another session, since this one last saved or loaded it"
	case !strings.Contains(s.scriptWithoutPasswords(s.script, s.script), s.scriptWithoutPasswords(cells, s.script)):
		return "has lines that this session's script lacks"
	}
	return ""
}

// identity gives one name for all the paths of a file.
func identity(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// replaceFile writes a file so that a failure leaves the old one whole.
func replaceFile(path, text string) error {
	old, err := os.Stat(path)
	if err != nil || old.Size() == 0 {
		return os.WriteFile(path, []byte(text), 0o644)
	}
	path = identity(path)
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // After the rename there is none.
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close(), os.Chmod(file.Name(), old.Mode())); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (s *Session) load(in input) error {
	path := pathOf(in.text)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(path) {
		return fmt.Errorf("%w (looked in %s)", err, identity(filepath.Dir(path)))
	}
	if err != nil {
		return err
	}
	file, err := os.Stat(path)
	if err != nil {
		return err
	}
	for _, outer := range s.loading {
		if os.SameFile(file, outer) {
			return fmt.Errorf("%s loads itself", path)
		}
	}
	s.seen[identity(path)] = string(text)
	s.loading = append(s.loading, file)
	defer func() { s.loading = s.loading[:len(s.loading)-1] }()
	for _, cell := range SplitScript(path, string(text)) {
		if err := s.Run(in.ctx, cell); err != nil {
			return err
		}
	}
	return nil
}

// pathOf reads a command's file argument, which may be quoted or begin with ~/.
func pathOf(argument string) string {
	path := strings.Trim(argument, "\"`")
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
