package lift

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/interp/internal/source"
)

// marked puts source.Mark for each $, which keeps generated names apart from the user's.
func marked(format string, args ...any) string {
	return strings.ReplaceAll(fmt.Sprintf(format, args...), "$", source.Mark)
}

const (
	pollCall  = source.Mark + "poll();"
	enterCall = source.Mark + "enter();"
	// hooksName is the plugin's function that takes the host's hooks, and gives the address of the attention counter.
	hooksName = "Hooks" + source.Mark
)

type hooks = func(poll, checkDepth func(), fail func(error)) (attention *int32)

// guards gives the plugin's side of interrupts and endless recursion. A loop asks
// the host only while some job is stopping. A call asks how deep it is only while the stack
// pointer is in one stretch of each megabyte, which needs no counter for each goroutine.
func guards() source.Text {
	return source.Join(marked(`
var (
	$attention int32
	$hostPoll, $hostCheckDepth func()
	$fail func(error)
)
func Hooks$(poll, checkDepth func(), fail func(error)) *int32 {
	$hostPoll, $hostCheckDepth, $fail = poll, checkDepth, fail
	return &$attention
}
func $poll() { if `), source.Package("sync/atomic"), marked(`.LoadInt32(&$attention) != 0 { $hostPoll() } }
func $enter() {
	var here byte
	if uintptr(`), source.Package("unsafe"), marked(`.Pointer(&here))&0xf0000 == 0 || `), source.Package("sync/atomic"), marked(`.LoadInt32(&$attention) != 0 { $hostCheckDepth() }
}
`))
}

// writeLoop writes a host.Loop around a function of the given type.
func (w *generator) writeLoop(c *closureSource, signature reflect.Type) {
	unsafe := source.Package("unsafe")
	results, fails := valueResults(signature)
	w.write(marked("func($n int, $at *int, $base []"), unsafe, marked(".Pointer, $index [][]int32) error {\n$f := "))
	w.writeUsers(c.text, "func literal", c.place)
	w.write("\n")

	var operands []source.Text
	for k, t := range slices.Concat(slices.Collect(signature.Ins()), results) {
		if k < signature.NumIn() && isEmit(t) {
			record := w.Types.Text(t.In(0))
			w.write(marked("$e%d := (*struct{ Rows []", k), record, marked("; Full func() })($base[%d])\n$emit%[1]d := func($row ", k), record,
				marked(") {\n$e%d.Rows = append($e%[1]d.Rows, $row)\nif len($e%[1]d.Rows) == cap($e%[1]d.Rows) { $e%[1]d.Full() }\n}\n", k))
			operands = append(operands, source.Join(marked("$emit%d", k)))
			continue
		}
		w.write(marked("$b%d, $x%[1]d := $base[%[1]d], $index[%[1]d][:$n]\n", k))
		operands = append(operands, source.Join("*(*", w.Types.Text(t), ")(", unsafe, marked(".Add($b%d, int($x%[1]d[$i])*%d))", k, t.Size())))
	}

	call := source.Join(marked("$f("))
	for k, operand := range operands[:signature.NumIn()] {
		if signature.IsVariadic() && k == signature.NumIn()-1 {
			operand = source.Join(operand, "...")
		}
		call = source.Join(call, operand, ", ")
	}
	var names []string
	for k := range results {
		names = append(names, marked("$r%d", k))
	}
	if fails {
		names = append(names, marked("$err"))
	}
	w.write(marked("for $i := range $n {\n*$at = $i\n"), pollCall)
	if len(names) > 0 {
		w.write(strings.Join(names, ", ") + " := ")
	}
	w.write(call, ")\n")
	if fails {
		w.write(marked("if $err != nil { return $err }\n"))
	}
	for k, operand := range operands[signature.NumIn():] {
		w.write(operand, " = "+names[k]+"\n")
	}
	w.write("}\nreturn nil\n}")
}
