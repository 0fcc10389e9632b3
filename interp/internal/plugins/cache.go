package plugins

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// cacheLimit bounds the bytes of the cached plugins, each of which takes about 2 MB.
const cacheLimit = 512 << 20

func cacheFolder() (string, error) { return CacheFolder("plugins") }

// CacheFolder gives a part of Sluice's cache, which it makes if need be. What is in it gets run,
// so it is used only if nobody else can write there.
func CacheFolder(name string) (string, error) {
	if err := hostSettings().unsupported; err != nil {
		return "", err
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder to keep compiled code in: %w", err)
	}
	folder := filepath.Join(base, "sluice", name)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", fmt.Errorf("there is no folder to keep compiled code in: %w", err)
	}
	for _, path := range []string{folder, filepath.Dir(folder)} {
		if info, err := os.Stat(path); err != nil || !isPrivate(info) {
			return "", fmt.Errorf("%s can be written by other users, so no code is loaded from it; remove it, or set XDG_CACHE_HOME", path)
		}
	}
	return folder, nil
}

// fileName holds a checksum of the content. Loading a file that a full disk
// or a crash has cut short would end the process, so each is checked first.
func fileName(s Source, content []byte) string {
	return fmt.Sprintf("%s-%016x.so", s.Name, xxh3.Hash(content))
}

// find gives the plugin of s, and removes any damaged copy of it.
func find(s Source) (path string, content []byte, err error) {
	folder, err := cacheFolder()
	if err != nil {
		return "", nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", nil, err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), s.Name) {
			continue
		}
		path = filepath.Join(folder, entry.Name())
		content, err = os.ReadFile(path)
		if err == nil && entry.Name() == fileName(s, content) {
			return path, content, nil
		}
		_ = os.RemoveAll(path) // It is built again.
	}
	return "", nil, fmt.Errorf("the compiled code is no longer in %s", folder)
}

// Cached reports whether the plugin of s is in the cache, and whole.
func Cached(s Source) bool {
	_, _, err := find(s)
	return err == nil
}

// Read gives the cached plugin of s, for [Put] on another machine.
func Read(s Source) ([]byte, error) {
	_, content, err := find(s)
	return content, err
}

// Put adds a plugin that was built elsewhere to the cache.
func Put(s Source, compiled []byte) error {
	return install(s, func(_, output string) error { return os.WriteFile(output, compiled, 0o600) })
}

// install has produce write a plugin in a scratch folder, and moves it into the cache whole.
func install(s Source, produce func(folder, output string) error) error {
	folder, err := cacheFolder()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(folder, "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	output := filepath.Join(scratch, "plugin.so")
	if err := produce(scratch, output); err != nil {
		return err
	}
	content, err := os.ReadFile(output)
	if err != nil {
		return err
	}
	trim(folder, cacheLimit)
	return os.Rename(output, filepath.Join(folder, fileName(s, content)))
}

// trim removes the plugins that were used longest ago, and the scratch folders of killed processes.
func trim(folder string, limit int64) {
	entries, _ := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		switch info, err := entry.Info(); {
		case err != nil:
		case !info.IsDir():
			files = append(files, info)
		case time.Since(info.ModTime()) > time.Hour:
			_ = os.RemoveAll(filepath.Join(folder, info.Name()))
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range files {
		limit -= info.Size()
		if limit < 0 {
			_ = os.Remove(filepath.Join(folder, info.Name()))
		}
	}
}
