// Package host is the contract between the engine and a program that interprets
// the user's functions, such as a Sluice session.
//
// To the engine, the session's values are ordinary Go values: their types have
// real names, fields and methods, and their functions can be called through
// reflect. A [Host] adds what reflect cannot give: a compiled [Loop] for a
// function, whether it writes shared state, the user's lines in a panic, and a
// way to move values to another process. A compiled program needs no Host.
package host

import (
	"context"
	"reflect"
	"unsafe"
)

// A Host serves the jobs of an environment. Its methods may be called concurrently.
type Host interface {
	// Context ends when the user interrupts the code that is running now.
	// Whatever blocks (a job, a look at a file, a wait) derives from it.
	Context() context.Context

	// Attach tells the host that the calling goroutine will call user code for
	// the job of ctx, and recovers its panics. When ctx ends, user code on the
	// goroutine is stopped with runtime.Goexit. So is endless recursion, and then
	// the Context that the job derives from ends with the cause.
	Attach(ctx context.Context) (detach func())

	// Trace names the user's lines, innermost first, for the panic that the
	// calling goroutine is handling. Call it in the deferred function that recovers.
	Trace() []string

	// Lift prepares all the functions of one job, as their captured variables
	// stand now. ctx is the job's. It waits for the compiler, and fails if that
	// does, only when the user asked for native code always.
	Lift(ctx context.Context, funcs []reflect.Value) (Lifted, error)

	// Explain says in a few words where a function was written, and which tier
	// would run it and why. It builds nothing. all holds the functions of the job.
	Explain(fn reflect.Value, all []reflect.Value) string

	// Pack encodes values for Unpack in another process of this program. A value
	// may be a function, a reflect.Type or data. Functions travel with their
	// source, captured values and compiled code. The error names what cannot travel.
	Pack(ctx context.Context, values []any) ([]byte, error)

	// Unpack is the inverse of Pack.
	Unpack(packed []byte) ([]any, error)
}

// Code is all the user's code that runs during one job.
type Code struct {
	Funcs    []reflect.Value // of the operators
	Sources  []any           // iterators and input formats
	Callback any             // takes the job's rows as they come, and may be nil
	Formats  []any           // of Output, which take the rows once the rest has ended
}

// A Session is a Host that keeps the parts of a job from racing with each other, and with later cells.
type Session interface {
	Host

	// LiftCode is Lift for code.Funcs. If a source or the callback may change what they capture,
	// they count as writing it. inStep asks that each row reach the callback before the next is read.
	LiftCode(ctx context.Context, code Code) (lifted Lifted, inStep bool, err error)

	// Snapshot returns the Host for a job that outlasts the code that starts it. On
	// the goroutines attached to that Host, code has a copy of what it captures now.
	// A format that may change that keeps the originals, and so may have to wait for the session's other code.
	Snapshot(code Code) Host

	// Yield, on the Host of a snapshot, lets such formats run until resume is called.
	Yield() (resume func())
}

// Lifted holds the functions of one job, in the order given to [Host.Lift].
type Lifted interface {
	// Loop returns the compiled loop of function i, or nil while there is none,
	// in which case the engine calls the function through reflect. The engine asks
	// before each batch, and keeps batches short while the answer is nil.
	Loop(i int) Loop

	// WritesShared reports whether function i may write a captured variable. A job
	// with such a function must run sequentially: one goroutine, one row at a
	// time through all its steps, in input order, with no retry, restart or pushed limit.
	WritesShared(i int) bool

	// WritesArgs reports whether function i may write into the slices, maps or
	// pointers that its arguments hold. If so, the engine hands it copies.
	WritesArgs(i int) bool

	// Close ends the job's use of the functions.
	Close()
}

// A Loop calls one function n times.
//
// Its operands are the function's parameters, then its results without a trailing
// error. For call i, operand k is element index[k][i] of the array at base[k],
// whose element type is the operand's. So an index of zeros passes one value to
// every call (a context, a broadcast set), and a result that shares its base and
// index with a parameter folds in place. Calls run in order. The exception is a
// parameter of type func(U), whose base points to an [Emitter] of U and whose index is unused.
//
// The loop stores i in *at before call i, and stops at the first error.
type Loop = func(n int, at *int, base []unsafe.Pointer, index [][]int32) error

// An Emitter gathers what a function passes to its emit parameter. The loop appends
// to Rows, and if that fills it, calls Full at once, which takes the rows and leaves room.
type Emitter[U any] struct {
	Rows []U
	Full func()
}

// A Keeper is a Host that stores the user's code, and so must know what to leave out of it.
type Keeper interface {
	Host

	// Conceal tells of a database's password, and of the environment's variable that can give it instead.
	Conceal(password, variable string)
}

// A Namer is a Host whose user's variables and functions can be named in expressions and queries.
type Namer interface {
	Host

	// Lookup returns what a name means by Go's scoping, in the user's code that has called the engine on this
	// goroutine. The name may be a package's, as in "strings.ToTitle". It returns nil if nothing has that
	// name, and an error if something does whose value cannot be had.
	Lookup(name string) (any, error)

	// Names lists the user's DataSets and functions, from which to suggest one for a misspelt name.
	Names() (tables, functions []string)

	// Members lists the functions of the package that has this name, if one has.
	Members(goPackage string) []string
}
