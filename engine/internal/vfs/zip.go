package vfs

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
)

func isZip(name string) bool { return strings.EqualFold(path.Ext(name), ".zip") }

// splitAtZip cuts l after its first name that ends in .zip. inside is what follows, with its leading slash.
func (l Location) splitAtZip() (outer Location, inside string, found bool) {
	whole := l.Path
	u, isURL := l.url()
	if isURL {
		whole = u.Path
	}
	names := strings.Split(whole, "/")
	i := slices.IndexFunc(names[:len(names)-1], isZip)
	if i < 0 {
		return l, "", false
	}
	before := strings.Join(names[:i+1], "/")
	if !isURL {
		return l.at(before), whole[len(before):], true
	}
	u.Path, u.RawPath = before, ""
	return l.at(u.String()), whole[len(before):], true
}

// An archive is the system inside a zip file. Its paths are those of the members, after a slash.
// The file is open only while a member is, and its directory is read once.
type archive struct {
	file    File
	members map[string]*zip.File
	folders map[string][]entry

	mu     sync.Mutex
	stored RandomAccess
	users  int
}

func openArchive(ctx context.Context, file File) (*archive, error) {
	a := &archive{file: file, members: map[string]*zip.File{}, folders: map[string][]entry{"/": nil}}
	if err := a.acquire(ctx); err != nil {
		return nil, err
	}
	defer a.release()
	directory, err := zip.NewReader(a, a.stored.Size())
	if _, unread := errors.AsType[*Error](err); unread {
		return nil, err
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no member is ever unpacked by its name
		return nil, file.fail(fmt.Errorf("this is no zip archive, or it is cut short (%v)", err))
	}
	directory.RegisterDecompressor(zip.Deflate, flate.NewReader)
	for _, member := range directory.File {
		name := path.Clean("/" + strings.ReplaceAll(member.Name, `\`, "/"))
		if member.FileInfo().IsDir() || name == "/" {
			continue
		}
		if a.members[name] != nil {
			return nil, file.fail(fmt.Errorf("the archive holds two files named %s: unpack the one that you want", name[1:]))
		}
		a.members[name] = member
		a.enter(name, entry{size: int64(member.UncompressedSize64)})
	}
	return a, nil
}

// enter adds e to the folder of its path, and that folder to those above it.
func (a *archive) enter(at string, e entry) {
	dir := path.Dir(at)
	if _, known := a.folders[dir]; !known {
		a.enter(dir, entry{folder: true})
	}
	e.name = path.Base(at)
	a.folders[dir] = append(a.folders[dir], e)
}

func (a *archive) acquire(ctx context.Context) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.users == 0 {
		if a.stored, err = a.file.OpenAt(ctx); err != nil {
			return err
		}
	}
	a.users++
	return nil
}

func (a *archive) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.users--
	if a.users == 0 {
		a.stored.Close()
	}
}

// ReadAt serves package zip, between acquire and release.
func (a *archive) ReadAt(p []byte, offset int64) (int, error) { return a.stored.ReadAt(p, offset) }

// visible lists the members that a path may leave unnamed, which are not those that macOS adds.
func (a *archive) visible() (names []string) {
	for name := range a.members {
		if !slices.ContainsFunc(strings.Split(name, "/"), hidden) {
			names = append(names, name[1:])
		}
	}
	slices.Sort(names)
	return names
}

func (a *archive) describe() string {
	const most = 10
	names := a.visible()
	switch {
	case len(names) == 0:
		return "no files"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (a *archive) stat(_ context.Context, name string) (entry, error) {
	if member := a.members[path.Clean(name)]; member != nil {
		return entry{size: int64(member.UncompressedSize64)}, nil
	}
	if _, ok := a.folders[path.Clean(name)]; ok {
		return entry{folder: true}, nil
	}
	return entry{}, fmt.Errorf("%w: the archive holds %s", fs.ErrNotExist, a.describe())
}

func (a *archive) readDir(_ context.Context, name string) ([]entry, error) {
	return a.folders[path.Clean(name)], nil
}

func (a *archive) open(ctx context.Context, name string) (io.ReadCloser, error) {
	const encrypted = 1
	member := a.members[path.Clean(name)]
	if member.Flags&encrypted != 0 {
		return nil, errors.New("the archive is encrypted: unpack it first")
	}
	if err := a.acquire(ctx); err != nil {
		return nil, err
	}
	content, err := member.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		err = fmt.Errorf("its compression (zip method %d) is not supported: unpack it first", member.Method)
	}
	if err != nil {
		a.release()
		return nil, err
	}
	return openMember{content, sync.OnceFunc(a.release)}, nil
}

type openMember struct {
	io.ReadCloser
	release func()
}

func (m openMember) Close() error {
	defer m.release()
	return m.ReadCloser.Close()
}

func (a *archive) openAt(ctx context.Context, name string) (RandomAccess, error) {
	content, err := a.open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return download(Interruptible(ctx, content))
}

// Interruptible returns a reader that fails once ctx has ended.
func Interruptible(ctx context.Context, r io.ReadCloser) io.ReadCloser { return interruptible{ctx, r} }

type interruptible struct {
	ctx context.Context
	io.ReadCloser
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.ReadCloser.Read(p)
}

// members lists what inside names in a zip file. If that is nothing, the archive must hold one file.
func (f File) members(ctx context.Context, inside string, recursive bool) ([]File, error) {
	a, err := openArchive(ctx, f)
	if err != nil {
		return nil, err
	}
	if inside == "" {
		names := a.visible()
		if len(names) == 0 {
			return nil, f.fail(errors.New("the archive holds no files"))
		}
		if len(names) > 1 {
			return nil, f.fail(fmt.Errorf("the archive holds %s: name one, as in %s/%s, or several with a pattern", a.describe(), path.Base(f.String()), names[0]))
		}
		inside = "/" + names[0]
	}
	within := f.Location
	within.archive = a
	return within.at(inside).walk(ctx, recursive)
}

// url returns the URL of a location on the web.
func (l Location) url() (*url.URL, bool) {
	if l.archive != nil || l.Scheme != "http" && l.Scheme != "https" {
		return nil, false
	}
	u, err := url.Parse(l.Path)
	return u, err == nil
}
