// Package sink is the contract between the engine and whatever takes a job's rows.
//
// Each attempt of a job opens its [Sink] as a [Writer]. The workers encode batches
// beside each other, each with its own [Encoder], and the engine writes the
// encoded blocks in row order. Nothing may show at the target before Commit.
package sink

import (
	"context"

	"github.com/sluice/sluice/engine/internal/column"
)

// A Sink describes a target. It is immutable, and holds nothing open. To be written
// by another process, its concrete type must survive encoding/gob.
type Sink interface {
	// String names the target for plans and messages, as in "WriteCSV out.csv".
	// It never holds credentials.
	String() string

	// Open starts one attempt, before any input is read. It is the place to refuse
	// an existing file or a column that the format cannot hold.
	Open(ctx context.Context, schema column.Schema) (Writer, error)
}

// A Writer takes the rows of one attempt. The engine ends it with Finish and then
// Commit, or with Abort at any point, also after a failed Finish or Commit.
type Writer interface {
	// NewEncoder returns the state of one worker. Calls are not concurrent.
	NewEncoder() Encoder

	// Write takes the next block. Calls come in row order, and never concurrently.
	Write(block Block) error

	// Finish does all that remains short of showing the result. A job finishes
	// all its writers before it commits one.
	Finish() error

	// Commit makes the result appear.
	Commit() error

	// Abort leaves the target as it was.
	Abort()
}

// An Encoder prepares batches for its writer, on one worker.
type Encoder interface {
	// Encode turns a batch, which is not empty and is valid only during the call, into
	// a block. Several blocks of one encoder may wait at once, so each needs its own memory.
	Encode(batch *column.Batch) (Block, error)
}

// A Block is an encoded batch, in whatever form its writer likes: pooled bytes, say.
type Block = any

// A Direct sink shows rows as it is given them, and so cannot take them back. The engine
// opens it only when the job will not run again, and holds the rows until then.
type Direct interface {
	Sink

	// Streams reports whether it wants rows early, even though the job may yet fail.
	Streams() bool
}

// A Header is a sink that looks at its first rows only, and counts the rest. So a cluster need not send it the rest.
type Header interface {
	Sink

	// Most says how many rows it looks at.
	Most() int

	// Withheld tells it, after Commit, how many rows it was not given.
	Withheld(rows int64)
}

// A Parter is a sink that several processes can write at once, as a folder of parts.
type Parter interface {
	Sink

	// Part returns the sink of one part, staged out of sight under the name of the job.
	// Writing a part again replaces it.
	Part(job string, part int) Sink

	// CommitParts makes the job's staged parts appear as the target.
	CommitParts(ctx context.Context, job string) error

	// AbortParts removes them.
	AbortParts(ctx context.Context, job string)
}
