package forge

import (
	"sync/atomic"
	"unsafe"
)

// A Switch is a Go function value whose target can change while others hold it: its
// address is the function's [Word]. A call passes on, with its arguments untouched, to
// one of two other function values.
type Switch struct {
	code uintptr
	fast unsafe.Pointer // for the goroutines that Admit has named
	slow unsafe.Pointer // for all others
}

// SwitchCode is the first word of every Switch.
var SwitchCode = switchAddress()

func switchAddress() uintptr
func switchEntry() //nolint:unused // See stubs_*.s.

// Init makes both paths lead to the function value slow.
func (s *Switch) Init(slow unsafe.Pointer) { *s = Switch{SwitchCode, slow, slow} }

// Fast gives where admitted goroutines go, or nil if that is where all go.
func (s *Switch) Fast() unsafe.Pointer {
	if fast := atomic.LoadPointer(&s.fast); fast != s.slow {
		return fast
	}
	return nil
}

// SetFast sends admitted goroutines to a function value or, for nil, the way of all others.
func (s *Switch) SetFast(fast unsafe.Pointer) {
	if fast == nil {
		fast = s.slow
	}
	atomic.StorePointer(&s.fast, fast)
}

// IsSwitch reports whether the function value fn is a Switch.
func IsSwitch(fn unsafe.Pointer) bool { return fn != nil && *(*uintptr)(fn) == SwitchCode }

// admitted is a cache that the assembly reads. A goroutine whose slot another has taken takes the slow path.
var admitted [1 << 14]atomic.Uintptr

func slotOf(goroutine unsafe.Pointer) *atomic.Uintptr {
	return &admitted[uintptr(goroutine)>>8%uintptr(len(admitted))]
}

// Admit lets a [Goroutine] take the fast path of every Switch.
func Admit(goroutine unsafe.Pointer) {
	if slot := slotOf(goroutine); slot.Load() != uintptr(goroutine) {
		slot.Store(uintptr(goroutine))
	}
}

// Dismiss undoes Admit. It must be called before the goroutine ends, since the runtime reuses its identity.
func Dismiss(goroutine unsafe.Pointer) { slotOf(goroutine).CompareAndSwap(uintptr(goroutine), 0) }
