package format_test

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/format/cell"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/csv"
	"github.com/sluice/sluice/engine/internal/format/formattest"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/format/output"
	"github.com/sluice/sluice/engine/internal/format/parquet"
	"github.com/sluice/sluice/engine/internal/format/table"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// shipped returns a copy that has been through encoding/gob, as for another process.
func shipped[T any](t *testing.T, value T) (out T) {
	t.Helper()
	var wire bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&wire).Encode(value), gob.NewDecoder(&wire).Decode(&out)); err != nil {
		t.Fatal(err)
	}
	return out
}

func writePart(t *testing.T, part sink.Sink, values ...int64) {
	t.Helper()
	w, err := part.Open(t.Context(), column.Schema{{Name: "n", Type: column.Int64Type}})
	if err != nil {
		t.Fatal(err)
	}
	if len(values) > 0 {
		block, err := w.NewEncoder().Encode(&column.Batch{Len: len(values), Cols: []*column.Vector{column.FromInts(column.Int64Type, values)}})
		if err = errors.Join(err, w.Write(block)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Finish(), w.Commit()); err != nil {
		t.Fatal(err)
	}
}

func TestFoldersOfPartsReadBackInShares(t *testing.T) {
	for _, v := range []any{csv.Format{}, csv.Output{}, json.Output{}, parquet.Output{}} {
		gob.Register(v)
	}
	openCSV := func(at vfs.Location) (source.Source, error) {
		s, err := table.New(t.Context(), table.Options{Input: chunk.Input{Location: at}, Format: csv.Format{}, Zone: cell.ZoneOf(time.FixedZone("X", 60))})
		return shipped(t, s), err
	}
	for name, c := range map[string]struct {
		format output.Format
		open   func(vfs.Location) (source.Source, error)
	}{
		"t.csv":    {csv.Output{}, openCSV},
		"t.csv.gz": {csv.Output{}, openCSV},
		"t.jsonl": {json.Output{}, func(at vfs.Location) (source.Source, error) {
			s, err := json.New(t.Context(), json.Options{Input: chunk.Input{Location: at}})
			return shipped(t, s), err
		}},
		"t.parquet": {parquet.Output{}, func(at vfs.Location) (source.Source, error) {
			s, err := parquet.New(t.Context(), parquet.Options{Location: at})
			return shipped(t, s), err
		}},
	} {
		at := formattest.File(t, name, []byte("old"))
		target := shipped(t, &output.File{Location: at, Format: c.format, Overwrite: true})
		writePart(t, target.Part("failed", 0), 9)
		target.AbortParts(t.Context(), "failed")
		writePart(t, target.Part("job", 2), 9)
		writePart(t, target.Part("job", 2), 3, 4)
		writePart(t, target.Part("job", 0))
		writePart(t, target.Part("job", 1), 1, 2)
		if old, _ := os.ReadFile(at.Path); string(old) != "old" {
			t.Errorf("%s changed before the commit", name)
		}
		if err := target.CommitParts(t.Context(), "job"); err != nil {
			t.Fatal(err)
		}
		if beside, _ := os.ReadDir(filepath.Dir(at.Path)); len(beside) != 1 {
			t.Errorf("%s has left %v", name, beside)
		}
		src, err := c.open(at)
		if err != nil {
			t.Fatal(err)
		}
		for shares := 1; shares < 9; shares++ {
			if got, err := formattest.Rows(src, shares); err != nil || !reflect.DeepEqual(got, [][]any{{int64(1)}, {int64(2)}, {int64(3)}, {int64(4)}}) {
				t.Errorf("%s in %d shares: %v, %v", name, shares, got, err)
			}
		}
	}
}
