// Package formattest reads sources in tests, without the engine.
package formattest

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// File writes content to a new file, and returns its location.
func File(t testing.TB, name string, content []byte) vfs.Location {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	at, err := vfs.Parse(path)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

// Each passes the batches of one reading to visit.
func Each(src source.Source, request source.Request, visit func(*column.Batch) error) error {
	request.Notice, request.BatchRows = func(string) {}, column.BatchRows
	reader, err := src.Open(context.Background(), request)
	if err != nil {
		return err
	}
	defer reader.Close()
	for cursor := reader.NewCursor(); err == nil; {
		if err = cursor.Claim(); err == io.EOF {
			return nil
		} else if err == nil {
			err = cursor.Read(visit)
		}
	}
	return err
}

// Rows returns every row, read in so many parts one after another, and starts again whenever the source widens.
func Rows(src source.Source, parts int) (rows [][]any, err error) {
	for part := 0; part < parts && err == nil; part++ {
		request := source.Request{Part: part, Parts: parts}
		for i := range src.Schema() {
			request.Columns = append(request.Columns, i)
		}
		err = Each(src, request, func(b *column.Batch) error {
			for i := range b.Len {
				row := make([]any, len(b.Cols))
				for k, v := range b.Cols {
					row[k] = v.Value(i)
				}
				rows = append(rows, row)
			}
			return nil
		})
	}
	if widen, ok := errors.AsType[*source.WidenError](err); ok {
		return Rows(widen.Wider, parts)
	}
	return rows, err
}
