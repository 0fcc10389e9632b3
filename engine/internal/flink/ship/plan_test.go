package ship

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine/host"
	"github.com/sluice/sluice/engine/internal/build"
	"github.com/sluice/sluice/engine/internal/codec"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/query"
	"github.com/sluice/sluice/engine/internal/rules"
	"github.com/sluice/sluice/engine/internal/sink"
	"github.com/sluice/sluice/engine/internal/source"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/values"
)

// A relay is the host at both ends, and hands the values over as they are.
type relay struct {
	host.Host
	values []any
}

func (*relay) Context() context.Context       { return context.Background() }
func (*relay) Attach(context.Context) func()  { return func() {} }
func (*relay) Trace() []string                { return nil }
func (r *relay) Unpack([]byte) ([]any, error) { return r.values, nil }

func (r *relay) Pack(_ context.Context, values []any) ([]byte, error) {
	r.values = values
	return []byte("packed"), nil
}

type worker struct {
	Builder
	relay  *relay
	codecs codec.Registry
}

func (*worker) StartHost() error          { return nil }
func (w *worker) Host() host.Host         { return w.relay }
func (w *worker) Codecs() *codec.Registry { return &w.codecs }

// travel returns a plan as a worker gets it, and the values that the host had to carry.
func travel(t *testing.T, root *plan.Node, compiled bool) (*plan.Node, []any) {
	t.Helper()
	j := &job.Job{Host: new(relay), Settings: job.Settings{Codecs: new(codec.Registry)}}
	sent, err := Pack(t.Context(), j, []*plan.Node{root}, compiled)
	must(t, err)
	data, err := Marshal(sent)
	must(t, err)
	var received Plan
	must(t, Unmarshal(data, &received))
	roots, err := received.Unpack(&worker{relay: j.Host.(*relay)})
	must(t, err)
	return roots[0], j.Host.(*relay).values
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A filler gives a value to every field of a variable, so that one that is lost on the way shows.
type filler struct {
	*testing.T
	within map[reflect.Type]int
	last   int
}

func (f *filler) fill(v reflect.Value) {
	if f.within[v.Type()] == 2 { // of a type that contains itself
		return
	}
	f.within[v.Type()]++
	defer func() { f.within[v.Type()]-- }()
	f.last = f.last%100 + 1
	switch kind := v.Kind(); {
	case f.fillSpecial(v.Addr().Interface()):
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(fmt.Sprint("text ", f.last))
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(f.last).Convert(v.Type()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0))
	case kind == reflect.Array:
		for i := range v.Len() {
			f.fill(v.Index(i))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			f.fill(column.Exposed(v, i))
		}
	default:
		f.Errorf("a plan holds a %s: make it plain data, or add it to encodeSpecial, decodeSpecial and fillSpecial", v.Type())
	}
}

func (f *filler) fillSpecial(variable any) bool {
	switch x := variable.(type) {
	case *any:
		*x = []any{0.5, nil, "text"}
	case *reflect.Type:
		*x = reflect.TypeFor[map[string][]*filler]()
	case *reflect.Value:
		*x = reflect.ValueOf(strings.ToUpper)
	case *source.Source:
		*x = values.Sequence{From: 1, To: 2}
	case *sink.Sink:
		*x = stage.ToClient{Name: "Print"}
	case **time.Location:
		*x = time.UTC
	case **plan.LatestSource:
		*x = new(plan.LatestSource)
	case *plan.Op, *[]*plan.Node, **plan.StoreOwner:
	case **column.Vector: // TestQueriesNeedNoHost has the constants
	default:
		return false
	}
	return true
}

func TestEveryPartOfEveryOperatorTravels(t *testing.T) {
	for method := range reflect.TypeFor[plan.Runner]().Methods() {
		t.Run(method.Name, func(t *testing.T) {
			f, node, op := &filler{T: t, within: map[reflect.Type]int{}}, new(plan.Node), reflect.New(method.Type.In(1)).Elem()
			f.fill(reflect.ValueOf(node).Elem())
			f.fill(op)
			node.Op = op.Interface().(plan.Op)
			if back, _ := travel(t, node, false); !reflect.DeepEqual(back, node) {
				t.Errorf("%#v\ncame back as\n%#v", node.Op, back.Op)
			}
		})
	}
}

// A lines is a sink that spells its rows.
type lines struct{ strings.Builder }

func (l *lines) Open(context.Context, column.Schema) (sink.Writer, error) { return l, nil }
func (l *lines) NewEncoder() sink.Encoder                                 { return l }
func (*lines) Write(sink.Block) error                                     { return nil }
func (*lines) Finish() error                                              { return nil }
func (*lines) Commit() error                                              { return nil }
func (*lines) Abort()                                                     {}

func (l *lines) Encode(b *column.Batch) (sink.Block, error) {
	for i := range b.Len {
		l.WriteString(fmt.Sprintln(b.Row(i)...))
	}
	return nil, nil
}

// rowsOf runs a finished plan as a worker does.
func rowsOf(t *testing.T, root *plan.Node) string {
	t.Helper()
	out, write := new(lines), root.Op.(plan.Write)
	write.Sink = out
	root.Op = write
	must(t, exec.Local{}.Execute(t.Context(), &job.Job{
		Sinks: func() ([]*plan.Node, error) { return []*plan.Node{root}, nil }, Host: new(relay), Subtask: &job.Subtask{Count: 1},
		Settings: job.Settings{Parallelism: 1, OneWorker: true, BatchRows: 16, Budget: spill.NewBudget(1 << 30), Codecs: new(codec.Registry)},
	}))
	return out.String()
}

func TestQueriesNeedNoHost(t *testing.T) {
	type level int
	oslo, err := time.LoadLocation("Europe/Oslo")
	must(t, err)
	beforeSummer := time.Date(2024, 3, 30, 12, 0, 0, 5, oslo)
	for text, parameters := range map[string][]any{
		"select n * 1.50, 'nan'::double, -0.0::double, null, null::date, 'a'::blob, n::utinyint, 1e30::decimal(38,2) from t":                  nil,
		"select date '2024-02-29' + n::int, timestamp '2024-01-31 10:00' + interval 1 month * n, time '10:00' from t":                         nil,
		"select [1, null, n], [[1.5], []], {'a': n, 'b': [date '2024-01-01']}, {'c': 'constant'}, [interval 1 day] from t":                    nil,
		"select n::varchar like '1%', regexp_replace(n::varchar, '[12]', 'x'), n in (1, 2), '[5, 6]' ->> n from t":                            nil,
		"select ? + interval 1 day * n, ? * n, n in ?, n > ?, ? from t":                                                                       {beforeSummer, time.Hour, []int{1, 3}, level(1), map[string]int{"a": 1}},
		"select in_zone(to_timestamp(n), 'Asia/Tokyo'), timestamp '2024-01-01' at time zone 'Europe/Oslo' from t":                             nil,
		"select n % 2, quantile_cont(n, [0.25, 0.5]), string_agg(n, ';' order by n desc), count(*) filter (n > 1) from t group by rollup (1)": nil,
		"select lag(n, 2, -1) over (order by n), ntile(2) over (), sum(n) over (order by n range 1 preceding) from t":                         nil,
		"select n, (select max(u.n) from t u where u.n < t.n), n in (select n * 2 from t), unnest([1, 2]) from t limit 7":                     nil,
		"from t asof join (select n * 2 as m from t) on n >= m except select 1, 0":                                                            nil,
	} {
		t.Run(text, func(t *testing.T) {
			parameters = build.Capture(parameters, func(any) bool { return false })
			bound, err := query.Bind(&build.Step{Catalog: emptyCatalog{}}, nil, "with t as (from range(4) r(n)) "+text, parameters)
			must(t, err)
			p, release := rules.Copy([]*plan.Node{plan.NewWrite(plan.Write{Sink: stage.ToClient{}}, bound)})
			defer release()
			must(t, exec.Finish(p, job.Settings{Parallelism: 1}))
			back, carried := travel(t, p.Roots[0], true)
			if carried != nil {
				t.Errorf("the host had to carry %v", carried)
			}
			if got, want := rowsOf(t, back), rowsOf(t, p.Roots[0]); got != want || want == "" {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
}

type stamped struct{ N int }

func (stamped) MarshalJSON() ([]byte, error) { return []byte(`"stamped"`), nil }

func TestACompiledProgramSendsOnlyTheTypesThatHaveBehaviour(t *testing.T) {
	type city string
	type ride struct {
		City *city
		Mode reflect.Kind
	}
	record := reflect.TypeFor[ride]()
	fields := slices.Concat(column.TypeOf(record).Fields, column.TypeOf(reflect.TypeFor[stamped]()).Fields)
	node := plan.NewRead(plan.Read{Source: stage.Elsewhere{Fields: fields}, As: record}, record)
	back, carried := travel(t, node, true)
	if got := fmt.Sprint(back.Columns[0].Type.Go, carried); got != "string [reflect.Kind ship.stamped]" {
		t.Errorf("got %s", got)
	}
}

type emptyCatalog struct{}

func (emptyCatalog) Rows(any) (*plan.Node, error)  { return nil, nil }
func (emptyCatalog) Function(string) (any, error)  { return nil, nil }
func (emptyCatalog) FunctionNames(string) []string { return nil }
