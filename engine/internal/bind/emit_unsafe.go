package bind

import (
	"reflect"
	"unsafe"

	"github.com/sluice/sluice/engine/internal/column"
)

// An emitter gathers what a function emits. It begins with the fields of a host.Emitter.
type emitter struct {
	rows sliceHeader
	full func()

	function reflect.Value // the emit parameter, for calls through reflect
	eager    bool          // whether each row is passed on at once
	flush    func()
	held     *int  // rows not yet passed on
	err      error // of passing rows on
	dropped  int   // rows emitted since then
}

// abandonAfter is how many rows a function may emit in vain before it is taken for endless.
const abandonAfter = 1 << 16

// OnEmit passes what the function emits to take, at most so many rows at a time.
func (c *Caller) OnEmit(rows int, take func(column.Slots, int) error) {
	e, elem := &emitter{eager: rows == 1}, c.Output()
	var gathered Array
	slots, held := gathered.Reserve(elem, rows), &e.rows.len
	e.flush = func() {
		n := *held
		*held = 0
		if e.err != nil {
			e.dropped += n
		} else if n > 0 {
			e.err = take(slots, n)
		}
	}
	pass := func() {
		e.flush()
		if e.dropped > abandonAfter {
			panic(e.err)
		}
	}
	inbox := &gathered
	e.rows = sliceHeader{slots.Base, 0, c.Sizer.Rows(rows)}
	e.full = func() {
		pass()
		e.rows.cap = c.Sizer.Rows(rows)
	}
	if column.Mutable(elem) {
		// The function may go on to change what a record refers to, so each is copied as it comes, by way of an inbox that one fills.
		inbox, held = new(Array), new(int)
		e.rows = sliceHeader{inbox.Reserve(elem, 1).Base, 0, 1}
		e.full = func() {
			gathered.SetCopy(*held, inbox.At(0))
			e.rows.len, *held = 0, *held+1
			if *held >= c.Sizer.Rows(rows) {
				pass()
			}
		}
	}
	e.held = held
	e.function = reflect.MakeFunc(c.Operands[c.Emit], func(args []reflect.Value) []reflect.Value {
		inbox.At(e.rows.len).Set(args[0])
		e.rows.len++
		if e.rows.len == e.rows.cap {
			e.full()
		}
		return nil
	})
	c.emitter, c.base[c.Emit], c.constant[c.Emit] = e, unsafe.Pointer(e), true
}

// Emitted counts the rows still held.
func (c *Caller) Emitted() int { return *c.emitter.held }

// FlushEmitted passes on the rows still held, and returns the first error of passing any on.
func (c *Caller) FlushEmitted() error {
	c.emitter.flush()
	return c.emitter.err
}

// SetCopy sets variable i to a copy of v that shares no memory with it.
func (a *Array) SetCopy(i int, v reflect.Value) {
	if copied := column.Clone(v.Interface()); copied != nil {
		a.At(i).Set(reflect.ValueOf(copied))
	} else {
		a.At(i).SetZero()
	}
}
