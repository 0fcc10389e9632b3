package lake

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// Files may repeat the column that their folders name, or have one of that name which says more, as the
// ages in age=20 do. Text has no statistics to tell which, so the start of some files does.

// pruneByRepeats returns the files that may meet the filters on such columns.
func (s *Source) pruneByRepeats(ctx context.Context, files []vfs.File, filters []source.Filter) []vfs.File {
	if _, hasStatistics := s.Inner.(source.Filterer); hasStatistics {
		return files
	}
	schema := s.Schema()
	for _, filter := range filters {
		columns := filter.Columns()
		if !s.fillsAny(columns) {
			continue
		}
		var kept, skipped []vfs.File
		for _, file := range files {
			ranges := make([]source.Range, len(columns))
			for k, i := range columns {
				if v := s.folderValue(file, i, schema[i].Type); v != nil {
					ranges[k] = rangeOf(v)
				}
			}
			if filter.MayMatch(ranges) {
				kept = append(kept, file)
			} else {
				skipped = append(skipped, file)
			}
		}
		repeated := slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return s.fillOf(i) == nil })
		if !slices.ContainsFunc(s.spread(skipped), func(file vfs.File) bool { return s.differs(ctx, file, repeated) }) {
			files = kept
		}
	}
	return files
}

// folderValue returns the value that a file's folders give column i, if they give one.
func (s *Source) folderValue(file vfs.File, i int, t *column.Type) (v *column.Vector) {
	if s.Columns[i].IsKey {
		v, _ = s.keyValue(file, i, t) // whoever reads the file reports an error
	} else if fill := s.fillOf(i); fill != nil {
		v = s.fillValue(file, fill, t)
	}
	if v == nil || v.IsNull(0) {
		return nil
	}
	return v
}

// spread returns as many of the files as are quick to look into, from the first to the last.
func (s *Source) spread(files []vfs.File) (some []vfs.File) {
	most := 16
	if s.Location.Remote() {
		most = 2
	}
	if len(files) <= most {
		return files
	}
	for k := range most {
		some = append(some, files[k*(len(files)-1)/(most-1)])
	}
	return some
}

var errDiffers = errors.New("a row differs from its folder")

// differs reports whether the start of a file has other values in some columns than its folders give them.
// A damaged file says nothing, since it should fail only a job that needs it.
func (s *Source) differs(ctx context.Context, file vfs.File, columns []int) bool {
	const rows = 10_000
	inner := slices.Compact(s.innerColumns(columns))
	request := source.Request{Columns: inner, BatchRows: rows, Limit: rows, Workers: 1, Notice: func(string) {}}
	reader, err := s.Inner.Open(s.Location.WithFiles(ctx, []vfs.File{file}), request)
	if err == nil {
		defer reader.Close()
		err = readStart(reader, rows, func(b *column.Batch) error {
			for _, i := range columns {
				own := b.Cols[slices.Index(inner, s.Columns[i].Index)]
				if folder := s.folderValue(file, i, own.Type); folder != nil && !holdsOnly(own, folder) {
					return errDiffers
				}
			}
			return nil
		})
	}
	_, widens := errors.AsType[*source.WidenError](err)
	return widens || errors.Is(err, errDiffers)
}

func holdsOnly(v, value *column.Vector) bool {
	return !slices.ContainsFunc(v.Present(), func(i int32) bool { return key.Compare(v, int(i), value, 0) != 0 })
}

// readStart passes on batches until they have held so many rows.
func readStart(reader source.Reader, rows int, emit func(*column.Batch) error) (err error) {
	cursor := reader.NewCursor()
	if closer, ok := cursor.(io.Closer); ok {
		defer closer.Close()
	}
	for rows > 0 && err == nil {
		if err = cursor.Claim(); err == nil {
			err = cursor.Read(func(b *column.Batch) error {
				rows -= b.Len
				return emit(b)
			})
		}
	}
	return err
}
