package expr

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/tests/need"
)

// What SQL can spell is tested in package resolve. These are the parts that only the planner uses.

var update = flag.Bool("update", false, "rewrite the list of functions in docs/expressions.md")

func TestManualListsTheFunctions(t *testing.T) {
	const marker = "<!-- The rest is generated: go test ./engine/internal/expr -run Manual -update -->\n"
	var list strings.Builder
	group := ""
	for _, f := range Functions() {
		if f.Group != group {
			group = f.Group
			fmt.Fprintf(&list, "\n### %s\n\n| Function | Gives |\n|---|---|\n", group)
		}
		help := f.Help
		if aliases := slices.DeleteFunc(f.Aliases, func(name string) bool { return !plainName().MatchString(name) }); len(aliases) > 0 {
			help += " Other names: `" + strings.Join(aliases, "`, `") + "`."
		}
		fmt.Fprintf(&list, "| `%s` | %s |\n", strings.Join(f.Usage, "`<br>`"), strings.NewReplacer("|", `\|`, "*", `\*`, `\`, `\\`).Replace(help))
	}
	path := filepath.Join(need.Root(t), "docs", "expressions.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, listed, _ := strings.Cut(string(page), marker)
	if *update {
		err = os.WriteFile(path, []byte(before+marker+list.String()), 0o644)
	} else if listed != list.String() {
		t.Error("the list of functions in docs/expressions.md is out of date: run this test with -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

type input struct {
	layout []ID
	batch  column.Batch
}

func (in *input) add(t *testing.T, typ *column.Type, values ...any) *Expr {
	v, err := column.FromValues(typ, values...)
	if err != nil {
		t.Fatal(err)
	}
	c := Column{NewID(), column.Field{Name: fmt.Sprint("c", len(in.layout)), Type: typ}}
	in.layout, in.batch.Cols, in.batch.Len = append(in.layout, c.ID), append(in.batch.Cols, v), v.Len
	return Ref(c)
}

func (in *input) expect(t *testing.T, e *Expr, want string) {
	t.Helper()
	v, err := Compile(e, in.layout, nil).Eval(&in.batch)
	if got := fmt.Sprint(v.Values(), err); got != want {
		t.Errorf("%s\n got: %s\nwant: %s", e, got, want)
	}
}

func must(e *Expr, err error) *Expr {
	if err != nil {
		panic(err)
	}
	return e
}

func TestConvertAndKeysAreExact(t *testing.T) {
	var in input
	ints := in.add(t, column.Int64Type, 1, 1<<53+1, nil)
	floats := in.add(t, column.Float64Type, 1.0, float64(1<<53), 0.5)
	in.expect(t, must(Call("=", ints, floats)), "[true true <nil>] <nil>")
	in.expect(t, must(KeyEqual(ints, floats)), "[true false <nil>] <nil>")
	in.expect(t, Convert(floats, column.Int64Type), "[1 9007199254740992] convert(c1 as bigint), where c1 = 0.5: 0.5 does not fit int64 exactly")
	in.expect(t, Lenient(Checked(must(Call("<", Convert(floats, column.Int64Type), Int(0))))), "[false false true] <nil>")
}

func TestStructs(t *testing.T) {
	var in input
	x := in.add(t, column.Int64Type, 1, nil)
	whole := Struct(column.StructOf(column.Schema{{Name: "a", Type: column.Float64Type}, {Name: "b", Type: column.StringType}}), IsNull(x), x, Text("b"))
	in.expect(t, whole, "[map[a:1 b:b] <nil>] <nil>")
	in.expect(t, Simplify(Field(whole, 1)), "[b <nil>] <nil>")
}

func TestEffects(t *testing.T) {
	var in input
	x := in.add(t, column.Int64Type, 1)
	cond := must(Call(">", Checked(must(Call("+", x, x))), Int(0)))
	if !cond.HasEffects() || !Simplify(And(cond, Bool(false))).HasEffects() {
		t.Errorf("%s has lost its promised failure", cond)
	}
	if lenient := Lenient(cond); lenient.HasEffects() || lenient.CanFail() || Unchecked(cond).HasEffects() {
		t.Errorf("%s keeps its promised failure", cond)
	}
}

func TestReplaceCopies(t *testing.T) {
	var in input
	x, y := in.add(t, column.Int64Type, 1), in.add(t, column.Int64Type, 2)
	sum := must(Call("+", x, Int(1)))
	replaced := sum.Replace(func(e *Expr) *Expr {
		if e.ID == x.ID {
			return y
		}
		return e
	})
	if sum.Args[0] != x || sum.Equal(replaced) || !replaced.Equal(must(Call("+", y, Int(1)))) {
		t.Errorf("%s became %s", sum, replaced)
	}
}

func TestTextOutlivesTheNextCall(t *testing.T) {
	var in input
	s := in.add(t, column.StringType, "ab", "cd")
	ev := Compile(must(Call("upper", s)), in.layout, nil)
	first, _ := ev.Eval(in.batch.Slice(0, 1))
	kept := first.Str(0)
	if second, _ := ev.Eval(in.batch.Slice(1, 2)); kept != "AB" || second.Str(0) != "CD" {
		t.Errorf("got %q and %q", kept, second.Str(0))
	}
}

func TestDictionaryEntriesThatNoRowHasDoNotFail(t *testing.T) {
	var in input
	s := in.add(t, column.StringType, "2", "1", nil, "2")
	v := in.batch.Cols[0]
	v.Dictionary, _ = column.FromValues(column.StringType, "1", "x", "2")
	v.Codes = []int32{2, 0, 99, 2}
	in.expect(t, must(Cast(s, column.Int64Type)), "[2 1 <nil> 2] <nil>")
	in.expect(t, must(Call("coalesce", must(Call("||", s, s)), Text("none"))), "[22 11 none 22] <nil>")
}

func TestGarbageUnderMissingValuesDoesNotFail(t *testing.T) {
	var in input
	x := in.add(t, column.Int64Type, 1<<62, 2)
	in.batch.Cols[0].Null = []bool{true, false}
	in.expect(t, must(Call("*", x, x)), "[<nil> 4] <nil>")
	in.expect(t, must(Cast(x, column.DecimalOf(3, 1))), "[<nil> 2.0] <nil>")
}

// Comparisons may give joins and groups keys of these types, and spill them.
func TestOpaqueValuesAreKeys(t *testing.T) {
	hour, _ := date.NewInterval(0, 0, time.Hour)
	month, _ := date.NewInterval(1, 0, 0)
	short, _ := decimal.Parse("1.1")
	long, _ := decimal.Parse("1.10")
	var in input
	in.add(t, column.IntervalType, hour, hour, month)
	in.add(t, column.AnyDecimalType, short, long, decimal.Decimal{})
	schema := column.Schema{{Type: column.IntervalType}, {Type: column.AnyDecimalType}}
	if ids := key.NewTable(schema).Insert(&in.batch, nil); !slices.Equal(ids, []int32{0, 0, 1}) {
		t.Errorf("the keys have the ids %v", ids)
	}
	c := codec.New(schema, &codec.Registry{})
	data, err := c.Append(nil, &in.batch)
	if err != nil {
		t.Fatal(err)
	}
	if back, err := c.Decode(data); err != nil || back.Cols[0].Value(2) != month {
		t.Errorf("the batch comes back as %v, %v", back, err)
	}
}
