package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A File is one file of a location.
type File struct {
	Location
	// Size is the stored size in bytes, or -1 if unknown.
	Size int64
	// Alone says that the location has no other file.
	Alone bool
	// passed, in the first file of a listing, has the paths of the folders that were passed over.
	passed *[]string
}

// Files lists the files at l in order of name, and fails if there are none.
//
// Names that begin with a dot or an underscore are left out of folders, and only match
// a pattern that begins so too. A path that exists is never taken for a pattern. A zip file
// stands for its members, and a folder that has no files for its folders named like year=2024.
func (l Location) Files(ctx context.Context, recursive bool) ([]File, error) {
	if pinned, ok := ctx.Value(listingKey{l}).([]File); ok {
		return slices.Clone(pinned), nil
	}
	files, err := l.list(ctx, recursive)
	if len(files) == 1 {
		files[0].Alone = true
	}
	return files, err
}

func (l Location) list(ctx context.Context, recursive bool) ([]File, error) {
	outer, inside, inZip := l.splitAtZip()
	if !inZip {
		return l.unzipped(ctx, recursive)
	}
	archives, err := outer.walk(ctx, false)
	if err != nil || slices.ContainsFunc(archives, func(f File) bool { return !isZip(f.String()) }) {
		return l.unzipped(ctx, recursive) // a folder may have such a name, too
	}
	var files []File
	for _, archive := range archives {
		members, err := archive.members(ctx, inside, recursive)
		if _, onWeb := l.url(); onWeb && errors.Is(err, errRefused) {
			return l.unzipped(ctx, recursive) // the server may serve members itself
		}
		if err != nil {
			return nil, err
		}
		files = append(files, members...)
	}
	return files, nil
}

type listingKey struct{ at Location }

// WithFiles returns a context in which l has just these files. It is how a caller
// that has listed l, and left out what it does not need, has a reader take the rest.
func (l Location) WithFiles(ctx context.Context, files []File) context.Context {
	return context.WithValue(ctx, listingKey{l}, files)
}

// unzipped lists l, with the one member of each zip file in its place.
func (l Location) unzipped(ctx context.Context, recursive bool) (files []File, err error) {
	found, err := l.walk(ctx, recursive)
	for _, f := range found {
		if !isZip(f.String()) {
			files = append(files, f)
			continue
		}
		member, err := f.members(ctx, "", false)
		if err != nil {
			return nil, err
		}
		files = append(files, member...)
	}
	return files, err
}

func (l Location) walk(ctx context.Context, recursive bool) ([]File, error) {
	sys, err := l.system()
	if err != nil {
		return nil, l.fail(err)
	}
	w := &walker{ctx: ctx, sys: sys, root: l, recursive: recursive, listed: map[string][]entry{}}
	found, err := sys.stat(ctx, l.Path)
	_, isWeb := sys.(web)
	pattern := err != nil && !isWeb && hasWildcard(l.Path)
	switch {
	case pattern:
		segments := strings.Split(l.Path, "/")
		fixed := slices.IndexFunc(segments, hasWildcard)
		err = w.glob(strings.Join(append(segments[:fixed:fixed], ""), "/"), segments[fixed:])
	case err == nil:
		err = w.add(l.Path, found)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, l.notFound(err)
	case err != nil:
		return nil, l.fail(err)
	case len(w.files) > 0:
		slices.SortStableFunc(w.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
		w.files[0].passed = &w.passed
		return slices.CompactFunc(w.files, func(a, b File) bool { return a.Path == b.Path }), nil
	case len(w.passed) > 0:
		return nil, l.fail(errors.New("holds folders but no files: set Recursive to read the folders"))
	case pattern:
		return nil, l.notFound(errors.New("no file matches"))
	}
	return nil, l.fail(errors.New("the folder holds no files (names that begin with . or _ do not count)"))
}

// notFound is fail that names the folder of a relative path, which in a notebook may not be the one expected.
func (l Location) notFound(err error) error {
	if l.Dir == "" {
		return l.fail(err)
	}
	return fmt.Errorf("%w (looked in %s)", l.fail(err), filepath.Join(l.Dir, filepath.Dir(l.Path)))
}

const wildcards = "*?["

func hasWildcard(s string) bool { return strings.ContainsAny(s, wildcards) }

func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// IsPartition reports whether a folder's name has the form column=value.
func IsPartition(name string) bool { return strings.Index(name, "=") > 0 && name[0] != '.' }

func (e entry) isPartition() bool { return e.folder && IsPartition(e.name) }

// hidden reports whether listings leave e out. A column's name may begin with an underscore.
func (e entry) hidden() bool { return hidden(e.name) && !e.isPartition() }

// join keeps the user's spelling of dir: cleaning "link/.." would change its meaning.
func join(dir, name string) string {
	if dir == "" || strings.HasSuffix(dir, "/") {
		return dir + name
	}
	return dir + "/" + name
}

// A treeReader is a system in which one listing can be narrow and deep.
type treeReader interface {
	// readTree gives the entries of dir whose names begin with start and, if
	// deep is set, those of all the folders below them, by the folder's path.
	readTree(ctx context.Context, dir, start string, deep bool) (map[string][]entry, error)
}

type walker struct {
	ctx       context.Context
	sys       system
	root      Location
	recursive bool
	listed    map[string][]entry // the folders that are known in full
	files     []File
	passed    []string // the folders that were passed over
}

// readDir gives at least those entries of dir that begin with start. deep says that the folders in it will be read too.
func (w *walker) readDir(dir, start string, deep bool) ([]entry, error) {
	if w.ctx.Err() != nil {
		return nil, context.Cause(w.ctx)
	}
	if entries, ok := w.listed[dir]; ok {
		return entries, nil
	}
	trees, ok := w.sys.(treeReader)
	if !ok {
		entries, err := w.sys.readDir(w.ctx, dir)
		if err == nil {
			w.listed[dir] = entries
		}
		return entries, w.root.at(dir).fail(err)
	}
	tree, err := trees.readTree(w.ctx, dir, start, deep)
	entries := tree[dir]
	if start != "" {
		delete(tree, dir)
	}
	maps.Copy(w.listed, tree)
	return entries, w.root.at(dir).fail(err)
}

// readFinished is readDir, but refuses a folder that holds only some of its files.
func (w *walker) readFinished(dir, start string, deep bool) ([]entry, error) {
	entries, err := w.readDir(dir, start, deep)
	unfinished := slices.ContainsFunc(entries, func(e entry) bool { return e.name == unfinishedMarker })
	if b, isBucket := w.sys.(bucket); isBucket && err == nil && start != "" { // a narrowed listing leaves the marker out
		_, absent := b.head(w.ctx, join(dir, unfinishedMarker))
		unfinished = absent == nil
	}
	if unfinished {
		return nil, w.root.at(dir).fail(errors.New("a write to this folder is under way, or was cut short: wait for it, or write the folder again with Overwrite"))
	}
	return entries, err
}

// add takes a file, or the files of a folder.
func (w *walker) add(at string, e entry) error {
	if !e.folder {
		w.files = append(w.files, File{Location: w.root.at(at), Size: e.size})
		return nil
	}
	entries, err := w.readFinished(at, "", w.recursive)
	if err != nil {
		return err
	}
	partitioned := slices.ContainsFunc(entries, entry.isPartition) && (IsPartition(path.Base(at)) || !slices.ContainsFunc(entries, entry.isData))
	if partitioned && !w.recursive {
		if err := w.prefetch(at, entries); err != nil {
			return err
		}
	}
	for _, child := range entries {
		switch {
		case child.hidden():
		case child.folder && !w.recursive && (!partitioned || !child.isPartition()):
			w.passed = append(w.passed, join(at, child.name))
		default:
			if err := w.add(join(at, child.name), child); err != nil { // the system ends a cycle of links with an error
				return err
			}
		}
	}
	return nil
}

func (e entry) isData() bool { return !e.folder && !e.hidden() }

// prefetch lists all the partitions in dir at once, where a request for each would be slow.
func (w *walker) prefetch(dir string, entries []entry) error {
	first := entries[slices.IndexFunc(entries, entry.isPartition)].name
	_, known := w.listed[join(dir, first)]
	if _, deep := w.sys.(treeReader); !deep || known {
		return nil
	}
	delete(w.listed, dir)
	_, err := w.readDir(dir, first[:strings.Index(first, "=")+1], true)
	return err
}

// glob takes what matches the segments of a pattern under dir. "**" matches any depth of folders.
func (w *walker) glob(dir string, segments []string) error {
	pattern, rest := segments[0], segments[1:]
	if pattern == "" && len(rest) == 0 {
		return w.add(dir, entry{folder: true})
	}
	if pattern == "" || pattern == "." || pattern == ".." {
		return w.glob(join(dir, pattern), append(rest[:len(rest):len(rest)], "")[:max(1, len(rest))])
	}
	start := pattern
	if i := strings.IndexAny(pattern, wildcards+`\`); i >= 0 {
		start = pattern[:i]
	}
	narrows := func(segment string) bool {
		return !strings.HasPrefix(segment, "*") && !strings.HasSuffix(segment, "=*")
	}
	deep := pattern == "**" || len(rest) > 0 && !narrows(pattern) && !slices.ContainsFunc(rest, narrows)
	entries, err := w.readFinished(dir, start, deep)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && pattern == "**" && len(rest) > 0 {
		err = w.glob(dir, rest)
	}
	for _, e := range entries {
		matched, bad := path.Match(pattern, e.name)
		switch at := join(dir, e.name); {
		case err != nil || e.hidden() && !hidden(pattern):
		case bad != nil:
			return fmt.Errorf("no such file, and %q is not a valid pattern", pattern)
		case !matched && pattern != e.name:
		case pattern == "**" && e.folder:
			if !e.link {
				err = w.glob(at, segments)
			}
		case len(rest) == 0:
			err = w.add(at, e)
		case e.folder:
			err = w.glob(at, rest)
		}
	}
	return err
}
