package native

import "github.com/sluice/sluice/interp/internal/rt"

// startName is the plugin's one symbol, which is a start.
const startName = "Start"

// A start takes the hooks, and gives the address of the plugin's signal and its entries.
type start = func(rt.Hooks) (signal *uint32, entries []any)

// glue is the line directive for code that is on no line of the user's.
const glue = "//line glue:1"

// prelude begins every plugin. Its types repeat the layouts of package rt's.
const prelude = `import (
	"sync/atomic"
	"unsafe"
)

type (
	P = unsafe.Pointer
	// I is any interface, as its two words.
	I struct{ t, d P }
	hooks = struct {
		Poll       func() uint32
		CheckDepth func()
		Do         func(upcall, operands P)
		Caught     func(value any) P
		Unwind     func(deferred, panicked P)
		Entrance   func(closure P) P
		Fit        func(target, descriptor P) P
		Equal      func(descriptor, a, b P) bool
		MapFind    func(descriptor, m, key P) (P, bool)
		MapPlace   func(descriptor, m, key P) P
		MapDelete  func(descriptor, m, key P)
		RangeMap   func(descriptor, m P) P
		NextEntry  func(entries P) (key, element P)
		SwitchCode uintptr
	}
	dynamic struct{ first, others P }
	runes   struct { text string; at int }
	binding struct { table *table; variables P }
	// A path is a Go closure that captures one pointer.
	path struct { code uintptr; captured P }
	// A closure begins as rt's does, and holds all that those words point to.
	closure struct {
		code                  uintptr
		fast, slow, fn, bound P
		binding               binding
		fastPath, slowPath    path
	}
	deferred struct { call func(panicking bool); mayRecover bool }
	frame    struct { deferred []deferred; panicked P }
)

var (
	h      hooks
	signal uint32
	never  bool
	sink   any
)

func Start(given hooks) (*uint32, []any) {
	h = given
	return &signal, entries()
}

func (c *closure) init(e *table, fn, variables P, paths [2]uintptr) P {
	c.code, c.fast, c.slow, c.fn, c.bound = h.SwitchCode, P(&c.fastPath), P(&c.slowPath), fn, variables
	c.binding, c.fastPath, c.slowPath = binding{e, variables}, path{paths[0], P(&c.binding)}, path{paths[1], P(c)}
	return P(c)
}

func codeOf(fn P) uintptr { return *(*uintptr)(fn) }

func (s *frame) catch() {
	if value := recover(); value != nil {
		s.panicked = h.Caught(value)
	} else if len(s.deferred) > 0 {
		s.unwind()
	}
}

func (s *frame) unwind() { h.Unwind(hide(P(&s.deferred)), s.panicked) }

func (s *frame) pop() func(bool) {
	last := len(s.deferred) - 1
	call := s.deferred[last].call
	s.deferred = s.deferred[:last]
	return call
}

func alerted(seen uint32) bool { return atomic.LoadUint32(&signal) != seen }

// mayBeDeep is true in one stretch of every 16 MB of stack, which needs no counter for each goroutine.
func mayBeDeep() bool {
	var here byte
	return uintptr(P(&here))&0xff0000 == 0 || alerted(0)
}

// hide keeps what p points to on the stack, for a hook that does not keep p.
func hide(p P) P {
	address := uintptr(p)
	return P(address ^ 0)
}

// leak puts what p points to on the heap, where its address is its own and never changes.
func leak(p P) P {
	if never {
		sink = p
	}
	return p
}

// same makes a constant into a value, so that a fault in its use is not found until it runs.
func same[T any](x T) T { return x }

func dataOf(x any) P { return (*I)(P(&x)).d }

func descriptorOf(itab P) P {
	if itab == nil {
		return nil
	}
	return (*[2]P)(itab)[1]
}

// These two are not inlined, since a result on the stack would have another capacity.

//go:noinline
func bytesOf(s string) []byte { return []byte(s) }

//go:noinline
func runesOf(s string) []rune { return []rune(s) }
`
