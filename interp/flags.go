package interp

import (
	"flag"
	"reflect"
	"slices"
	"sync"
)

// flagDefinitions lets a cell define a command-line flag that an earlier cell has, where package
// flag would panic. Defining one twice in the same cell still panics, as in a program.
type flagDefinitions struct {
	inThisCell sync.Map // of definedFlag
}

type definedFlag struct {
	set  *flag.FlagSet
	name string
}

// replace adds stand-ins for flag.Int and its kin, and for the same methods of a FlagSet.
func (d *flagDefinitions) replace(replacements map[string]any) {
	for method := range reflect.TypeFor[*flag.FlagSet]().Methods() {
		ins, outs := slices.Collect(method.Type.Ins()), slices.Collect(method.Type.Outs())
		if len(ins) < 4 { // Only those that define a flag have three parameters: a name, a usage text and a value.
			continue
		}
		name := slices.Index(ins, reflect.TypeFor[string]())
		define := func(args []reflect.Value) []reflect.Value {
			d.makeRoom(args[0].Interface().(*flag.FlagSet), args[name].String())
			return method.Func.Call(args)
		}
		defineOnCommandLine := func(args []reflect.Value) []reflect.Value {
			return define(slices.Insert(args, 0, reflect.ValueOf(flag.CommandLine)))
		}
		replacements["(*flag.FlagSet)."+method.Name] = reflect.MakeFunc(method.Type, define).Interface()
		replacements["flag."+method.Name] = reflect.MakeFunc(reflect.FuncOf(ins[1:], outs, false), defineOnCommandLine).Interface()
	}
}

// makeRoom removes an earlier cell's flag of this name. A FlagSet cannot lose a flag, so it is made anew with the others.
func (d *flagDefinitions) makeRoom(set *flag.FlagSet, name string) {
	_, twice := d.inThisCell.LoadOrStore(definedFlag{set, name}, true)
	if twice || set.Lookup(name) == nil {
		return
	}
	old := *set
	*set = flag.FlagSet{Usage: old.Usage}
	set.Init(old.Name(), old.ErrorHandling())
	set.SetOutput(old.Output())
	old.VisitAll(func(f *flag.Flag) {
		if f.Name != name {
			set.Var(f.Value, f.Name, f.Usage)
			set.Lookup(f.Name).DefValue = f.DefValue
		}
	})
}
