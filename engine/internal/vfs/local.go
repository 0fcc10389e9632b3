package vfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// local is this machine's file system, with relative paths under dir.
type local struct{ dir string }

func (l local) native(path string) string {
	path = filepath.FromSlash(path)
	if l.dir == "" || len(path) > 0 && os.IsPathSeparator(path[0]) {
		return path
	}
	return l.dir + string(filepath.Separator) + path
}

func entryOf(info fs.FileInfo) entry {
	return entry{name: info.Name(), size: info.Size(), folder: info.IsDir()}
}

func (l local) stat(_ context.Context, path string) (entry, error) {
	info, err := os.Stat(l.native(path))
	if err != nil {
		return entry{}, err
	}
	return entryOf(info), nil
}

func (l local) readDir(_ context.Context, path string) ([]entry, error) {
	children, err := os.ReadDir(l.native(path))
	var entries []entry
	for _, child := range children {
		info, err := os.Stat(l.native(join(path, child.Name())))
		switch {
		case err != nil: // a broken link: opening it reports that, if it is wanted
			entries = append(entries, entry{name: child.Name()})
		case info.IsDir() || info.Mode().IsRegular():
			e := entryOf(info)
			e.link = child.Type()&fs.ModeSymlink != 0
			entries = append(entries, e)
		}
	}
	return entries, err
}

func (l local) open(_ context.Context, path string) (io.ReadCloser, error) {
	return os.Open(l.native(path))
}

func (l local) openAt(_ context.Context, path string) (RandomAccess, error) {
	f, err := os.Open(l.native(path))
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return section{io.NewSectionReader(f, 0, info.Size()), f.Close}, nil
}

type section struct {
	*io.SectionReader
	close func() error
}

func (s section) Close() error { return s.close() }
