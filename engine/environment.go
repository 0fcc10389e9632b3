package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/bind"
	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/spill"
)

// An Environment makes DataSets and runs their jobs. It is safe for concurrent use.
type Environment struct {
	*shared
	ctx context.Context // of WithContext, or nil
	err error           // of making it
}

// shared is what an environment has in common with those that WithContext makes of it.
type shared struct {
	kind      string
	executor  job.Executor
	codecs    *codec.Registry
	tables    sync.Map // by their names in lower case
	functions sync.Map // by the names that they were registered under
	unlisted  bool     // whether its jobs are parts of another
	notices   readerNotices

	mu        sync.Mutex
	host      host.Host // nil in a compiled program
	console   Console   // nil for the default
	settings  settings
	budget    *spill.Budget
	sinks     []*DataSet // each of a Write
	hadSinks  bool
	listeners []JobListener
	last      *JobExecutionResult
}

// DefaultParallelism, as a parallelism, stands for that of the environment or the machine.
const DefaultParallelism = -1

// mostParallelism is far above any use, and below what would exhaust memory with idle workers.
const mostParallelism = 1 << 12

func newEnvironment(kind string, executor job.Executor, configs []Configuration) *Environment {
	e := &Environment{shared: &shared{kind: kind, executor: executor, codecs: new(codec.Registry), settings: defaultSettings()}}
	if session := sessionEnvironment(); session != nil {
		e.host, e.console = session.currentHost(), session.currentConsole()
	}
	if !ExplicitEnvironmentsAllowed() {
		e.err = errors.New("a context environment is set, so no other may be made: use GetEnvironment, or call ResetContextEnvironment")
	}
	for _, config := range configs {
		if e.err == nil {
			e.err = e.Configure(config)
		}
	}
	return e
}

// NewLocalEnvironment returns an environment that runs jobs in this process.
func NewLocalEnvironment(config ...Configuration) *Environment {
	return newEnvironment("local", exec.Local{}, config)
}

// NewCollectionEnvironment returns an environment that runs each job on one goroutine.
func NewCollectionEnvironment() *Environment {
	e := newEnvironment("collection", exec.Local{}, nil)
	e.settings.oneWorker = true
	return e
}

// NewLocalEnvironmentWithWebUI is [NewLocalEnvironment], and serves a page about
// the process's jobs on the loopback interface, at port 8081 or rest.port.
func NewLocalEnvironmentWithWebUI(config ...Configuration) *Environment {
	e := NewLocalEnvironment(config...)
	if e.err != nil {
		return e
	}
	var url string
	url, e.err = startWebUI(e.settings.restPort)
	if e.err == nil {
		e.currentConsole().Notice("web UI at " + url)
	}
	return e
}

func checkParallelism(n int) error {
	if n != DefaultParallelism && (n < 1 || n > mostParallelism) {
		return fmt.Errorf("the parallelism is %d, and must be from 1 to %d, or -1 for the default", n, mostParallelism)
	}
	return nil
}

// Err says why the environment could not be made. Its DataSets all have that error.
func (e *Environment) Err() error { return e.err }

// String describes the environment in one line.
func (e *Environment) String() string {
	return fmt.Sprintf("%s environment, parallelism %d", e.kind, e.Parallelism())
}

// change applies f to a copy of the settings, and keeps that if f succeeds.
func (e *Environment) change(call string, f func(*settings) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.settings
	s.parameters, s.cachedFiles = maps.Clone(s.parameters), slices.Clone(s.cachedFiles)
	if err := f(&s); err != nil {
		return fmt.Errorf("%s: %w", call, err)
	}
	if s.memoryLimit != e.settings.memoryLimit {
		e.budget = nil
	}
	e.settings = s
	return nil
}

func (e *Environment) current() settings {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.settings
}

// jobSettings returns the settings for a job that starts now.
func (e *Environment) jobSettings() job.Settings {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.settings
	if e.budget == nil {
		e.budget = spill.NewBudget(s.memoryLimit)
	}
	return job.Settings{
		Parallelism: s.parallelism, OneWorker: s.oneWorker, BatchRows: s.batchRows, RulesOff: s.rulesOff, Restart: job.Restart(s.restart),
		Budget: e.budget, Codecs: e.codecs, Parameters: s.parameters, CachedFiles: s.cachedFiles, Registered: s.registered,
	}
}

// Parallelism is the number of subtasks of each operator that has no number of its own.
func (e *Environment) Parallelism() int {
	if s := e.current(); !s.oneWorker {
		return s.parallelism
	}
	return 1
}

// SetParallelism changes [Environment.Parallelism] for the jobs to come.
func (e *Environment) SetParallelism(n int) error {
	return e.change("SetParallelism", func(s *settings) error { return s.setParallelism(n) })
}

// RegisterCachedFile lets functions find a copy of a local file or folder by name, with
// [RuntimeContext.CachedFile]. If executable is true, the copy may be run.
func (e *Environment) RegisterCachedFile(path, name string, executable ...bool) error {
	return e.change("RegisterCachedFile", func(s *settings) error {
		return s.addCachedFile(job.CachedFile{Name: name, Path: path, Executable: slices.Contains(executable, true)})
	})
}

func (s *settings) addCachedFile(f job.CachedFile) (err error) {
	if f.Name == "" || f.Path == "" {
		return errors.New("a cached file needs a name and a path")
	}
	if f.Path, err = filepath.Abs(strings.TrimPrefix(f.Path, "file://")); err != nil {
		return err
	}
	if _, err := os.Stat(f.Path); err != nil {
		return err
	}
	s.cachedFiles = append(slices.DeleteFunc(s.cachedFiles, func(old job.CachedFile) bool { return old.Name == f.Name }), f)
	return nil
}

// RegisterType has values of sample's type T written by encode and read by decode whenever they are spilled or shipped.
//
//	encode: func(T) ([]byte, error)
//	decode: func([]byte) (T, error)
//
// Either may leave out its error.
func (e *Environment) RegisterType(sample, encode, decode any) error {
	t := reflect.TypeOf(sample)
	if t == nil {
		return errors.New("RegisterType: the sample is nil: pass a value of the type")
	}
	name := column.GoName(t)
	encoder, err := e.converter(encode, t, column.BytesType.Go, "func("+name+") ([]byte, error)")
	if err != nil {
		return fmt.Errorf("RegisterType: encode: %w", err)
	}
	decoder, err := e.converter(decode, column.BytesType.Go, t, "func([]byte) ("+name+", error)")
	if err != nil {
		return fmt.Errorf("RegisterType: decode: %w", err)
	}
	e.codecs.Register(t, func(value any) ([]byte, error) {
		data, err := encoder(value)
		bytes, _ := data.([]byte)
		return bytes, err
	}, func(data []byte) (any, error) { return decoder(data) })
	return e.change("RegisterType", func(s *settings) error {
		s.registered = append(slices.Clip(s.registered), t, encode, decode)
		return nil
	})
}

// converter wraps a user's function from one type to another.
func (e *Environment) converter(f any, from, to reflect.Type, want string) (func(any) (any, error), error) {
	fn, err := bind.Inspect(f, 0)
	if err != nil || fn.Context >= 0 || len(fn.Params) != 1 || fn.Result < 0 || !from.AssignableTo(fn.Param(0)) || !to.AssignableTo(fn.Output()) {
		return nil, bind.ShapeError(f, want)
	}
	var one sync.Mutex // nothing is known of what the function shares
	return func(value any) (result any, err error) {
		one.Lock()
		defer one.Unlock()
		err = bind.Guard(e.currentHost(), func() error {
			results := fn.Value.Call([]reflect.Value{reflect.ValueOf(value)})
			result = results[0].Interface()
			if fn.Fails && !results[1].IsNil() {
				return results[1].Interface().(error)
			}
			if reflect.TypeOf(result) != to {
				return fmt.Errorf("the codec gave %s, not %s", bind.TypeName(result), column.GoName(to))
			}
			return nil
		})
		return result, err
	}, nil
}
