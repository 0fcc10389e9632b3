package modules

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/sluice/sluice/interp/internal/library"
)

// A pin is the version of a module that the process has.
type pin struct {
	version string
	loaded  bool // by the session, rather than built into Sluice
}

func (p pin) clash(path, wanted string) error {
	if p.loaded {
		return fmt.Errorf("%s %s is needed, but this session has loaded %s; start a new session to change it", path, wanted, p.version)
	}
	return fmt.Errorf("%s %s is needed, but Sluice is built with %s, and a process can hold only one; use %%require %[1]s@%[3]s, or build Sluice with %[2]s", path, wanted, p.version)
}

func (s *Set) pinOf(path string) (pin, bool) {
	if s.pins == nil {
		s.pins = map[string]pin{}
		if info, ok := debug.ReadBuildInfo(); ok {
			for _, dependency := range info.Deps {
				s.pins[dependency.Path] = pin{version: dependency.Version}
			}
		}
	}
	p, pinned := s.pins[path]
	return p, pinned
}

// version names what is compiled for a module, which may be a folder that replaces it.
func (m *listedModule) version() string {
	switch {
	case m.Replace == nil:
		return m.Version
	case m.Replace.Version == "":
		return "from " + m.Replace.Path
	}
	return "from " + m.Replace.Path + "@" + m.Replace.Version
}

// versionsToRaise gives the modules that are needed in an older version than the
// process has. Go would choose the newer for one program too.
func (s *Set) versionsToRaise(packages []*listed) (requests []string) {
	for _, p := range packages {
		if pinned, ok := s.pinOf(p.Module.Path); ok && p.Module.Replace == nil && semver.Compare(p.Module.Version, pinned.version) < 0 {
			requests = append(requests, p.Module.Path+"@"+pinned.version)
		}
	}
	slices.Sort(requests)
	return slices.Compact(requests)
}

func (s *Set) checkPins(packages []*listed) error {
	for _, p := range packages {
		if p.Module.Path == library.Module {
			return fmt.Errorf("it depends on %s, and a package that uses Sluice itself cannot be loaded into a session", p.ImportPath)
		}
		if pinned, ok := s.pinOf(p.Module.Path); ok && p.Module.version() != pinned.version {
			return pinned.clash(p.Module.Path, p.Module.version())
		}
		if build, loaded := s.Builds[p.ImportPath]; loaded && build != p.BuildID {
			return changed(p.ImportPath)
		}
	}
	return nil
}

func (s *Set) pin(packages []*listed) {
	var local []string
	for _, p := range packages {
		if _, pinned := s.pinOf(p.Module.Path); !pinned {
			s.pins[p.Module.Path] = pin{p.Module.version(), true}
		}
		if p.Module.Replace != nil && p.Module.Replace.Version == "" {
			local = append(local, p.ImportPath)
			source := localSource{folder: p.Dir, embedded: p.EmbedFiles, needs: slices.Clone(local)}
			source.sum = source.read()
			s.sources[p.ImportPath] = source
		}
	}
}

// A localSource is a loaded package whose files the user may edit.
type localSource struct {
	folder   string
	embedded []string
	needs    []string // the local packages that were loaded with it, itself included
	sum      [sha256.Size]byte
}

func (l localSource) read() [sha256.Size]byte {
	names := slices.Clone(l.embedded)
	entries, _ := os.ReadDir(l.folder)
	for _, entry := range entries {
		if isTest, _ := filepath.Match("*_test.go", entry.Name()); !isTest && slices.Contains([]string{".go", ".c", ".h", ".s"}, filepath.Ext(entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	var all []byte
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(l.folder, name))
		all = fmt.Appendf(all, "%s %x\n", name, sha256.Sum256(content))
	}
	return sha256.Sum256(all)
}

func changed(path string) error {
	return fmt.Errorf("the source of %s has changed since this session loaded it, and compiled code cannot be unloaded; start a new session (%%save keeps your cells)", path)
}

func firstChanged(sources map[string]localSource, paths []string) error {
	for _, path := range paths {
		if sources[path].read() != sources[path].sum {
			return changed(path)
		}
	}
	return nil
}

func (s *Set) checkSources(path string) error { return firstChanged(s.sources, s.sources[path].needs) }
