package native

import (
	"fmt"
	"go/token"
	"reflect"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// hasPlainKeys reports whether every map with keys like t's hashes them alike, so that the compiler's own
// code for a stand-in works on it. Any other map is used through hooks, with its real type.
func hasPlainKeys(t reflect.Type) bool {
	kind := t.Key().Kind()
	return kind != reflect.Struct && kind != reflect.Array && kind != reflect.Interface
}

func (w *writer) mapText(t reflect.Type) string {
	return "map[" + w.shadow(t.Key()) + "]" + w.shadow(t.Elem())
}

func (w *writer) mapValue(m ssa.Value) string { return w.cast(w.value(m), "P", w.mapText(w.real(m))) }

func (w *writer) key(m, key ssa.Value) string { return w.valueAs(key, w.shadow(w.real(m).Key())) }

// hooked gives the arguments of a hook, for a key in the variable k.
func (w *writer) hooked(m ssa.Value) string {
	return fmt.Sprintf("(%s, %s, hide(P(&k)))", w.descriptor(w.real(m)), w.value(m))
}

// largestHint bounds the room that make reserves, which the machine may not have.
const largestHint = 1 << 22

func (w *writer) makeMap(in *ssa.MakeMap) {
	t := w.real(in)
	if !hasPlainKeys(t) {
		w.upcall(in)
		return
	}
	hint := ""
	if in.Reserve != nil {
		hint = fmt.Sprintf(", min(max(int(%s), 0), %d)", w.variable(in.Reserve), largestHint)
	}
	w.define(in, w.cast("make("+w.mapText(t)+hint+")", w.mapText(t), "P"))
}

func (w *writer) lookup(in *ssa.Lookup, rest []ssa.Instruction) {
	if change := changeInPlace(in, rest); change != nil {
		w.done[change], w.done[rest[1]], w.at = true, true, rest[1]
		w.updateMap(in.X, in.Index, change.Op.String()+"=", w.value(change.Y))
		return
	}
	results, key := w.results(in), w.key(in.X, in.Index)
	if hasPlainKeys(w.real(in.X)) {
		w.statement("%s%s[%s]", w.assigned(results...), w.mapValue(in.X), key)
		return
	}
	shadow := w.shadowOfPart(part{in, 0})
	hit, miss := "*(*"+shadow+")(p)", zeroOf(shadow)
	if in.CommaOk {
		hit, miss = hit+", true", miss+", false"
	}
	w.statement("{ k := %s; if p, found := h.MapFind%s; found { %s%s } else { %s%s } }",
		key, w.hooked(in.X), w.assigned(results...), hit, w.assigned(results...), miss)
}

// changeInPlace finds m[k] += y and its kin, which SSA spells as three instructions that hash the key twice.
func changeInPlace(in *ssa.Lookup, rest []ssa.Instruction) *ssa.BinOp {
	change, _ := rest[0].(*ssa.BinOp)
	if change == nil || change.X != in || change.Y == in || len(*in.Referrers()) != 1 || len(*change.Referrers()) != 1 {
		return nil
	}
	update, _ := rest[1].(*ssa.MapUpdate)
	cannotFail := slices.Contains([]token.Token{token.ADD, token.SUB, token.MUL, token.OR, token.AND, token.XOR}, change.Op)
	if update == nil || !cannotFail || update.Map != in.X || update.Key != in.Index || update.Value != change {
		return nil
	}
	return change
}

func (w *writer) updateMap(m, key ssa.Value, operator, value string) {
	t := w.real(m)
	if hasPlainKeys(t) {
		w.statement("%s[%s] %s %s", w.mapValue(m), w.key(m, key), operator, value)
		return
	}
	// What the key points to must outlast the frame.
	w.statement("{ k := %s; if never { sink = k }; *(*%s)(h.MapPlace%s) %s %s }", w.key(m, key), w.shadow(t.Elem()), w.hooked(m), operator, value)
}

func (w *writer) deleteKey(m, key ssa.Value) {
	if hasPlainKeys(w.real(m)) {
		w.statement("delete(%s, %s)", w.mapValue(m), w.key(m, key))
	} else {
		w.statement("{ k := %s; h.MapDelete%s }", w.key(m, key), w.hooked(m))
	}
}

// startRange makes the same iterators as the interpreter, so that a loop can be taken over.
func (w *writer) startRange(in *ssa.Range) {
	if t := w.real(in.X); t.Kind() == reflect.Map {
		w.define(in, "h.RangeMap("+w.descriptor(t)+", "+w.value(in.X)+")")
	} else {
		w.define(in, "runes{"+w.value(in.X)+", 0}")
	}
}

func (w *writer) nextInRange(in *ssa.Next) {
	iterator, r := w.value(in.Iter), w.results(in)
	if in.IsString {
		w.imports["unicode/utf8"] = true
		w.statement("{ r, n := utf8.DecodeRuneInString(%s.text[%[1]s.at:]); %sn > 0, %[1]s.at, r; %[1]s.at += n }", iterator, w.assigned(r...))
		return
	}
	w.statement("{ k, v := h.NextEntry(%s); %sk != nil; if k != nil { %s*(*%s)(k), *(*%s)(v) } }",
		iterator, w.assigned(r[0]), w.assigned(r[1:]...), w.shadowOfPart(part{in, 1}), w.shadowOfPart(part{in, 2}))
}
