package modules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/modfile"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/plugins"
)

// copyModule gives the path of the module that holds a copy. It lies below the
// package's own, so the copy sees the same internal packages, and is seen by the same importers.
func (v *version) copyModule() string {
	path := v.ImportPath + library.CopyMark + v.key
	if strings.HasPrefix(path, "gopkg.in/") { // The go command insists on a version at the end.
		path += ".v0"
	}
	return path
}

// copyFolder is the package's place in that module, away from go.mod, which an embed pattern might match.
func (v *version) copyFolder() string {
	if v.Name == "internal" || v.Name == "vendor" {
		return "copy"
	}
	return v.Name
}

func (v *version) copyPath() string { return v.copyModule() + "/" + v.copyFolder() }

// withCopies writes the copies that some packages need, and gives a scratch module that has them.
func withCopies(m *plugins.Module, versions []*version) (*plugins.Module, error) {
	if !slices.ContainsFunc(versions, (*version).isCopy) {
		return m, nil
	}
	file, err := modfile.Parse("go.mod", m.GoMod, nil)
	if err != nil {
		return nil, err
	}
	store, err := plugins.CacheFolder("packages")
	if err != nil {
		return nil, err
	}
	for _, v := range versions {
		if !v.isCopy() {
			continue
		}
		folder := filepath.Join(store, v.key)
		if err := errors.Join(v.writeCopy(folder), file.AddRequire(v.copyModule(), "v0.0.0"), file.AddReplace(v.copyModule(), "", folder, "")); err != nil {
			return nil, err
		}
	}
	removeUnused(store)
	text, err := file.Format()
	return &plugins.Module{GoMod: text, GoSum: m.GoSum}, err
}

// writeCopy fills a folder. An earlier session may have, and a full disk or a cleaner may have damaged it since.
func (v *version) writeCopy(folder string) error {
	goMod := fmt.Sprintf("module %s\n\ngo %s\n", v.copyModule(), cmp.Or(v.Module.GoVersion, "1.16"))
	if err := writeIfOther(filepath.Join(folder, "go.mod"), []byte(goMod)); err != nil {
		return err
	}
	code := slices.Concat(v.GoFiles, v.CgoFiles)
	for _, name := range slices.Concat(code, v.CFiles, v.CXXFiles, v.HFiles, v.SFiles, v.SysoFiles, v.EmbedFiles) {
		from := filepath.Join(v.Dir, name)
		content, err := os.ReadFile(from)
		if err == nil && slices.Contains(code, name) {
			content, err = v.withImportsOfCopies(from, content)
		}
		if err != nil {
			return err
		}
		if err := writeIfOther(filepath.Join(folder, v.copyFolder(), name), content); err != nil {
			return err
		}
	}
	now := time.Now()
	return os.Chtimes(folder, now, now)
}

// writeIfOther gives a file its content in one step, since another session may be compiling it.
func writeIfOther(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	scratch := filepath.Join(filepath.Dir(path), fmt.Sprint(".", os.Getpid())) // The go command ignores such a name.
	if err := os.WriteFile(scratch, content, 0o600); err != nil {
		return err
	}
	return os.Rename(scratch, path)
}

// withImportsOfCopies rewrites a file's imports, and keeps its name in the compiler's messages.
func (v *version) withImportsOfCopies(name string, content []byte) ([]byte, error) {
	text := strings.TrimPrefix(string(content), "\ufeff")
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range slices.Backward(file.Imports) {
		path, _ := strconv.Unquote(spec.Path.Value)
		if i := slices.IndexFunc(v.needs, func(needed *version) bool { return needed.ImportPath == path }); i >= 0 {
			text = text[:spec.Path.Pos()-file.FileStart] + strconv.Quote(v.needs[i].path) + text[spec.Path.End()-file.FileStart:]
		}
	}
	return []byte("//line " + name + ":1:1\n" + text), nil
}

// removeUnused removes the copies that no session has used for a month.
func removeUnused(store string) {
	entries, _ := os.ReadDir(store)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 30*24*time.Hour {
			_ = os.RemoveAll(filepath.Join(store, entry.Name())) // It is written again when needed.
		}
	}
}
