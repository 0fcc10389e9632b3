package lift

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/interp/internal/forge"
	"github.com/sluice/sluice/interp/internal/plugins"
	"github.com/sluice/sluice/interp/internal/rt"
)

// A loadedPlugin is one that the process has loaded, which is for ever.
type loadedPlugin struct {
	table     table
	attention *int32
	// variables is held by the job whose values are in the plugin's variables.
	variables sync.Mutex
	// user is the source as its latest job knows it, for traces.
	user   atomic.Pointer[generated]
	lifter atomic.Pointer[Lifter]
}

var loaded struct {
	sync.Mutex
	byName map[string]*loadedPlugin
}

func open(source plugins.Source) (*loadedPlugin, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if p := loaded.byName[source.Name]; p != nil {
		return p, nil
	}
	tableSymbol, err := plugins.Open(source, tableName)
	if err != nil {
		return nil, err
	}
	hooksSymbol, err := plugins.Open(source, hooksName)
	if err != nil {
		return nil, err
	}
	p := &loadedPlugin{table: tableSymbol.(table)}
	p.attention = hooksSymbol.(hooks)(p.poll, p.checkDepth, func(err error) { panic(rt.LeftOut{Err: err}) })
	if loaded.byName == nil {
		loaded.byName = map[string]*loadedPlugin{}
	}
	loaded.byName[source.Name] = p
	return p, nil
}

func (p *loadedPlugin) poll() {
	if l := p.lifter.Load(); l.Context().Err() != nil {
		l.Stop(nil, nativeTrace())
	}
}

func (p *loadedPlugin) checkDepth() {
	if forge.StackUsed() > rt.StackLimit {
		p.lifter.Load().Stop(rt.ErrOverflow, nativeTrace())
	}
	if atomic.LoadInt32(p.attention) != 0 {
		p.poll()
	}
}

// A native is a plugin with one job's captured values.
type native struct {
	plugin  *loadedPlugin
	loops   []host.Loop
	release func()
}

// load loads a cached plugin, and gives it the values that its functions capture.
// It gives nil if another job is using the plugin's variables.
func (l *Lifter) load(g *generated) (n *native, err error) {
	p, err := open(g.Source)
	if err != nil {
		return nil, err
	}
	variables, types, makers := p.table()
	n = &native{plugin: p, release: func() {}}
	if len(variables) > 0 {
		if !p.variables.TryLock() {
			return nil, nil
		}
		n.release = func() {
			for _, address := range variables {
				reflect.ValueOf(address).Elem().SetZero()
			}
			p.variables.Unlock()
		}
	}
	p.user.Store(g)
	p.lifter.Store(l)

	defer func() {
		if r := recover(); r != nil { // Only if the values changed while the plugin was built.
			n.release()
			n, err = nil, fmt.Errorf("the captured values could not be given to the compiled code: %v", r)
		}
	}()
	c := newConverter(l, g, types, makers)
	for i, d := range g.variables {
		c.convert(reflect.ValueOf(variables[i]).Elem(), d.Value.Elem())
	}
	for i, root := range g.roots {
		made, addresses := makers[len(g.makers)+i]()
		captured := []reflect.Value{root}
		if closure := rt.ClosureOf(root); closure != nil {
			captured = capturedBy(closure)
		}
		c.fill(addresses, captured)
		loop := made.(host.Loop)
		n.loops = append(n.loops, func(count int, at *int, base []unsafe.Pointer, index [][]int32) error {
			return c.errorBack(loop(count, at, base, index))
		})
	}
	return n, nil
}

// watch makes the plugin's loops ask whether to stop, from when ctx ends until unwatch.
func (n *native) watch(ctx context.Context) (unwatch func()) {
	raised := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		atomic.AddInt32(n.plugin.attention, 1)
		close(raised)
	})
	return func() {
		if !stop() {
			<-raised
			atomic.AddInt32(n.plugin.attention, -1)
		}
	}
}

var literalName = regexp.MustCompile(`\.func\d+(\.\d+)*$|-range\d+$`)

// nativeTrace gives the user's lines among the innermost frames of the calling goroutine.
func nativeTrace() (trace []rt.Step) {
	counters := make([]uintptr, 100)
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	loaded.Lock()
	defer loaded.Unlock()
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name, _, _ := strings.Cut(path.Base(frame.Function), ".")
		index, err := strconv.Atoi(strings.TrimPrefix(path.Base(frame.File), pieceFile))
		if loaded.byName[name] == nil || err != nil {
			continue
		}
		g := loaded.byName[name].user.Load()
		step := rt.Step{Function: g.pieces[index].title, Place: g.placeOf(index, frame.Line)}
		if literalName.MatchString(frame.Function) {
			step.Function = "func literal"
		}
		trace = rt.AddStep(trace, step)
	}
	if len(trace) == 1 {
		trace[0].Times = 1 // Only some of the frames were read.
	}
	return trace
}
