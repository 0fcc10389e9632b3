package modules

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/sluice/sluice/interp/internal/library"
)

// builtIn gives the version of each module that is built into Sluice.
var builtIn = sync.OnceValue(func() map[string]string {
	versions := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			versions[dependency.Path] = dependency.Version
		}
	}
	return versions
})

// loadedKeys holds, for each path that the process has loaded a package under, the key of that package.
var loadedKeys sync.Map

// failedKeys holds the keys of the packages whose initialisation has panicked. The runtime
// would end the process if one were initialised again, so the next attempt is on a copy.
var failedKeys sync.Map

// noteFailedInit finds the package that the calling goroutine is initialising, while it panics.
func (s *Set) noteFailedInit() {
	counters := make([]uintptr, 1<<12)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		match := initName.FindStringSubmatch(frame.Function)
		if match == nil {
			continue
		}
		if path, _ := url.PathUnescape(match[1]); s.versions[path] != nil {
			failedKeys.Store(s.versions[path].key, true)
		}
	}
}

// initName matches the linker's names for a package's init functions, and for the code that sets its variables.
var initName = regexp.MustCompile(`^(.+?)\.(map\.)?init(\.\d+)?$`)

func keyOf(identity []string) string {
	for {
		sum := sha256.Sum256([]byte(strings.Join(identity, "\n")))
		key := hex.EncodeToString(sum[:8])
		if _, failed := failedKeys.Load(key); !failed {
			return key
		}
		identity = append(identity, "again")
	}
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

// versionsToRaise gives the modules that are needed in an older version than Sluice has, unless the user asked
// for that very one. Go would choose the newer for one program too, and then they need no copies.
func (s *Set) versionsToRaise(packages []*listed) (requests []string) {
	for _, p := range packages {
		m := p.Module
		if own := builtIn()[m.Path]; m.Replace == nil && !s.requested[m.Path] && semver.Compare(m.Version, own) < 0 {
			requests = append(requests, m.Path+"@"+own)
		}
	}
	slices.Sort(requests)
	return slices.Compact(requests)
}

// A version is one state of a package, with all that it imports.
type version struct {
	*listed
	// key differs for any two that could behave differently.
	key string
	// path is what it is compiled as: its own import path if the process can take it under that, or else a copy's.
	path  string
	needs []*version
	// files is a hash of the source, if the user may edit that.
	files string
}

func (v *version) isCopy() bool { return v.path != v.ImportPath }

// versionsOf decides under which path to compile each of some packages, which come after what they import.
func versionsOf(packages []*listed) ([]*version, error) {
	var versions []*version
	byPath := map[string]*version{}
	for _, p := range packages {
		if p.Module.Path == library.Module {
			return nil, fmt.Errorf("it depends on %s, and a package that uses Sluice itself cannot be loaded into a session", p.ImportPath)
		}
		v := &version{listed: p, path: p.ImportPath, files: p.hashFiles()}
		identity := []string{p.ImportPath, p.Module.version(), p.Module.GoVersion, v.files}
		for _, path := range p.Imports {
			if needed := byPath[path]; needed != nil {
				v.needs, identity = append(v.needs, needed), append(identity, needed.path, needed.key)
			}
		}
		v.key = keyOf(identity)

		own, isBuiltIn := builtIn()[p.Module.Path]
		loaded, isLoaded := loadedKeys.Load(p.ImportPath)
		if isBuiltIn && own != p.Module.version() || isLoaded && loaded != v.key || slices.ContainsFunc(v.needs, (*version).isCopy) {
			v.path = v.copyPath()
		}
		versions, byPath[p.ImportPath] = append(versions, v), v
	}
	return versions, nil
}

// hashFiles gives "" for a package of a published module, which never changes.
func (p *listed) hashFiles() string {
	if p.Module.Replace == nil || p.Module.Replace.Version != "" {
		return ""
	}
	names := slices.Clone(p.EmbedFiles)
	entries, _ := os.ReadDir(p.Dir)
	for _, entry := range entries {
		isSource := slices.Contains([]string{".go", ".c", ".cc", ".cpp", ".h", ".s"}, filepath.Ext(entry.Name()))
		if isSource && !strings.HasSuffix(entry.Name(), "_test.go") {
			names = append(names, entry.Name())
		}
	}
	hash := sha256.New()
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(p.Dir, name)) // A file that is gone counts as changed.
		fmt.Fprintf(hash, "%s %x\n", name, sha256.Sum256(content))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// firstChanged gives a package, among some and all they need, that the go command would now find in another state, or nil.
// With ofOriginals it passes over the copies, which keep their state.
func (s *Set) firstChanged(versions []*version, ofOriginals bool) *version {
	required, seen := requirements(s.module), map[*version]bool{}
	for versions = slices.Clone(versions); len(versions) > 0; versions = versions[1:] {
		v := versions[0]
		if seen[v] {
			continue
		}
		seen[v], versions = true, append(versions, v.needs...)
		now, isRequired := required[v.Module.Path]
		changed := v.hashFiles() != v.files || v.Module.Replace == nil && isRequired && now != v.Module.Version
		if changed && (!ofOriginals || !v.isCopy()) {
			return v
		}
	}
	return nil
}
