package history

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAnEntryThatProvesSecretIsWipedOut(t *testing.T) {
	path, secret := filepath.Join(t.TempDir(), "history"), "nothing yet"
	t.Setenv(Variable, path)
	open := func() *History {
		h, err := Open(func(entries []string) (cleaned []string) {
			for _, entry := range entries {
				cleaned = append(cleaned, strings.ReplaceAll(entry, secret, "a longer word"))
			}
			return cleaned
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { h.file.Close() })
		return h
	}
	h, other := open(), open()
	err := errors.Join(h.Add("x := hush"), other.Add("1"), h.Add("use(x)"), h.Add("use(x)"))
	secret = "hush"
	if err := errors.Join(err, h.Clean(), other.Add("2")); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if got := open().Entries(); err != nil || strings.Contains(string(data), secret) || !slices.Equal(got, []string{"1", "use(x)", "x := a longer word", "2"}) {
		t.Errorf("the file has %q, which gives %q (%v)", data, got, err)
	}
}
