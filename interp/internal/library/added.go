package library

import (
	"bytes"
	"go/types"

	"golang.org/x/tools/go/gcexportdata"

	"github.com/sluice/sluice/interp/internal/library/extract"
)

// Has reports whether path can be imported.
func (l *Library) Has(path string) bool {
	_, known := l.entries[path]
	return known || path == "unsafe"
}

// Add makes a package that was compiled while the session runs importable.
// exported is the compiler's export data, and files are read for its documentation.
func (l *Library) Add(path string, exported []byte, symbols map[string]any, files []string) (*types.Package, error) {
	pkg, err := gcexportdata.Read(bytes.NewReader(exported), l.Fset, l.compiled, path)
	if err != nil {
		return nil, err
	}
	l.imported[path] = pkg
	l.entries[path] = entry{path, pkg.Name(), func() map[string]any { return symbols }}
	l.addedDocs[path] = func() map[string]string {
		docs, _ := extract.Docs(path, files) // Files that are gone have none.
		return docs
	}
	return pkg, nil
}
