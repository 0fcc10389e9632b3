// Package library holds the compiled packages that a session can use: the standard
// library and Sluice's own. It needs no Go toolchain, and loads a package on first use.
//
//   - The generated tables (*_gen.go) give symbols their values; an archive gives the
//     standard library's types and documentation, and the text in own/ gives Sluice's (own.go).
//   - A generic function has no compiled value, so generic/ has source for those of
//     the standard library, which a session instantiates like its own (generics.go).
//   - added.go takes in the packages that are compiled while the session runs, and source.go reads their generics.
//   - types.go finds the reflect.Type of a library's named type.
package library

import (
	"archive/zip"
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/gcexportdata"

	"github.com/sluice/sluice/interp/internal/source"
)

//go:generate go run ./gen

// EnginePath is the import path of package engine.
const EnginePath = Module + "/engine"

// Module prefixes the import paths of Sluice's own packages.
const Module = "github.com/sluice/sluice"

//go:embed archive/standard_gen.zip
var standardArchive string

type entry struct {
	path, name string
	symbols    func() map[string]any
}

// preferred settles the names that several packages share, where the shortest path is not the one meant.
var preferred = map[string]string{"rand": "math/rand/v2", "template": "text/template", "scanner": "text/scanner"}

// ErrUnknown is the error for an import path that is not in the library.
var ErrUnknown = errors.New("unknown package")

// A Library gives the packages of one session. It is not safe for concurrent use.
type Library struct {
	// Fset holds the positions of the generic sources. A session adds its cells.
	Fset *token.FileSet
	// Instantiate compiles an expression that instantiates a generic for which there is no source here.
	Instantiate func(expression source.Text) (any, error)
	// Reach gives the functions and variables that the generics of an added package use, whatever their types.
	Reach func(path string, objects []types.Object) ([]any, error)

	entries  map[string]entry
	byName   map[string]string
	compiled map[string]*types.Package // as the compiler exported them
	imported map[string]*types.Package // as a session sees them
	generics map[*types.Package]*Generic
	symbols  map[string]map[string]any
	named    namedTypes
	// addedDocs has the documentation of the packages from AddSymbols.
	addedDocs map[string]func() map[string]string
	// sources holds the added packages that have generics, and current what the user's import paths mean now.
	sources []*Source
	current map[string]string
}

// New returns a library that has loaded nothing yet.
func New() *Library {
	l := &Library{
		Fset:      token.NewFileSet(),
		entries:   map[string]entry{},
		byName:    map[string]string{"unsafe": "unsafe"},
		compiled:  map[string]*types.Package{},
		imported:  map[string]*types.Package{"unsafe": types.Unsafe},
		generics:  map[*types.Package]*Generic{},
		symbols:   map[string]map[string]any{},
		current:   map[string]string{},
		addedDocs: map[string]func() map[string]string{},
	}
	for _, e := range slices.Concat(standard, platform, own) {
		l.entries[e.path] = e
		if other, taken := l.byName[e.name]; !taken || len(e.path) < len(other) {
			l.byName[e.name] = e.path
		}
	}
	for name, path := range preferred {
		l.byName[name] = path
	}
	return l
}

// Names maps the names that need no import to their paths. Callers must not change it.
func (l *Library) Names() map[string]string { return l.byName }

// IsOwn reports whether pkg is one of Sluice's packages.
func IsOwn(pkg *types.Package) bool {
	return pkg != nil && isOwnPath(pkg.Path())
}

// Import implements types.Importer.
func (l *Library) Import(path string) (*types.Package, error) {
	if pkg := l.imported[path]; pkg != nil {
		return pkg, nil
	}
	pkg, err := l.importCompiled(path)
	if err != nil {
		return nil, err
	}
	replaced, err := l.genericsOf(pkg)
	if err != nil {
		return nil, err
	}
	replaced = append(replaced, platformConstants(pkg)...)
	if len(replaced) > 0 {
		pkg = overlay(pkg, replaced)
	}
	l.imported[path] = pkg
	return pkg, nil
}

func (l *Library) importCompiled(path string) (*types.Package, error) {
	if _, known := l.entries[path]; !known {
		return nil, ErrUnknown
	}
	if isOwnPath(path) {
		return l.importOwn(path)
	}
	if pkg := l.compiled[path]; pkg != nil && pkg.Complete() {
		return pkg, nil
	}
	file, err := open(path, ".types")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return gcexportdata.Read(bufio.NewReader(file), l.Fset, l.compiled, path)
}

// overlay gives a package with the objects of pkg, some of them replaced.
func overlay(pkg *types.Package, replaced []types.Object) *types.Package {
	result := types.NewPackage(pkg.Path(), pkg.Name())
	for _, obj := range replaced {
		result.Scope().Insert(obj)
	}
	for _, name := range pkg.Scope().Names() {
		result.Scope().Insert(pkg.Scope().Lookup(name)) // Insert keeps the first of a name.
	}
	result.MarkComplete()
	return result
}

// Symbols gives a package's functions by value, its variables by address, and its types as nil pointers.
func (l *Library) Symbols(path string) map[string]any {
	if e, known := l.entries[path]; known && l.symbols[path] == nil {
		l.symbols[path] = e.symbols()
	}
	return l.symbols[path]
}

// Doc gives the summary of a package ("") or of its "Name" or "Type.Member".
func (l *Library) Doc(path, name string) string {
	if docs := l.addedDocs[path]; docs != nil {
		return docs()[name]
	}
	file, err := open(path, ".docs")
	if err != nil {
		return ""
	}
	defer file.Close()
	var docs map[string]string
	if json.NewDecoder(file).Decode(&docs) != nil {
		return ""
	}
	return docs[name]
}

var standardFiles = sync.OnceValues(func() (*zip.Reader, error) {
	return zip.NewReader(strings.NewReader(standardArchive), int64(len(standardArchive)))
})

func open(path, suffix string) (fs.File, error) {
	if isOwnPath(path) {
		return ownFiles.Open(ownFile(path, suffix))
	}
	files, err := standardFiles()
	if err != nil {
		return nil, fmt.Errorf("reading the built-in library: %w", err)
	}
	return files.Open(path + suffix)
}
