package rt

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/sluice/sluice/interp/internal/forge"
)

// An Exit is the cause of a Failure by os.Exit or log.Fatal.
type Exit struct{ Code int }

func (e *Exit) Error() string { return fmt.Sprint("exit status ", e.Code) }

// A LeftOut is the panic for an error that the user's code did not take.
type LeftOut struct{ Err error }

func (e LeftOut) Error() string { return e.Err.Error() }
func (e LeftOut) Unwrap() error { return e.Err }

// stdin is os.Stdin as an interface's value, in a session that supplies the input.
type stdin struct {
	*os.File
	input io.Reader
}

func (s stdin) Read(p []byte) (int, error)         { return s.input.Read(p) }
func (s stdin) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, s.input) }

// MakeReader is MakeInterface for an *os.File, which may be os.Stdin about to be read.
func (r *Runtime) MakeReader(into reflect.Type) Op {
	file, input := r.MakeInterface(reflect.TypeFor[*os.File](), into), r.MakeInterface(reflect.TypeFor[stdin](), into)
	return func(args values) values {
		if r.Stdin != nil && (*os.File)(forge.Word(args[0])) == os.Stdin {
			return input(one(args, stdin{os.Stdin, r.Stdin}))
		}
		return file(args)
	}
}

// Replacements gives the functions that stand in for a library's, by their names in go/types.
func (r *Runtime) Replacements() map[string]any {
	exit := func(code int) {
		if t := currentThread(); t != nil {
			t.skipsDefers = true // As in a program.
			t.stop(&Exit{code})
		}
		r.currentRun().fail(&Failure{Err: &Exit{code}})
		runtime.Goexit()
	}
	replacements := map[string]any{
		"os.Exit":               exit,
		"syscall.Exit":          exit,
		"log.Fatal":             func(v ...any) { log.Print(v...); exit(1) },
		"log.Fatalf":            func(format string, v ...any) { log.Printf(format, v...); exit(1) },
		"log.Fatalln":           func(v ...any) { log.Println(v...); exit(1) },
		"(*log.Logger).Fatal":   func(l *log.Logger, v ...any) { l.Print(v...); exit(1) },
		"(*log.Logger).Fatalf":  func(l *log.Logger, format string, v ...any) { l.Printf(format, v...); exit(1) },
		"(*log.Logger).Fatalln": func(l *log.Logger, v ...any) { l.Println(v...); exit(1) },
		"time.Sleep": func(d time.Duration) {
			resume, _ := currentThread().yield()
			defer resume()
			select {
			case <-time.After(d):
			case <-r.Context().Done():
				if t := currentThread(); t != nil {
					t.exit()
				}
			}
		},
		// The originals end the process when they are not locked.
		"(*sync.Mutex).Unlock": func(m *sync.Mutex) {
			defer m.Unlock()
			if m.TryLock() {
				panic(runtimeError("sync: unlock of unlocked mutex"))
			}
		},
		"(*sync.RWMutex).Unlock": func(m *sync.RWMutex) {
			defer m.Unlock()
			if m.TryLock() {
				panic(runtimeError("sync: Unlock of unlocked RWMutex"))
			}
		},
		"(*sync.RWMutex).RUnlock": func(m *sync.RWMutex) {
			if m.TryLock() {
				m.Unlock()
				panic(runtimeError("sync: RUnlock of unlocked RWMutex"))
			}
			m.RUnlock()
		},
	}
	if r.Stdin != nil {
		replacements["fmt.Scan"] = func(a ...any) (int, error) { return fmt.Fscan(r.Stdin, a...) }
		replacements["fmt.Scanln"] = func(a ...any) (int, error) { return fmt.Fscanln(r.Stdin, a...) }
		replacements["fmt.Scanf"] = func(format string, a ...any) (int, error) { return fmt.Fscanf(r.Stdin, format, a...) }
		replacements["(*os.File).Read"] = func(f *os.File, p []byte) (int, error) {
			if f == os.Stdin {
				return r.Stdin.Read(p)
			}
			return f.Read(p)
		}
	}
	return replacements
}

var errorType = reflect.TypeFor[error]()

// Fail panics with an error that the user's code left out.
func Fail(err error) {
	t := currentThread()
	if t.run.stopped.Load() { // The error only says so.
		t.exit()
	}
	if p := t.postponed; p != nil && errors.Is(err, p.Value.(LeftOut).Err) {
		t.postponed = nil
		panic(p)
	}
	panic(raised(LeftOut{err}))
}

// FailOnError wraps the Op of an engine call whose last result is an error that nothing takes.
func FailOnError(op Op) Op {
	return func(args values) values {
		results := op(args)
		if err, _ := forge.Cast(results[len(results)-1], errorType).Interface().(error); err != nil {
			Fail(err)
		}
		return results
	}
}

// FailOnBadPlan wraps the Op of an engine call whose one result has an Err method.
// The error of a source that is chained to further calls waits for the last of
// them, so that `n, err := env.ReadCSV(path).Count()` can handle a missing file.
func FailOnBadPlan(op Op, result reflect.Type, isSource, chained bool) Op {
	return func(args values) values {
		defer Note(nil)
		results := op(args)
		plan := forge.Cast(results[0], result)
		if plan.IsZero() {
			return results
		}
		err := plan.Interface().(interface{ Err() error }).Err()
		switch t := currentThread(); {
		case err == nil:
		case chained && isSource:
			t.postponed = &Panic{Value: LeftOut{err}, Trace: t.trace()}
		case !chained || t.postponed == nil || !errors.Is(err, t.postponed.Value.(LeftOut).Err):
			Fail(err)
		}
		return results
	}
}
