package exec

import (
	"fmt"

	"github.com/sluice/sluice/engine/internal/source"
)

// A rowError is the failure of one row of the batch that is being pushed. On its way back to
// the reader, each transform that knows which row of its own input that was renumbers it, and
// any other drops the number. If it arrives, the reader names the row's place in its file.
type rowError struct {
	row int
	err error
}

func (e *rowError) Error() string { return e.err.Error() }
func (e *rowError) Unwrap() error { return e.err }

func atRow(row int, err error) error {
	if err == nil {
		return nil
	}
	return &rowError{row, err}
}

// splitRow returns the row that err is about, or -1, and the error without it.
func splitRow(err error) (int, error) {
	if failed, is := err.(*rowError); is { // not errors.As: a wrapped number is of another batch
		return failed.row, failed.err
	}
	return -1, err
}

// inSlice turns the failure of a batch's rows from some row on into that of the batch.
func inSlice(from int, err error) error {
	if row, cause := splitRow(err); row >= 0 {
		return atRow(from+row, cause)
	}
	return err
}

// inRows turns the failure of some rows of a batch into that of the batch.
func inRows(rows []int32, err error) error {
	if row, cause := splitRow(err); row >= 0 {
		return atRow(int(rows[row]), cause)
	}
	return err
}

func withoutRow(err error) error {
	_, cause := splitRow(err)
	return cause
}

// withPlace adds to the failure of a row, in the batch that a cursor is emitting, where that row is.
func withPlace(cursor source.Cursor, err error) error {
	row, cause := splitRow(err)
	if files, reads := cursor.(source.FileCursor); reads && row >= 0 {
		return fmt.Errorf("%w\n  in %s", cause, files.Place(row))
	}
	return cause
}
