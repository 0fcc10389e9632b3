package ship

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"reflect"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/json"
	"github.com/sluice/sluice/engine/internal/format/lake"
	"github.com/sluice/sluice/engine/internal/format/parquet"
	"github.com/sluice/sluice/engine/internal/format/table"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/values"
	"github.com/sluice/sluice/engine/internal/vfs"
)

// filesOf returns the files that a source reads. Their Path is empty if it reads none.
func filesOf(src source.Source) (at vfs.Location, recursive bool) {
	switch src := src.(type) {
	case *table.Source:
		return src.Input.Location, src.Input.Recursive
	case *json.Source:
		return src.Input.Location, src.Input.Recursive
	case *parquet.Source:
		return src.Location, src.Recursive
	case *lake.Source:
		return filesOf(src.Inner)
	case *chunk.Rejects:
		return filesOf(src.Of)
	case *values.Generator:
		return src.At, false
	}
	return vfs.Location{}, false
}

// Portable reports whether workers can read a source. The rows of any other are the client's to send.
func Portable(src source.Source) bool {
	if at, _ := filesOf(src); at.Path != "" {
		return at.Scheme != "pipe"
	}
	generator, generates := src.(*values.Generator)
	_, counts := src.(values.Sequence)
	return counts || generates && generator.Format != nil
}

// A packedSource has one of Plain, RejectsOf and Format, or else is a stage.Elsewhere.
type packedSource struct {
	Name string

	Plain source.Source
	Want  datum // the columns that As wants of it, if any, or those of an Elsewhere
	From  []int

	RejectsOf *packedSource
	Format    value
	At        vfs.Location
	Bytes     int64
}

func (p *packer) source(src source.Source) *packedSource {
	packed := &packedSource{Name: src.String()}
	switch src := src.(type) {
	case stage.Elsewhere:
		packed.Want, packed.Bytes = p.encode(reflect.ValueOf(src.Fields)), src.Bytes
	case *values.Generator:
		packed.Format, packed.At = p.value(src.Format), src.At
	case *chunk.Rejects:
		packed.RejectsOf = p.source(src.Of)
	case untyper:
		var want column.Schema
		packed.Plain, want, packed.From = src.Untyped()
		packed.Want = p.encode(reflect.ValueOf(want))
	default:
		packed.Plain = src
	}
	return packed
}

func (p *packer) unpackSource(packed packedSource) (source.Source, error) {
	want := decoded[column.Schema](p, packed.Want)
	switch {
	case packed.Plain != nil && want != nil:
		return packed.Plain.(source.Typer).Typed(want, packed.From)
	case packed.Plain != nil:
		return packed.Plain, nil
	case packed.RejectsOf != nil:
		of, err := p.unpackSource(*packed.RejectsOf)
		if err != nil {
			return nil, err
		}
		return of.(source.Skipper).Rejects(), nil
	case packed.Format.Packed > 0:
		return p.builder.Generator(packed.Name, p.unpack(packed.Format), packed.At)
	}
	return stage.Elsewhere{Name: packed.Name, Fields: want, Bytes: packed.Bytes}, nil
}

// A listing stands for the names and sizes of an input's files. Subtasks that saw
// other files than each other would cut them at other places, and lose rows or double them.
type listing struct {
	At        vfs.Location
	Recursive bool
	Digest    []byte
}

// listingOf returns the listing of a source's files, which has no Digest if it reads none.
func listingOf(ctx context.Context, src source.Source) (l listing, err error) {
	l.At, l.Recursive = filesOf(src)
	if l.At.Path != "" {
		l.Digest, err = l.digest(ctx)
	}
	return l, err
}

func (l listing) digest(ctx context.Context) ([]byte, error) {
	files, err := l.At.Files(ctx, l.Recursive)
	hash := sha256.New()
	for _, f := range files {
		_, _ = fmt.Fprintf(hash, "%q %d\n", f.String(), f.Size) // a hash takes everything
	}
	return hash.Sum(nil), err
}

// ErrUnseen reports that a worker does not find the files that the client found.
var ErrUnseen = errors.New("paths are the cluster's, so use a file system that it shares with this machine, or an s3 or hdfs URI")

// CheckFiles makes sure that this process sees the same files as the client did, for the node that reads them.
func (p *Plan) CheckFiles(ctx context.Context, read int64) error {
	l := p.Listings[read]
	if l.Digest == nil {
		return nil
	}
	switch digest, err := l.digest(ctx); {
	case err != nil && (l.At.Scheme == "" || errors.Is(err, fs.ErrNotExist)):
		return fmt.Errorf("a worker cannot see the input %w\n  %w", err, ErrUnseen)
	case err != nil:
		return fmt.Errorf("a worker cannot see the input %w", err)
	case string(digest) != string(l.Digest):
		return fmt.Errorf("%s: a worker finds other files or sizes there than this machine did as the job began\n  if they have not changed since: %w", l.At, ErrUnseen)
	}
	return nil
}

// An untyper is a source that may have declared types, which encoding/gob cannot carry.
type untyper interface {
	Untyped() (source.Source, column.Schema, []int)
}

// WithoutTypes returns the part of a source that encoding/gob can carry, for a worker to send a widened one back.
func WithoutTypes(src source.Source) source.Source {
	switch src := src.(type) {
	case *chunk.Rejects:
		return WithoutTypes(src.Of)
	case untyper:
		plain, _, _ := src.Untyped()
		return plain
	}
	return src
}

// WithTypesOf puts back on plain what [WithoutTypes] takes from a source such as like.
func WithTypesOf(plain, like source.Source) (source.Source, error) {
	switch like := like.(type) {
	case *chunk.Rejects:
		of, err := WithTypesOf(plain, like.Of)
		if err != nil {
			return nil, err
		}
		return of.(source.Skipper).Rejects(), nil
	case untyper:
		if _, want, from := like.Untyped(); want != nil {
			return plain.(source.Typer).Typed(want, from)
		}
	}
	return plain, nil
}
