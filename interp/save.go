package interp

import (
	"fmt"
	"os"
	"strings"

	"github.com/sluice/sluice/display"
)

// savedHeader marks the files that %save may replace.
const savedHeader = "// Saved from a Sluice session.\n"

func (s *Session) save(in input) error {
	path := pathOf(in.text)
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && !strings.HasPrefix(string(old), savedHeader) {
		return fmt.Errorf("%s exists and was not written by %%save; choose another name, or remove it first", path)
	}
	script := savedHeader
	for _, text := range s.succeeded {
		script += "\n// %%\n" + strings.TrimSpace(text) + "\n"
	}
	if err := os.WriteFile(path, []byte(script), 0o644); err != nil {
		return err
	}
	display.Notice(fmt.Sprintf("saved %d cell(s) to %s", len(s.succeeded), path))
	return nil
}

func (s *Session) load(in input) error {
	path := pathOf(in.text)
	text, err := os.ReadFile(path)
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
