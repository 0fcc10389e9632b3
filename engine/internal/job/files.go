package job

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// CopyFiles copies cached files and folders to a private folder, so that a job can
// neither change the originals nor see them change. It gives the copies' paths by name.
func CopyFiles(files []CachedFile) (paths map[string]string, remove func(), err error) {
	if len(files) == 0 {
		return nil, func() {}, nil
	}
	dir, err := os.MkdirTemp("", "sluice-files-")
	if err != nil {
		return nil, nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	paths = map[string]string{}
	for i, f := range files {
		paths[f.Name] = filepath.Join(dir, strconv.Itoa(i), filepath.Base(f.Path))
		if err := copyFile(f, paths[f.Name]); err != nil {
			remove()
			return nil, nil, fmt.Errorf("cached file %q: %w", f.Name, err)
		}
	}
	return paths, remove, nil
}

func copyFile(f CachedFile, to string) error {
	from, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	if info, err := from.Stat(); err == nil && info.IsDir() {
		return os.CopyFS(to, os.DirFS(f.Path))
	}
	if err := os.Mkdir(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	mode := os.FileMode(0o600)
	if f.Executable {
		mode = 0o700
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err := copied.ReadFrom(from); err != nil {
		_ = copied.Close()
		return err
	}
	return copied.Close()
}
