package lift

import (
	"fmt"
	"go/types"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/interp/internal/library"
	"github.com/sluice/sluice/interp/internal/plugins"
	"github.com/sluice/sluice/interp/internal/rt"
	"github.com/sluice/sluice/interp/internal/source"
)

// A form is what generated source is for.
type form bool

const (
	asPlugin  form = true  // for the compiler
	asProgram form = false // for the session of another process
)

// tableName is the function through which generated source hands out its parts.
const tableName = "Table" + source.Mark

// A table is what it gives: the addresses of the variables, a nil pointer to each
// type, and for each function a maker, which gives a new closure and the addresses of
// the variables that it captures. The makers of the roots, which come last, give loops.
type table = func() (variables, types []any, makers []func() (any, []any))

// A generated is the source of a gathering, with the session's side of its table.
type generated struct {
	plugins.Source
	variables []*source.Decl
	types     []reflect.Type
	makers    []*rt.Func
	roots     []reflect.Value
	// pieces are the parts of the source that the user wrote. Line directives name
	// them by index, so that the same function has the same source in any cell.
	pieces []piece
	// moves does the same for a program.
	moves []source.Move
}

type piece struct {
	title string
	place source.Place
}

const pieceFile = "sluice-piece-"

type generator struct {
	*gathering
	*generated
	form        form
	names       source.File
	out         strings.Builder
	queued      map[any]bool
	queue       []any // declarations and local types to write
	usesContext bool
}

// generate writes the gathering as source, with loops around roots.
func (g *gathering) generate(roots []reflect.Value, form form) *generated {
	w := &generator{gathering: g, generated: &generated{variables: g.variables, roots: roots}, form: form, queued: map[any]bool{}}
	w.names.Name("reserved", "main")
	for _, t := range g.dynamic {
		if (form == asProgram || !g.isSameInPlugins(t)) && !isHidden(g.Types.Text(t)) {
			w.types = append(w.types, t)
		}
	}
	// They were found in the order of Go's maps, which would change the hash from job to job.
	slices.SortStableFunc(w.types, func(a, b reflect.Type) int { return strings.Compare(a.String(), b.String()) })
	w.makers = slices.Clone(g.held)
	if form == asProgram {
		w.makers = slices.Collect(maps.Keys(g.closures))
	}
	w.makers = distinct(w.makers)
	slices.SortStableFunc(w.makers, func(a, b *rt.Func) int {
		return strings.Compare(g.closures[a].text.String(), g.closures[b].text.String())
	})

	w.writeTable()
	for ; len(w.queue) > 0; w.queue = w.queue[1:] {
		w.writeQueued(w.queue[0])
	}
	w.writeHelpers()
	head := "package main\n" + w.names.Imports()
	for i := range w.moves {
		w.moves[i].Line += strings.Count(head, "\n")
	}
	w.Source = g.modules.Source(head + w.out.String())
	return w.generated
}

func distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(list, func(x T) bool {
		defer func() { seen[x] = true }()
		return seen[x]
	})
}

func (w *generator) writeTable() {
	w.write("func " + tableName + "() ([]any, []any, []func() (any, []any)) {\nreturn []any{")
	for _, d := range w.generated.variables {
		w.write("&", d, ", ")
	}
	w.write("}, []any{")
	for _, t := range w.types {
		w.write("(*", w.Types.Text(t), ")(nil), ")
	}
	w.write("}, []func() (any, []any){\n")
	for _, f := range w.makers {
		c := w.closures[f]
		if w.hidesNames(c, nil) {
			w.writeMakerApart(c, source.Join("any"), func(made *closureSource) { w.write(made.text) })
		} else {
			w.writeMaker(c, func() { w.writeUsers(c.text, "func literal", c.place) })
		}
	}
	for _, root := range w.roots {
		c := &closureSource{text: source.Join(source.Mark + "compiled"), names: []string{source.Mark + "compiled"}, types: []reflect.Type{root.Type()}}
		if closure := rt.ClosureOf(root); closure != nil {
			c = w.closures[closure.Func]
		}
		if signature := w.Types.Text(root.Type()); w.hidesNames(c, signature) {
			w.writeMakerApart(c, signature, func(made *closureSource) { w.writeLoop(made, root.Type()) })
		} else {
			w.writeMaker(c, func() { w.writeLoop(c, root.Type()) })
		}
	}
	w.write("}\n}\n")
}

func (w *generator) writeMaker(c *closureSource, writeValue func()) {
	w.write("func() (any, []any) {\n")
	addresses := ""
	for i, name := range c.names {
		w.write("var "+name+" ", w.Types.Text(c.types[i]), "\n")
		addresses += "&" + name + ", "
	}
	w.write("return ")
	writeValue()
	w.write(", []any{" + addresses + "}\n},\n")
}

// hidesNames reports whether a captured variable is named like something that its maker may need: a built-in, or a type.
func (w *generator) hidesNames(c *closureSource, signature source.Text) bool {
	needed := signature
	for _, t := range c.types {
		needed = source.Join(needed, w.Types.Text(t))
	}
	return slices.ContainsFunc(c.names, func(name string) bool {
		return types.Universe.Lookup(name) != nil || slices.ContainsFunc(needed, func(piece source.Piece) bool {
			d, isDecl := piece.(*source.Decl)
			local, isLocal := piece.(source.Local)
			return isDecl && d.Name == name || isLocal && local.Type.Name() == name
		})
	})
}

// writeMakerApart keeps the captured variables in a block of their own, at the price that a loop cannot inline the closure.
func (w *generator) writeMakerApart(c *closureSource, closureType source.Text, writeValue func(made *closureSource)) {
	w.write(marked("func() (any, []any) {\nvar $made "), closureType, marked("\n$addresses := make([]any, %d)\n", len(c.names)))
	for i, t := range c.types {
		w.write(marked("type $t%d = ", i), w.Types.Text(t), "\n")
	}
	w.write("{\n")
	for i, name := range c.names {
		w.write(marked("var %s $t%d\n$addresses[%[2]d] = &%[1]s\n", name, i))
	}
	w.write(marked("$made = "))
	w.writeUsers(c.text, "func literal", c.place)
	w.write("\n}\nreturn ")
	writeValue(&closureSource{text: source.Join(marked("$made"))})
	w.write(marked(", $addresses\n},\n"))
}

func (w *generator) writeQueued(thing any) {
	if local, ok := thing.(source.Local); ok {
		w.write("type ", local, " ", w.Types.Structure(local.Type), "\n")
		return
	}
	d := thing.(*source.Decl)
	switch {
	case d.Kind != source.Func && d.Kind != source.Method:
		w.write(d.Text, "\n")
	case w.bodies[d]:
		w.writeUsers(d.Text, d.Title(), d.Place)
		w.write("\n")
	case d.Kind == source.Func || !usesSluice(d.Text.Head()): // It never runs, but an interface or dead code may ask for it.
		w.write(d.Text.Head(), "\n")
	}
	for _, m := range d.Methods {
		w.enqueue(m)
	}
}

func (w *generator) enqueue(thing any) {
	if !w.queued[thing] {
		w.queued[thing], w.queue = true, append(w.queue, thing)
	}
}

// writeUsers writes code whose lines are the user's.
func (w *generator) writeUsers(text source.Text, title string, place source.Place) {
	if place.Origin == nil {
		w.write(text)
		return
	}
	if w.form == asProgram {
		lines := func() int { return strings.Count(w.out.String(), "\n") }
		w.moves = append(w.moves, source.Move{Line: lines() + 1, From: place})
		w.write(text)
		w.moves = append(w.moves, source.Move{Line: lines() + 2})
		return
	}
	w.pieces = append(w.pieces, piece{title, place})
	w.write(fmt.Sprintf("/*line %s%d:1:1*/", pieceFile, len(w.pieces)-1), text, "/*line plugin.go:1:1*/")
}

// write takes what source.Join does.
func (w *generator) write(parts ...any) {
	text := source.Join(parts...)
	w.checkNameable(text)
	for i := 0; i < len(text); i++ {
		switch piece := text[i].(type) {
		case *source.Decl:
			w.enqueue(piece)
		case source.Package:
			// A plugin imports nothing of Sluice, and repeats the one interface that it needs.
			if w.form == asPlugin && namesContext(text[i:]) {
				w.out.WriteString(source.Mark + "RuntimeContext")
				w.usesContext, i = true, i+1
				continue
			}
		}
		w.names.Write(&w.out, text[i:i+1], w.writeOther)
	}
}

func (w *generator) writeOther(piece source.Piece) {
	switch piece := piece.(type) {
	case source.Local:
		w.enqueue(piece)
		w.out.WriteString(w.names.Name(piece, piece.Type.Name()))
	case source.Guard:
		if w.form == asPlugin && piece.Entry {
			w.out.WriteString(enterCall)
		} else if w.form == asPlugin {
			w.out.WriteString(pollCall)
		}
	}
}

func namesContext(text source.Text) bool {
	return text[0] == source.Package(library.EnginePath) && text[1] == source.Literal(".RuntimeContext")
}

func usesSluice(text source.Text) bool {
	for i, piece := range text {
		if path, ok := piece.(source.Package); ok && strings.HasPrefix(string(path), library.Module+"/") && !namesContext(text[i:]) {
			return true
		}
	}
	return isHidden(text)
}

func isHidden(text source.Text) bool {
	return slices.ContainsFunc(text, func(piece source.Piece) bool { _, hidden := piece.(source.Hidden); return hidden })
}

// checkNameable notes what generated source could not say.
func (g *gathering) checkNameable(text source.Text) {
	if isHidden(text) {
		g.lacksSource("it uses a type that is private to a library")
	} else if usesSluice(text) {
		g.block("it uses a type of Sluice's own packages")
	}
	for _, piece := range text {
		if local, ok := piece.(source.Local); ok && strings.Contains(local.Type.Name(), "[") {
			g.lacksSource(localGeneric)
		}
		if call, ok := piece.(source.Calls); ok {
			if _, current := call.Method.Latest(); !current {
				g.lacksSource("it calls the earlier method %s, which has since been declared with another signature", call.Method.Title())
			}
		}
	}
}

var mustCall = regexp.MustCompile(source.Mark + `must(\d+)\(`)

func (w *generator) writeHelpers() {
	var counts []string
	for _, match := range mustCall.FindAllStringSubmatch(w.out.String(), -1) {
		counts = append(counts, match[1])
	}
	for _, count := range distinct(counts) {
		n, _ := strconv.Atoi(count)
		if w.names.Meaning(source.Must(n)) == nil { // A shipped program has declared it.
			w.write(source.MustSource(n))
		}
	}
	if w.form == asProgram {
		return
	}
	if w.usesContext {
		w.write("type "+source.Mark+"RuntimeContext ", w.Types.Structure(contextType), "\n")
	}
	w.write(guards())
}

var pieceLine = regexp.MustCompile(`(?:\S*/)?` + pieceFile + `(\d+):(\d+)(?::\d+)?`)

// placeOf gives the user's line for one in a piece.
func (g *generated) placeOf(index, line int) source.Place {
	place := g.pieces[index].place
	place.Line += line - 1
	return place
}

// inUsersTerms rewrites the places in a compiler's error.
func (g *generated) inUsersTerms(err error) error {
	if compile, ok := err.(*plugins.CommandError); ok {
		return &plugins.CommandError{Output: source.Plain(pieceLine.ReplaceAllStringFunc(compile.Output, func(at string) string {
			match := pieceLine.FindStringSubmatch(at)
			index, _ := strconv.Atoi(match[1])
			line, _ := strconv.Atoi(match[2])
			return g.placeOf(index, line).String()
		}))}
	}
	return err
}
