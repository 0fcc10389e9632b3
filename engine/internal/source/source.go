// Package source is the contract between the engine and whatever supplies rows.
//
// A [Source] describes an input and knows its columns when the plan is built.
// Each job opens it as a [Reader]. Every worker of the job takes a [Cursor], and
// in turn claims the next chunk of input and then parses it, beside the others.
// The order of the claims is the order of the rows.
package source

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/column"
)

// A Source describes an input. It is immutable, and holds nothing open.
//
// To be read by another process, its concrete type must survive encoding/gob
// (by exported fields or GobEncode) and be registered by the package that ships plans.
type Source interface {
	// Schema gives the columns. It does no I/O: the constructor has looked already.
	Schema() column.Schema

	// String names the input for plans and messages, as in "ReadCSV trips.csv".
	// It never holds credentials.
	String() string

	// Size estimates the input in bytes, or is 0 if unknown. It picks a join's build side.
	Size() int64

	// Open starts one reading. ctx ends with the job, and must wake any blocked call.
	Open(ctx context.Context, request Request) (Reader, error)
}

// A Request says what one job wants of a source.
type Request struct {
	// Columns lists the wanted columns as ascending indexes into the schema. Batches
	// hold just these. It may be empty, and batches then carry only their length.
	Columns []int

	// Filters are conditions that the wanted rows all meet. Any source may use them to skip
	// input, and a [Filterer] must apply those that it says it does.
	Filters []Filter

	// BatchRows is the most rows that a batch should hold.
	BatchRows int

	// Limit, if positive, says that the job may well stop after this many rows, so
	// the first chunks should be small. The reader must still be able to give them all.
	Limit int64

	// Borrow says that nothing keeps a batch's vectors past the call to emit, nor its text
	// past the cursor's next Claim, so their memory may be used again. Without it, it never is.
	Borrow bool
	// BorrowVectors says so of the vectors alone. Their text may be kept.
	BorrowVectors bool

	// Part of Parts, if Parts is above 1, asks for that split of the input. The
	// splits, read in order, are the whole. One that cannot be cut is all in part 0.
	Part, Parts int

	// Workers is how many cursors may read at once, and Host is for a source that calls the user's code.
	Workers int
	Host    host.Host
	// Holding, if not nil, hears from such a source how the number of rows changes that it has made and not yet given.
	Holding func(change int64)

	// Notice takes a line for the user, such as the count of skipped rows. It is
	// never nil, and may be called up to and during Close. The engine shows the
	// lines of the attempt that succeeds.
	Notice func(text string)
}

// A Reader is one reading of a source.
type Reader interface {
	// NewCursor returns the state of one worker. Calls are not concurrent.
	NewCursor() Cursor

	// Progress gives the bytes or items claimed so far, and their total, or 0 if
	// that is unknown. It is called concurrently with everything else.
	Progress() (done, total int64)

	// Close is called once, after the cursors have stopped, maybe before the end of input.
	Close() error
}

// A Cursor reads chunks for one worker, and owns that worker's buffers.
type Cursor interface {
	// Claim takes the next chunk of input, or returns io.EOF. The engine calls it
	// under a lock shared by the reader's cursors, so it should do only what must
	// be done in order. It is not called again after an error from any cursor.
	Claim() error

	// Read parses the claimed chunk, and passes its rows to emit in order. It stops at
	// emit's first error and returns it unchanged. Before it fails at a bad row, it
	// emits the rows ahead of it: a job that needs no more than those succeeds.
	//
	// Of several failed chunks the engine reports the earliest. Every claimed chunk is
	// read, unless ctx ends. A cursor that has a method Close() error gets that call last.
	Read(emit func(*column.Batch) error) error
}

// A FileCursor is the cursor of a source that reads files.
type FileCursor interface {
	Cursor

	// File names the file of the claimed chunk, as vfs.File's String does.
	File() string

	// Place says where a row of the batch that is being emitted is, as in "trips.csv, line 12".
	Place(row int) string
}

// A Typer is a source that parses text, so that As can drive the parsing.
type Typer interface {
	Source

	// Positional reports whether As binds by position and ignores further fields.
	Positional() bool

	// Typed returns a source with exactly the columns of want, in that order, where
	// want[i] is parsed from column from[i] of this source. These types never widen, though a
	// reading may still fail with a [*WidenError] that has the same ones, when it has learnt more of its input.
	//
	// A field that is not Nullable must hold a value. Missing text in it reads as "". Any
	// other missing value makes the row invalid, with [MissingError]'s text and its place.
	// The engine always requests such columns, and requests all when [Skipper] says so.
	//
	// Field.Go is the declared type. It returns nil, nil if it cannot parse to these types, and the engine converts instead.
	Typed(want column.Schema, from []int) (Source, error)
}

// A Guesser is a source whose types were guessed from the start of the input.
// Its Claim or Read may fail with a [*WidenError].
type Guesser interface {
	Source

	// Settle reads the whole input and returns a source with the same columns, or more
	// at the end, that will not widen. It may return itself. The engine calls it before a
	// job that cannot restart. columns lists the ones that matter, as in a [Request].
	Settle(ctx context.Context, columns []int) (Source, error)
}

// A Growing source may have columns that its start does not show.
type Growing interface {
	Guesser

	// MayHaveMoreColumns reports whether Settle could find more.
	MayHaveMoreColumns() bool
}

// A WidenError reports a late value that does not fit a guessed type, or a late
// column. The engine builds the plan again on Wider and restarts the job.
type WidenError struct {
	Wider  Source // the same columns in the same order, and maybe more at the end
	Reason string // as in `trips.csv, line 90210: "n/a" makes column zip text`
}

func (e *WidenError) Error() string { return e.Reason }

// A Skipper is a source that can leave out invalid rows.
type Skipper interface {
	Source

	// Skips reports whether it does. The rows that it gives must then not depend on Request.Columns.
	Skips() bool

	// Rejects returns a source of what is left out: File, Line, Column, Text, Reason.
	Rejects() Source
}

// An Omitter is a Skipper whose Rejects also lists what is no part of its table, such as titles and totals.
type Omitter interface {
	Skipper

	// Omits reports whether it looks for such lines.
	Omits() bool
}

// A Noter is a source that can tell what it decided.
type Noter interface {
	Source

	// Notes gives lines about the input as a whole, such as its dialect.
	Notes() []string

	// ColumnNote gives a few words about column i, or "".
	ColumnNote(i int) string
}

// MissingError reports a missing value where a plain Go value is wanted.
func MissingError(columnName, goType string) error {
	return fmt.Errorf("column %q has a missing value, which %s cannot hold: use *%s, or call DropNull(%q) or FillNull(%q, value) first",
		columnName, goType, goType, columnName, columnName)
}

// A Certifier is a source whose files record where values are missing.
type Certifier interface {
	Source

	// Complete marks the columns that have no missing value in the files as they are now. It returns nil if it cannot tell.
	Complete(ctx context.Context) []bool
}
