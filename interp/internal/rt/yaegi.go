package rt

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"unsafe"

	"github.com/traefik/yaegi/interp"

	"github.com/sluice/sluice/interp/internal/forge"
)

// yaegi compiles a body to a graph of closures, and this package walks the graph
// itself. yaegi's own way of calling would make every variable anew, go through
// reflect for each Op, and take four times the stack. This file is all that knows
// yaegi's private fields, which it finds by name.

// A node runs one piece of a body on a yaegi frame, and gives the next or nil.
type node func(frame unsafe.Pointer) node

// A graph is a compiled body.
type graph struct {
	start node
	// slots has the type of each value in a frame, yaegi's temporaries included.
	slots []reflect.Type
	// slotOf says where in a frame each of the Code's Variables is.
	slotOf     []int
	frameType  reflect.Type
	dataOffset uintptr
}

// private gives a field of what v points to.
func private(v reflect.Value, name string) reflect.Value {
	field := v.Elem().FieldByName(name)
	return forge.Cast(field, field.Type())
}

// child follows a path down a syntax tree. An index of -1 is the last child.
func child(tree reflect.Value, path ...int) reflect.Value {
	for _, i := range path {
		children := private(tree, "child")
		tree = children.Index((i + children.Len()) % children.Len())
	}
	return tree
}

func (c *Code) compile() (g graph, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	y := interp.New(interp.Options{Stdout: io.Discard, Stderr: io.Discard})
	var text strings.Builder
	text.WriteString("package main\n")
	if len(c.Types) > 0 {
		text.WriteString("import \"rt\"\n")
		if err := y.Use(interp.Exports{"rt/rt": c.Types}); err != nil {
			return g, err
		}
	}
	text.WriteString("func Body() {\nvar (\n")
	for i, v := range c.Variables {
		fmt.Fprintf(&text, "v%d %s\n", i, v.TypeName)
	}
	text.WriteString(")\n" + c.Source + "}\n")
	program, err := y.Compile(text.String())
	if err != nil {
		return g, err
	}
	if _, err := y.Execute(program); err != nil {
		return g, err
	}

	function := child(private(reflect.ValueOf(program), "root"), -1)
	declarations, first := child(function, -1, 0, 0), child(function, -1, 1)
	exec := private(private(first, "start"), "exec")
	g = graph{
		start:     forge.Cast(exec, reflect.TypeFor[node]()).Interface().(node),
		slots:     private(function, "types").Interface().([]reflect.Type),
		frameType: exec.Type().In(0).Elem(),
	}
	data, _ := g.frameType.FieldByName("data")
	g.dataOffset = data.Offset
	for i := range c.Variables {
		g.slotOf = append(g.slotOf, int(private(child(declarations, i, 0), "findex").Int()))
	}
	return g, nil
}

// yaegiFrame gives a frame of yaegi's that holds slots.
func (g *graph) yaegiFrame(slots values) unsafe.Pointer {
	made := reflect.New(g.frameType).UnsafePointer()
	*(*values)(unsafe.Add(made, g.dataOffset)) = slots
	return made
}
