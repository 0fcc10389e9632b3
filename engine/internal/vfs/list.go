package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A File is one file of a location.
type File struct {
	Location
	// Size is the stored size in bytes, or -1 if unknown.
	Size int64
}

// Files lists the files at l in order of name, and fails if there are none.
//
// Names that begin with a dot or an underscore are left out of folders, and only match
// a pattern that begins so too. A path that exists is never taken for a pattern.
func (l Location) Files(ctx context.Context, recursive bool) ([]File, error) {
	sys, err := l.system()
	if err != nil {
		return nil, l.fail(err)
	}
	w := &walker{ctx: ctx, sys: sys, root: l, recursive: recursive}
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
	case err != nil:
		return nil, l.fail(err)
	case len(w.files) > 0:
		slices.SortStableFunc(w.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
		return slices.CompactFunc(w.files, func(a, b File) bool { return a.Path == b.Path }), nil
	case w.passedFolder:
		return nil, l.fail(errors.New("holds folders but no files: set Recursive to read the folders"))
	case pattern:
		return nil, l.fail(errors.New("no file matches"))
	}
	return nil, l.fail(errors.New("the folder holds no files (names that begin with . or _ do not count)"))
}

func hasWildcard(s string) bool { return strings.ContainsAny(s, "*?[") }

func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// join keeps the user's spelling of dir: cleaning "link/.." would change its meaning.
func join(dir, name string) string {
	if dir == "" || strings.HasSuffix(dir, "/") {
		return dir + name
	}
	return dir + "/" + name
}

type walker struct {
	ctx          context.Context
	sys          system
	root         Location
	recursive    bool
	files        []File
	passedFolder bool
}

func (w *walker) readDir(dir string) ([]entry, error) {
	if w.ctx.Err() != nil {
		return nil, context.Cause(w.ctx)
	}
	entries, err := w.sys.readDir(w.ctx, dir)
	return entries, w.root.at(dir).fail(err)
}

// add takes a file, or the files of a folder.
func (w *walker) add(at string, e entry) error {
	if !e.folder {
		w.files = append(w.files, File{w.root.at(at), e.size})
		return nil
	}
	entries, err := w.readDir(at)
	for _, child := range entries {
		switch {
		case err != nil || hidden(child.name):
		case child.folder && !w.recursive:
			w.passedFolder = true
		default:
			err = w.add(join(at, child.name), child) // the system ends a cycle of links with an error
		}
	}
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
	entries, err := w.readDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && pattern == "**" && len(rest) > 0 {
		err = w.glob(dir, rest)
	}
	for _, e := range entries {
		matched, bad := path.Match(pattern, e.name)
		switch at := join(dir, e.name); {
		case err != nil || hidden(e.name) && !hidden(pattern):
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
