// Package modules brings the user's own packages, and third parties', into a session.
//
// The toolchain compiles a package as a plugin with a
// generated table of its symbols, and its export data gives the checker its types.
// All this happens in a scratch module (gomod.go) that has the requirements of the
// module or workspace the session started in, so the user's go.mod is only read.
//
// A process can hold only one package under an import path, and cannot unload it. So a package that
// has been edited, or that Sluice has in another version, is compiled as a copy under another path,
// and so are those that import it. versions.go decides which, and copies.go writes them.
//
// The compiler cannot instantiate a generic with a session's type, so the library
// is given the source of generics too (generics.go). shipment.go sends it all to a cluster.
package modules

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/tools/go/gcexportdata"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/library/extract"
	"github.com/sluice/sluice/interp/internal/plugins"
)

// A Set holds the outside packages of one session. It is not safe for concurrent use.
type Set struct {
	library   *library.Library
	folder    string // where the session started
	notice    func(string)
	toolchain *plugins.Toolchain

	module *plugins.Module // nil until it is needed
	// requested holds the modules that %require has named.
	requested map[string]bool
	// versions holds what is loaded, by the path that it was compiled as.
	versions map[string]*version
	// Shipment is all that is loaded.
	Shipment
}

// New returns an empty Set for a session in the working directory.
func New(lib *library.Library, toolchain *plugins.Toolchain, notice func(string)) *Set {
	folder, _ := os.Getwd()
	return &Set{
		library: lib, toolchain: toolchain, folder: folder, notice: notice, requested: map[string]bool{}, versions: map[string]*version{},
		Shipment: Shipment{Builds: map[string]string{}, Plugins: map[string][]byte{}},
	}
}

// listed is what go list says of a package.
type listed struct {
	ImportPath, Name, Dir, Export, BuildID      string
	Standard                                    bool
	Imports, GoFiles, CgoFiles, EmbedFiles      []string
	CFiles, CXXFiles, HFiles, SFiles, SysoFiles []string
	Module                                      *listedModule
}

type listedModule struct {
	Path, Version, GoVersion string
	Replace                  *listedModule
}

func (p *listed) goFiles() (paths []string) {
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		paths = append(paths, filepath.Join(p.Dir, name))
	}
	return paths
}

// Import makes path mean, in the library, the package as it is now.
func (s *Set) Import(ctx context.Context, path string) error {
	current := s.library.Current(path)
	loaded := s.versions[current]
	if s.library.Has(current) && (loaded == nil || s.firstChanged([]*version{loaded}, false) == nil) {
		return nil
	}
	if !strings.Contains(path, ".") && !s.mayBeInModule() {
		return nil // The checker reports a standard package that is missing.
	}
	if err := s.prepare(ctx); err != nil {
		return fmt.Errorf("cannot import %s: %w", path, err)
	}
	if !s.provides(path) {
		if !strings.Contains(path, ".") {
			return nil
		}
		return fmt.Errorf("no module in this session provides %s; add one with %%require MODULE@VERSION, or start Sluice inside a module that requires it", path)
	}
	defer s.announce("building " + path)()
	if err := s.load(ctx, path); err != nil {
		return fmt.Errorf("cannot import %s: %w", path, err)
	}
	return nil
}

// Has reports whether a package is one of the outside ones.
func (s *Set) Has(path string) bool { return s.Builds[path] != "" }

// announce says what is going on, if it takes long enough to wonder.
func (s *Set) announce(what string) (done func()) {
	timer := time.AfterFunc(time.Second, func() { s.notice(what + "...") })
	return func() { timer.Stop() }
}

func (s *Set) load(ctx context.Context, path string) error {
	module, versions, err := s.resolve(ctx, path)
	if err != nil {
		return err
	}
	target := versions[len(versions)-1]
	module, compiled, err := s.list(ctx, module, target.path, "-export")
	if err != nil {
		return err
	}
	s.module = module
	for _, p := range compiled {
		if !p.Standard {
			s.Builds[p.ImportPath] = p.BuildID
		}
	}
	for _, v := range versions {
		s.versions[v.path] = v
		loadedKeys.Store(v.path, v.key)
	}
	packages, err := s.describe(compiled)
	if err != nil {
		return err
	}
	// The library hears of nothing until the package has been loaded, and has initialised itself.
	last := &packages[len(packages)-1]
	exported, err := gcexportdata.Read(bytes.NewReader(last.Types), token.NewFileSet(), map[string]*types.Package{}, last.Path)
	if err != nil {
		return err
	}
	table := s.source(tableSource(exported))
	if _, err := s.symbol(ctx, table); err != nil {
		return err
	}
	last.Plugin = table.Name
	for _, p := range packages {
		if err := s.add(ctx, p, target.goFiles()); err != nil {
			return err
		}
	}
	s.library.SetCurrent(path, target.path)
	return nil
}

// resolve gives the outside packages that path needs, itself last, and a scratch module that can build them.
func (s *Set) resolve(ctx context.Context, path string) (*plugins.Module, []*version, error) {
	outside := func(m *plugins.Module) (*plugins.Module, []*listed, error) {
		m, packages, err := s.list(ctx, m, path)
		return m, slices.DeleteFunc(packages, func(p *listed) bool { return p.Standard }), err
	}
	module, packages, err := outside(s.module)
	if err != nil {
		return nil, nil, err
	}
	if raised := s.versionsToRaise(packages); len(raised) > 0 {
		if _, module, err = s.toolchain.Go(ctx, module, append([]string{"get"}, raised...)...); err != nil {
			return nil, nil, err
		}
		if module, packages, err = outside(module); err != nil {
			return nil, nil, err
		}
		s.notice("using " + strings.Join(raised, ", ") + ", as Sluice has that version already")
	}
	versions, err := versionsOf(packages)
	if err != nil {
		return nil, nil, err
	}
	module, err = withCopies(module, versions)
	return module, versions, err
}

const listedFields = "-json=ImportPath,Name,Dir,Standard,Module,Imports,GoFiles,CgoFiles,EmbedFiles,CFiles,CXXFiles,HFiles,SFiles,SysoFiles"

// list gives the packages that path needs, itself last. With -export, it compiles them.
func (s *Set) list(ctx context.Context, module *plugins.Module, path string, flags ...string) (*plugins.Module, []*listed, error) {
	fields := listedFields
	if len(flags) > 0 {
		fields += ",Export,BuildID"
	}
	out, module, err := s.toolchain.Go(ctx, module, slices.Concat([]string{"list", "-deps", fields}, flags, []string{"--", path})...)
	if err != nil {
		return nil, nil, err
	}
	var packages []*listed
	last := new(listed)
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		last = new(listed)
		if err := decoder.Decode(last); err != nil {
			return nil, nil, err
		}
		packages = append(packages, last)
	}
	switch {
	case last.ImportPath != path || last.Standard:
		return nil, nil, errors.New("it is not the path of one package")
	case last.Name == "main":
		return nil, nil, errors.New("it is a program, not a package that can be imported")
	}
	return module, packages, nil
}

// describe gives the packages whose types the library needs: the last, those with generics, and what these import.
func (s *Set) describe(compiled []*listed) (packages []Package, err error) {
	needed := map[string]bool{compiled[len(compiled)-1].ImportPath: true}
	for _, p := range slices.Backward(compiled) {
		described := Package{Path: p.ImportPath}
		if !p.Standard {
			described.GoVersion = "go" + cmp.Or(p.Module.GoVersion, "1.16")
			if described.Source, err = genericSource(p); err != nil {
				return nil, err
			}
		}
		for _, path := range p.Imports {
			needed[path] = needed[path] || described.Source != nil
		}
		if described.Source == nil && !needed[p.ImportPath] || p.Standard && s.library.Has(p.ImportPath) {
			continue
		}
		if described.Types, err = exportData(p.Export); err != nil {
			return nil, err
		}
		packages = append(packages, described)
	}
	slices.Reverse(packages)
	return packages, nil
}

func exportData(archive string) ([]byte, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := gcexportdata.NewReader(file) //nolint:staticcheck // go list gives archives.
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	_, err = data.ReadFrom(reader)
	return data.Bytes(), err
}

// symbolName is the one function of the plugins that this package writes.
const symbolName = "Symbol"

func tableSource(pkg *types.Package) string {
	alias, symbols := "imported", extract.Symbols(pkg, "imported", nil)
	if symbols == "" {
		alias = "_"
	}
	return fmt.Sprintf("package main\nimport %s %q\nfunc %s() any { return map[string]any{\n%s} }\n", alias, pkg.Path(), symbolName, symbols)
}

func (s *Set) symbol(ctx context.Context, plugin plugins.Source) (value any, err error) {
	if !plugins.Cached(plugin) {
		if plugin.Text == "" {
			return nil, errors.New("its compiled code is no longer in the cache")
		}
		if err := s.toolchain.Build(ctx, plugin); err != nil {
			return nil, err
		}
	}
	defer func() {
		if r := recover(); r != nil {
			s.noteFailedInit()
			err = fmt.Errorf("its initialisation panicked: %v", r)
		}
	}()
	symbol, err := plugins.Open(plugin, symbolName)
	if err != nil {
		return nil, err
	}
	s.Plugins[plugin.Name] = nil
	return symbol.(func() any)(), nil
}

// source gives the plugin for text, which may import the outside packages that are loaded.
func (s *Set) source(text string) plugins.Source {
	var builds []string
	var versions []*version
	for path, build := range s.Builds {
		if !strings.Contains(text, strconv.Quote(path)) {
			continue
		}
		builds = append(builds, path, build)
		if v := s.versions[path]; v != nil {
			versions = append(versions, v)
		}
	}
	if len(builds) == 0 {
		return plugins.NewSource(text, nil, "")
	}
	slices.Sort(builds)
	plugin := plugins.NewSource(text, s.module, strings.Join(builds, " "))
	plugin.Check = func() error {
		if len(versions) == 0 { // They were shipped here, without their source.
			return errors.New("it was not compiled by the session that sent this job")
		}
		if v := s.firstChanged(versions, true); v != nil {
			return fmt.Errorf("%s has changed since it was imported; import it again", v.ImportPath)
		}
		return nil
	}
	return plugin
}
