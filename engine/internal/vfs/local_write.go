package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func (l local) move(_ context.Context, from, to string) error {
	return os.Rename(l.native(from), l.native(to))
}

func (l local) makeFolder(_ context.Context, path string) error {
	if err := os.Mkdir(l.native(path), 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (l local) removeFile(_ context.Context, path string) error { return os.Remove(l.native(path)) }

func (l local) removeFolder(_ context.Context, path string) error {
	return os.RemoveAll(l.native(path))
}

// A localFile is written beside its target, and renamed onto it.
type localFile struct {
	file              *os.File
	target, temporary string
	unnamed           bool // it gets its temporary name only at the end, so a killed process leaves nothing
	overwrite         bool
	replaces          bool
	written, flushed  int64
}

func (l local) stage(_ context.Context, path string, overwrite bool) (_ staged, err error) {
	f := &localFile{target: l.native(path), overwrite: overwrite}
	if real, err := filepath.EvalSymlinks(f.target); err == nil { // a link stays a link
		f.target = real
	}
	mode := fs.FileMode(0o666)
	if old, err := os.Stat(f.target); err == nil {
		mode, f.replaces = old.Mode().Perm(), true
		if mode&0o222 == 0 {
			return nil, errors.New("the file is read-only")
		}
	}
	dir, _ := filepath.Split(f.target)
	f.temporary = dir + temporaryName()
	f.file, f.unnamed = createUnnamed(dir, mode)
	if !f.unnamed {
		f.file, err = os.OpenFile(f.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s does not exist", filepath.Dir(filepath.FromSlash(path)))
	}
	if err != nil {
		return nil, err
	}
	if f.replaces {
		_ = f.file.Chmod(mode) // undoes the umask; some file systems have no modes
	}
	return f, nil
}

func (f *localFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.written += int64(n)
	if f.replaces && f.written-f.flushed >= 8<<20 {
		startFlush(f.file, f.flushed, f.written-f.flushed)
		f.flushed = f.written
	}
	return n, err
}

func (f *localFile) finish() error {
	if f.replaces { // a crash of the machine must not cost both the old file and the new
		if err := f.file.Sync(); err != nil {
			return err
		}
	}
	if f.unnamed {
		return nil
	}
	return f.file.Close()
}

func (f *localFile) commit() error {
	if f.unnamed {
		if err := errors.Join(nameFile(f.file, f.temporary), f.file.Close()); err != nil {
			return err
		}
	}
	if !f.overwrite {
		// A link, unlike a rename, refuses a file that has appeared meanwhile.
		if os.Link(f.temporary, f.target) == nil {
			return os.Remove(f.temporary)
		}
		if _, err := os.Lstat(f.target); err == nil {
			return errExists
		}
	}
	return os.Rename(f.temporary, f.target)
}

func (f *localFile) abort() {
	f.file.Close()
	os.Remove(f.temporary)
}
