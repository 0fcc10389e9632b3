package bind

import (
	"context"
	"reflect"
	"time"
	"unsafe"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/column"
)

// A Caller calls one function over arrays of its operands, for one worker.
type Caller struct {
	*Func
	// OnRun, if not nil, hears during a Call that the calls from one number up to another have been made.
	OnRun func(from, to int)

	// Sizer hears of the batches that the function makes.
	Sizer Sizer

	pace     Pace
	ctx      context.Context
	host     host.Host
	compiled func() host.Loop
	fallback host.Loop

	arrays     []Array
	base       []unsafe.Pointer
	index      [][]int32 // nil for the operands that take element i at call i
	window     [][]int32
	constant   []bool
	zero, rows []int32
	emitter    *emitter
}

// NewCaller prepares to call f. compiled, if not nil, gives the host's loop for it, or nil while there is none.
func NewCaller(ctx context.Context, h host.Host, f *Func, compiled func() host.Loop) *Caller {
	if compiled == nil {
		compiled = func() host.Loop { return nil }
	}
	n := len(f.Operands)
	c := &Caller{
		Func: f, ctx: ctx, host: h, compiled: compiled,
		arrays: make([]Array, n), base: make([]unsafe.Pointer, n),
		index: make([][]int32, n), window: make([][]int32, n), constant: make([]bool, n),
	}
	c.fallback = directLoop(f)
	if c.fallback == nil {
		c.fallback = c.reflectLoop()
	}
	return c
}

// Load is [Load] for records that the function has made.
func (c *Caller) Load(records column.Slots, n int, need []bool) *column.Batch {
	b := Load(records, n, need)
	c.Sizer.SawRecords(b, records, n)
	return b
}

// SetConstant passes v as operand k of every call.
func (c *Caller) SetConstant(k int, v reflect.Value) {
	c.Slots(k, 1).Value(0).Set(v)
	c.constant[k] = true
}

// Slots returns the caller's own n variables for operand k, of which call i takes the ith.
func (c *Caller) Slots(k, n int) column.Slots {
	slots := c.arrays[k].Reserve(c.Operands[k], n)
	c.SetOperand(k, slots, nil)
	return slots
}

// SetOperand makes call i take slot index[i] as operand k. The slots must be a whole array.
func (c *Caller) SetOperand(k int, slots column.Slots, index []int32) {
	c.base[k], c.index[k] = slots.Base, index
}

// interpretedRun is how many calls are made before asking again for a compiled loop.
const interpretedRun = 64

// Call makes n calls, and returns how many succeeded. A panic comes back as a [*PanicError].
func (c *Caller) Call(n int) (done int, err error) {
	if len(c.rows) < n {
		c.zero, c.rows = make([]int32, n), column.Sequence(n)
	}
	at := 0
	defer func() {
		if value := recover(); value != nil {
			done, err = done+at, &PanicError{Value: value, Trace: c.host.Trace()}
		}
	}()
	for done < n {
		loop, count := c.compiled(), c.pace.Next(n-done)
		if loop == nil || c.emitter != nil && c.emitter.eager {
			loop, count = c.fallback, min(count, interpretedRun)
		}
		for k, index := range c.index {
			if c.constant[k] {
				index = c.zero
			} else if index == nil {
				index = c.rows
			}
			c.window[k] = index[done : done+count]
		}
		at = 0
		var start time.Time
		if n > 1 {
			start = time.Now()
		}
		if err := loop(count, &at, c.base, c.window); err != nil {
			return done + at, err
		}
		if n > 1 {
			c.pace.Took(count, time.Since(start))
		}
		if c.OnRun != nil {
			c.OnRun(done, done+count)
		}
		done += count
		if c.emitter != nil && c.emitter.err != nil {
			break
		}
		if err := c.ctx.Err(); err != nil && done < n { // a compiled loop does not look
			return done, err
		}
	}
	return done, nil
}

func (c *Caller) reflectLoop() host.Loop {
	args := make([]reflect.Value, c.Value.Type().NumIn())
	return func(n int, at *int, base []unsafe.Pointer, index [][]int32) error {
		operand := func(k, i int) reflect.Value {
			t := c.Operands[k]
			return reflect.NewAt(t, unsafe.Add(base[k], uintptr(index[k][i])*t.Size())).Elem()
		}
		for i := range n {
			*at = i
			if err := c.ctx.Err(); err != nil {
				return err
			}
			for k := range args {
				if k == c.Emit {
					args[k] = c.emitter.function
				} else {
					args[k] = operand(k, i)
				}
			}
			results := c.Value.Call(args)
			if c.Fails && !results[len(results)-1].IsNil() {
				return results[len(results)-1].Interface().(error)
			}
			if c.Result >= 0 {
				operand(c.Result, i).Set(results[0])
			}
		}
		return nil
	}
}

// directLoop returns a loop without reflection for the commonest signatures, or nil.
func directLoop(f *Func) host.Loop {
	switch f := f.Value.Interface().(type) {
	case func(string) []string:
		return unaryLoop(f)
	case func(string) string:
		return unaryLoop(f)
	case func(string) bool:
		return unaryLoop(f)
	case func(float64) float64:
		return unaryLoop(f)
	case func(float64) bool:
		return unaryLoop(f)
	}
	return nil
}

func unaryLoop[A, R any](f func(A) R) host.Loop {
	return func(n int, at *int, base []unsafe.Pointer, index [][]int32) error {
		for i := range n {
			*at = i
			*element[R](base[1], index[1][i]) = f(*element[A](base[0], index[0][i]))
		}
		return nil
	}
}

func element[T any](base unsafe.Pointer, i int32) *T {
	var zero T
	return (*T)(unsafe.Add(base, uintptr(i)*unsafe.Sizeof(zero)))
}
