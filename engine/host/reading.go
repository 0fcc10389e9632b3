package host

import "reflect"

// A Reader is a Host that can say what a simple function computes, so that the engine need not call it.
type Reader interface {
	Host

	// Read returns a Reading, or nil, for each of code.Funcs, as their captured variables stand now.
	// It reads none if the job must run sequentially, since those variables may then change.
	Read(code Code, library Library) []*Reading

	// ReadWith reads one function of a job that need not run sequentially. Its last parameters have these values.
	ReadWith(fn reflect.Value, last []reflect.Value, library Library) *Reading
}

// A Library says whether the engine can compute a library's function, and whether that may panic.
// The function has no effects. Its name is spelled like "strings.Cut", "time.Time.Year" or "engine.Date.Year".
type Library func(name string) (known, panics bool)

// A Reading is what a function with one result, and perhaps an error, computes.
type Reading struct {
	Title string // says where the function was written

	// Fails is true for the arguments with which the function panics or returns an error.
	// The engine calls it with those, so that the message and the trace are the function's own.
	Fails *Term

	// Result is the result wherever Fails is false.
	Result *Term

	// Partial says that the result is a bool, and that only some ways through the function
	// were read. Where Result and Fails are both false, it returns false and has no effects.
	Partial bool
}

// A Term is a Go expression over a function's parameters. It has no effects and never panics:
// where Go would, its value does not matter. Terms that are alike may be one.
//
// Operators and calls take and give only scalars, which are bools, integers, floats,
// strings, time.Time, engine.Date and engine.Decimal, unless their Op says otherwise.
type Term struct {
	Op    Op
	Type  reflect.Type
	Args  []*Term
	Name  string
	Index int
	Value reflect.Value
}

// An Op says what a [Term] is.
type Op uint8

// The kinds of Term.
const (
	Constant  Op = iota + 1 // Value
	Parameter               // number Index
	Field                   // number Index of a struct in a parameter
	Pointee                 // what a pointer in a parameter leads to
	IsNil                   // of a pointer or a slice in a parameter
	Struct                  // with Args as its fields
	Address                 // a pointer to the value of its argument
	If                      // the second argument if the first is true, or else the third
	Convert                 // to Type

	// Operator is one of Go's binary operators but !=, or "!", "negate", "complement", "min", "max",
	// "len" (also of a slice in a parameter), "index" (s[i]) or "slice" (s[i:j]), by its Name.
	Operator

	Call   // result number Index of the Library's function Name. A constant argument may have any type
	Panics // whether its argument, a Call, panics
	In     // whether its argument is in the slice Value

	// Lookup takes an In, and gives the element of the slice Value that is where the In has
	// found its argument. Value has one more element, for an argument that is not found.
	Lookup
)
