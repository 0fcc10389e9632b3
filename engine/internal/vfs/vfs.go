// Package vfs turns the paths that users give into files, and opens and replaces them.
//
// A [Location] is a file, a folder or a glob on one of the systems (local.go, http.go, s3.go, hdfs.go,
// and zip.go inside any of them), or a pipe or an io.Reader (spool.go, reader.go). [Location.Files] lists it
// (list.go), and [File.Open] gives a file's bytes (stream.go), decompressed (compress.go). [Location.Create]
// stages a file that appears only when committed (target.go), and parts.go does that for a folder.
//
// HTTP and S3 share how they read: network.go times requests out and repeats them, transfer.go resumes
// a broken one, ranges.go serves small reads from few requests, and encoding.go undoes a Content-Encoding.
package vfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A system is one kind of store. Its paths use slashes.
type system interface {
	// stat fails with fs.ErrNotExist if nothing is at path.
	stat(ctx context.Context, path string) (entry, error)
	readDir(ctx context.Context, path string) ([]entry, error)
	open(ctx context.Context, path string) (io.ReadCloser, error)
	openAt(ctx context.Context, path string) (RandomAccess, error)
}

type entry struct {
	name   string
	size   int64 // or -1 if unknown
	folder bool
	link   bool
}

// RandomAccess is a file that several goroutines can read at any offset.
type RandomAccess interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// A Location is a path as the user gave it, tied to the working folder of that
// moment. It survives encoding/gob, unless it is a pipe.
type Location struct {
	// Scheme is "" for a local path, "pipe", "http", "https", "s3" or "hdfs".
	Scheme string
	// Host is the bucket or the name node, which may have "user@" before it.
	Host string
	// Path uses slashes. For HTTP it is the whole URL, credentials included: show String instead.
	Path string
	// Dir is the folder that a relative local path starts from.
	Dir string

	pipe *spool
	// archive, if not nil, is the zip file that Path is in. Only a listing gives such a location.
	archive *archive
}

// SameFile reports whether two locations spell one file's path. A pipe, which takes any number of writers in turn, is no file.
func (l Location) SameFile(other Location) bool {
	whole := func(l Location) string {
		if l.Scheme == "" && !filepath.IsAbs(l.Path) {
			return filepath.Join(l.Dir, l.Path)
		}
		return filepath.Clean(l.Path)
	}
	return l.Scheme != "pipe" && l.Scheme == other.Scheme && l.Host == other.Host && whole(l) == whole(other)
}

func schemePrefix(path string) (scheme, rest string) {
	scheme, rest, found := strings.Cut(path, "://")
	if ok, _ := regexp.MatchString(`^[A-Za-z][A-Za-z0-9+.-]+$`, scheme); !found || !ok {
		return "", path
	}
	return strings.ToLower(scheme), rest
}

// Parse reads a path or a URI.
func Parse(path string) (Location, error) {
	scheme, rest := schemePrefix(path)
	host, inside, _ := strings.Cut(rest, "/")
	switch scheme {
	case "":
		return parseLocal(path)
	case "file":
		if host != "" && host != "localhost" {
			return Location{}, errors.New("a file URI has three slashes before an absolute path, as in file:///data/trips.csv")
		}
		if plain, err := url.PathUnescape(inside); err == nil {
			inside = plain
		}
		if filepath.VolumeName(inside) == "" {
			inside = "/" + inside
		}
		return parseLocal(inside)
	case "http", "https":
		if u, err := url.Parse(path); err != nil || u.Host == "" {
			return Location{}, fmt.Errorf("the %s URL is not valid", scheme) // err would repeat its password
		}
		return Location{Scheme: scheme, Path: path}, nil
	case "s3", "s3a":
		if host == "" || strings.ContainsAny(host, ":@") {
			return Location{}, errors.New("an S3 URI is s3://bucket/key: put credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL")
		}
		return Location{Scheme: "s3", Host: host, Path: "/" + inside}, nil
	case "hdfs":
		if user, _, found := strings.Cut(host, "@"); found && strings.Contains(user, ":") {
			return Location{}, errors.New("an HDFS URI takes no password: write hdfs://user@host:port/path")
		}
		return Location{Scheme: scheme, Host: host, Path: "/" + inside}, nil
	case "postgres", "postgresql", "mysql", "mariadb":
		return Location{}, fmt.Errorf("%s:// is a database, not a file: use ReadDatabase or WriteDatabase", scheme)
	}
	return Location{}, fmt.Errorf("%s:// is not supported: use a local path, or a file, http, https, s3 or hdfs URI", scheme)
}

func parseLocal(path string) (Location, error) {
	switch {
	case path == "":
		return Location{}, errors.New("the path is empty")
	case path == "-" || path == "/dev/stdin":
		return Location{Scheme: "pipe", Path: "-", pipe: standardInput()}, nil
	case path == "/dev/stdout":
		return Location{Scheme: "pipe", Path: path}, nil
	case path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return Location{}, fmt.Errorf("%s: %w", path, err)
		}
		path = home + path[1:]
	}
	l := Location{Path: filepath.ToSlash(path)}
	if !filepath.IsAbs(path) {
		var err error
		if l.Dir, err = os.Getwd(); err != nil {
			return Location{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice|fs.ModeSocket) != 0 {
		native := local{l.Dir}.native(l.Path)
		l.Scheme, l.pipe = "pipe", &spool{connect: func() (io.ReadCloser, error) { return os.Open(native) }}
	}
	return l, nil
}

// String names the location for messages, without credentials.
func (l Location) String() string {
	if l.archive != nil {
		return l.archive.file.String() + l.Path
	}
	switch l.Scheme {
	case "", "pipe":
		if l.Path == "-" {
			return "standard input"
		}
		return filepath.FromSlash(l.Path)
	case "http", "https":
		u, err := url.Parse(l.Path)
		if err != nil {
			return l.Scheme + "://"
		}
		return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String() // a query may hold a token
	}
	return l.Scheme + "://" + l.Host + l.Path
}

// Remote reports whether each look at the location crosses a network.
func (l Location) Remote() bool { return l.Scheme != "" && l.Scheme != "pipe" }

// Extension returns the extension in lower case, past any that names a compression.
func (l Location) Extension() string {
	name := strings.ToLower(l.String())
	if l.codec() != nil {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return filepath.Ext(name)
}

func (l Location) at(path string) Location {
	l.Path = path
	return l
}

func (l Location) system() (system, error) {
	if l.archive != nil {
		return l.archive, nil
	}
	switch l.Scheme {
	case "pipe":
		if l.pipe == nil {
			return nil, errors.New("a pipe can be read only by the process that it feeds: save it to a file first")
		}
		return l.pipe, nil
	case "http", "https":
		return web{}, nil
	case "s3":
		return bucket{l.Host}, nil
	case "hdfs":
		return hadoop{l.Host}, nil
	}
	return local{l.Dir}, nil
}

// An Error is a failure to list, read or write a location.
type Error struct {
	Name string
	Err  error
}

func (e *Error) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// fail names the location in err, in place of any path or URL that err holds.
func (l Location) fail(err error) error {
	switch e := err.(type) {
	case nil:
		return nil
	case *Error:
		return e
	case *fs.PathError:
		err = e.Err
	case *os.LinkError:
		err = e.Err
	case *url.Error:
		err = e.Err
	}
	return &Error{l.String(), err}
}
