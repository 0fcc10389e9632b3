package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice/sluice/engine/agg"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/exec"
	"github.com/sluice/sluice/engine/internal/flink/block"
	"github.com/sluice/sluice/engine/internal/flink/stage"
	"github.com/sluice/sluice/engine/internal/job"
	"github.com/sluice/sluice/engine/internal/physical"
	"github.com/sluice/sluice/engine/internal/plan"
	"github.com/sluice/sluice/engine/internal/rules"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/task"
	"github.com/sluice/sluice/engine/internal/values"
)

// These tests cut plans as for a cluster and run the stages in this process, where it is
// cheap to try every operator at many parallelisms. tests/flink runs them on Flink itself.

type stageRow struct {
	ID   int
	Key  *int32
	Word string
	N    int
}

type stageOther struct {
	Key  *int64
	Name string
}

func stageCases(env *Environment, size int) map[string]*DataSet {
	random := rand.New(rand.NewPCG(1, 2))
	left, right := make([]stageRow, size), make([]stageOther, size/8)
	for i := range left {
		if left[i] = (stageRow{ID: i, Word: fmt.Sprint("w", random.IntN(9)), N: random.IntN(5)}); random.IntN(10) > 0 {
			left[i].Key = new(random.Int32N(int32(size/10 + 2)))
		}
	}
	for i := range right {
		if right[i].Name = fmt.Sprint("r", i); random.IntN(10) > 0 {
			right[i].Key = new(random.Int64N(int64(size/10+2)) + 3)
		}
	}
	rows, others := env.FromCollection(left), env.FromCollection(right)
	type tally struct{ Text string }
	concat := func(a, b stageRow) stageRow { return stageRow{ID: a.ID, Word: a.Word + b.Word, N: a.N + b.N} }
	ids := func(part []stageRow) string {
		var text []byte
		for _, r := range part {
			text = fmt.Append(text, r.ID, " ")
		}
		return string(text)
	}
	parts := func(d *DataSet) *DataSet {
		return d.MapPartition(func(ctx RuntimeContext, part []stageRow) []string {
			return []string{fmt.Sprint(ctx.Subtask(), "/", ctx.Parallelism(), ": ", ids(part))}
		})
	}
	pair := func(l *stageRow, r *stageOther) string {
		return fmt.Sprint(l != nil && l.N > 1, r != nil && len(r.Name) > 2)
	}
	counted := rows.Map(func(ctx RuntimeContext, r stageRow) stageRow { ctx.AddLong("rows", 1); return r })
	step := func(ctx RuntimeContext, r stageRow, all []stageOther) stageRow {
		ctx.AddLong("steps", int64(ctx.Superstep()))
		r.N += len(all) + ctx.Superstep()
		return r
	}
	nested := rows.WithColumn("Whole", func(r stageRow) stageRow { return r }).Select("ID", "Whole")
	blank := env.fromRead(plan.Read{Source: values.Stored{
		Fields: column.Schema{{Name: "N", Type: column.StringType, Blank: true}}, Rows: 2,
		Stream: func() column.Stream {
			return column.Parts(1, func(_ int, emit func(*column.Batch) error) error {
				return emit(&column.Batch{Len: 2, Cols: []*column.Vector{column.Nulls(column.StringType, 2)}})
			})
		},
	}}, nil)
	cases := map[string]*DataSet{
		"nested":           nested.Rename("Whole.N", "N").Drop("Whole.Key").WithColumn("Whole.Word", func(n int) int { return n }, "N").OrderBy("Whole.Word"),
		"custom by record": parts(rows.PartitionCustom(func(r stageRow, of int) int { return (r.ID + r.N) % of })),
		"blank aggregates": blank.GroupBy("N").Agg(agg.Sum("N"), agg.Max("N"), agg.Median("N")),
		"blank joins":      blank.FullOuterJoin(rows).On("N").FullOuterJoin(blank).On("N").OrderBy("ID"),
		"blank union":      blank.Union(rows.Select("N")).Union(blank.FillNull("N", 7)).Distinct(),
		"rows":             rows.DropNull("Key").Rename("N", "M").Drop("Word").Filter(func(m int) bool { return m > 0 }, "M"),
		"first":            rows.Filter(func(n int) bool { return n == 0 }, "N").First(7),
		"zip":              rows.Filter(func(n int) bool { return n > 1 }, "N").ZipWithIndex(),
		"sample":           rows.Sample(false, 0.3, 5).Sample(true, 1.5, 6),
		"sample size":      rows.SampleWithSize(false, 9, 5).Union(rows.SampleWithSize(true, 9, 5)),
		"union":            rows.Union(rows.First(3)).Union(counted).Select("ID"),
		"sort":             rows.OrderBy("Key desc", "N"),
		"sort by method":   rows.WithColumn("Big", func(id int) *big.Int { return big.NewInt(int64(50 - id)) }, "ID").OrderBy("Big").Select("ID"),
		"top":              rows.OrderBy("N desc").First(11),
		"sort unseen":      rows.OrderBy("N").Sum("N"),
		"distinct":         rows.Distinct("Key"),
		"distinct whole":   rows.Select("Word", "N").Distinct().ZipWithIndex(),
		"distinct count":   rows.Distinct("Key").GroupBy("N").Count(),
		"describe":         rows.Select("Word", "Key").Describe().Select("Column", "Count", "Missing", "Distinct", "Min", "Median"),
		"aggregates": rows.GroupBy("Key", "Word").Agg(agg.Count(), agg.Sum("N"), agg.First("ID"), agg.Last("ID"),
			agg.List("N"), agg.Median("ID"), agg.CountDistinct("N"), agg.Max("Word")),
		"aggregate all":  rows.Agg(agg.Count(), agg.Min("ID"), agg.List("Word")),
		"aggregate none": rows.First(0).Rebalance().Sum("N"),
		"key function":   rows.GroupBy(func(r stageRow) int { return r.ID % 7 }).Count().OrderBy("Count", "Key"),
		"pivot":          rows.GroupBy("N").Pivot("Word", agg.Sum("ID")),
		"window":         rows.GroupBy("Key").SortGroup("N desc").Window(agg.Rank(), agg.CumSum("ID"), agg.Lag("Word", 1)),
		"window all":     rows.Window(agg.RowNumber(), agg.Max("N")),
		"group first":    rows.GroupBy(func(r stageRow) string { return r.Word }).SortGroup("N").First(3),
		"min by":         rows.GroupBy("Key").MinBy("N").Union(rows.MaxBy("N")),
		"expressions":    rows.Filter("N > ? and Word <> 'w3'", 0).GroupBy("N % 2 as odd").Agg("sum(ID) / count(distinct Word) as r", "string_agg(Word, '' order by ID desc)"),
		"window text":    rows.WithColumn("Moving", "avg(N) over (partition by Word order by ID range between 20 preceding and current row)"),
		"one value":      rows.Filter("N > ?", rows.Agg("avg(N)")),
		"tail":           rows.Tail(5),
		"except":         rows.Select("Word", "Key").Except(rows.First(50).Select("Key", "Word")),
		"intersect":      rows.Select("Key").Intersect(others.Select("Key")),
		"unpivot":        rows.Unpivot("What", "Value", "N", "Key"),
		"gaps":           rows.Filter("ID < 100").GroupBy("Word").FillGaps("ID", 1),
		"as of":          rows.AsOfJoin(others, "Key").On(),
		"as of by key":   rows.AsOfJoin(rows.Filter("N = 2"), "ID").On("Word"),
		"range join":     rows.LeftOuterJoin(others).On("ID between Key_right and Key_right + 2"),
		"any condition":  rows.First(30).FullOuterJoin(others).On("Key", "Name || Word like '%1%'"),
		"reduce":         rows.GroupBy("Key").Reduce(concat),
		"reduce all":     rows.Reduce(concat),
		"reduce with set": rows.GroupBy(func(r stageRow) int { return r.N }).Reduce(func(a, b stageRow, set []stageOther) stageRow {
			a.N += b.N + len(set)
			return a
		}, others),
		"reduce group": rows.GroupBy("Key").SortGroup("Word desc").ReduceGroup(ids),
		"cogroup": rows.CoGroup(others).Where("Key").EqualTo("Key").With(func(l []stageRow, r []stageOther, set []stageRow) tally {
			return tally{fmt.Sprint(ids(l), len(r), len(set))}
		}, rows),
		"cogroup unseen": rows.CoGroup(others).Where("Key").EqualTo("Key").With(func(l []stageRow, r []stageOther) int { return len(l) * len(r) }).Sum("Value"),
		"join":           rows.Join(others).On("Key"),
		"join left big":  others.Join(rows).On("Key").First(40),
		"join unseen":    rows.Join(others).On("Key").GroupBy("Name").Count(),
		"left join":      rows.LeftOuterJoin(others).On("Key"),
		"right join":     rows.RightOuterJoin(others).On("Key"),
		"full join":      rows.FullOuterJoin(others).On("Key"),
		"full join with": rows.FullOuterJoin(others).Where("Key").EqualTo("Key").With(pair),
		"semi and anti":  rows.SemiJoin(others).On("Key").Union(rows.AntiJoin(others).On("Key")),
		"self join":      counted.Join(counted.GroupBy("Word").Count()).On("Word"),
		"cross":          rows.First(20).Rebalance().Cross(others, func(l stageRow, r stageOther) string { return l.Word + r.Name }),
		"own broadcast":  counted.Map(func(r stageRow, all []stageRow) int { return all[len(all)-1-r.ID].N }, counted),
		"partitions":     parts(rows.Filter(func(n int) bool { return n != 1 }, "N")),
		"by hash":        parts(rows.PartitionByHash("Word").SortPartition("N desc")),
		"by range":       parts(rows.PartitionByRange("Key")),
		"custom":         rows.PartitionCustom(func(n, of int) int { return n % of }, "N").SetParallelism(4).MapPartition(ids),
		"narrow":         parts(rows.Map(func(r stageRow) stageRow { return r }).SetParallelism(1)),
		"iterate":        counted.Iterate(5, func(cur *DataSet) *DataSet { return cur.Map(step, others).OrderBy("N") }).Union(counted),
		"long loop": rows.Iterate(12, func(cur *DataSet) *DataSet {
			return cur.Map(step, others).Distinct("ID").SemiJoin(counted).On("ID")
		}),
		"criterion": rows.Iterate(9, func(cur *DataSet) (*DataSet, *DataSet) {
			next := cur.Map(func(r stageRow) stageRow { r.N--; return r })
			return next, next.Filter(func(n int) bool { return n > 0 }, "N")
		}),
		"delta": rows.IterateDelta(counted.First(30), 9, []string{"Key"}, func(solution, workset *DataSet) (*DataSet, *DataSet) {
			delta := workset.SemiJoin(solution).On("Word").Map(func(r stageRow) stageRow {
				r.Key, r.N = new(int32(r.ID*r.N)), r.N-1
				return r
			})
			return delta, delta.Filter(func(n int) bool { return n > 0 }, "N")
		}),
	}
	return cases
}

func TestStagesGiveTheLocalRowsInTheLocalOrder(t *testing.T) {
	for _, c := range []struct {
		size, parallelism int
		broadcastLimit    int64
	}{{300, 1, 0}, {300, 2, 1 << 30}, {300, 3, 0}, {300, 7, 0}, {2, 5, 0}} {
		if testing.Short() && c.parallelism != 3 {
			continue
		}
		env := NewLocalEnvironment(Configuration{"parallelism.default": fmt.Sprint(c.parallelism), "sluice.batch-size": "16"})
		for name, d := range stageCases(env, c.size) {
			t.Run(fmt.Sprint(name, c), func(t *testing.T) {
				compareStages(t, d, physical.Target{Parallelism: c.parallelism, BroadcastLimit: c.broadcastLimit})
			})
		}
	}
}

// With this many rows the keys are only sampled, and each target gets several blocks.
func TestStagesOfManyRows(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	cases := stageCases(NewLocalEnvironment(Configuration{"parallelism.default": "3"}), 60_000)
	for _, name := range []string{"sort", "distinct", "reduce group", "full join"} {
		t.Run(name, func(t *testing.T) { compareStages(t, cases[name], physical.Target{Parallelism: 3}) })
	}
}

func compareStages(t *testing.T, d *DataSet, target physical.Target) {
	var want []string
	if err := d.Scan(func(row []any) error { want = append(want, fmt.Sprint(row)); return nil }); err != nil {
		t.Fatal(err)
	}
	local := d.env.LastJobExecutionResult()
	p, release := rules.Copy([]*plan.Node{plan.NewWrite(plan.Write{Sink: stage.ToClient{Most: plan.NoLimit}}, d.node)})
	defer release()
	rules.Apply(p, false)
	target.Cluster = true
	if err := physical.Finish(p, target); err != nil {
		t.Fatal(err)
	}
	c := &pretendCluster{t: t, file: filepath.Join(t.TempDir(), "blocks"), root: p.Roots[0], settings: d.env.jobSettings(), dataSets: map[string][][]byte{}}
	got, supersteps := c.run()
	if !slices.Equal(want, got) {
		t.Errorf("rows (-local +staged):\n%s", cmp.Diff(want, got))
	}
	if staged := c.accumulators.Values(); !maps.Equal(staged, local.Accumulators()) || supersteps != local.Supersteps() {
		t.Errorf("got %v in %d supersteps, want %v in %d", staged, supersteps, local.Accumulators(), local.Supersteps())
	}
}

// A pretendCluster moves blocks as the bridge has Flink do, but delivers them backwards.
type pretendCluster struct {
	t            *testing.T
	file         string
	root         *plan.Node
	goal         stage.Goal
	settings     job.Settings
	dataSets     map[string][][]byte
	toClient     bytes.Buffer
	accumulators task.Accumulators
}

func (c *pretendCluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *pretendCluster) run() (rows []string, supersteps int) {
	c.goal.Kept = map[stage.Slot]stage.Kept{}
	for _, n := range plan.Walk(c.root) {
		loop, loops := n.Op.(plan.Iterate)
		for superstep, over := 0, !loops; superstep <= loop.Max && !over; {
			graph, sent := c.runJob(n.ID, superstep)
			superstep, supersteps = superstep+max(graph.Steps, 1), supersteps+graph.Steps
			over = graph.Criterion != nil && sent[graph.Criterion.Channel] == 0
			c.goal.Kept[stage.Slot{Node: n.ID}] = c.goal.Kept[stage.Result(n)]
		}
	}
	graph, _ := c.runJob(0, 0)
	inbox, closeInbox := c.inbox(c.toClient.Bytes(), 0)
	defer closeInbox()
	stream, err := graph.Collected[c.root.ID].Stream(inbox, c.settings.Codecs, column.BatchRows)
	c.must(err)
	c.must(stream.Each(func(b *column.Batch) error {
		for i := range b.Len {
			rows = append(rows, fmt.Sprint(b.Row(i)))
		}
		return nil
	}))
	return rows, supersteps
}

func (c *pretendCluster) inbox(blocks []byte, subtask int) (*block.Inbox, func()) {
	c.must(os.WriteFile(c.file, blocks, 0o600))
	file, err := os.Open(c.file)
	c.must(err)
	inbox, err := block.NewInbox(file, subtask)
	c.must(err)
	return inbox, func() { _ = file.Close() }
}

func (c *pretendCluster) runJob(loop int64, superstep int) (*stage.Graph, map[uint64]int64) {
	c.goal.Loop, c.goal.Superstep, c.goal.Seed = loop, superstep, c.goal.Seed+1<<32
	graph := stage.Cut([]*plan.Node{c.root}, c.goal)
	outputs, sent := map[[2]int][][]byte{}, map[uint64]int64{}
	for number, bridged := range graph.Bridged() {
		for subtask := range bridged.Parallelism {
			var arrived []byte
			for _, input := range bridged.Inputs {
				blocks := outputs[[2]int{input.Stage, input.Output}]
				if input.DataSet != "" {
					blocks = c.dataSets[input.DataSet]
				}
				for _, b := range slices.Backward(blocks) {
					if input.Broadcast || int(binary.BigEndian.Uint32(b[4:])) == subtask {
						arrived = append(arrived, b...)
					}
				}
			}
			for out := c.runSubtask(graph, number, subtask, arrived, sent); len(out) > 4; {
				to, size := [2]int{number, int(binary.BigEndian.Uint32(out))}, 8+binary.BigEndian.Uint32(out[4:])
				outputs[to], out = append(outputs[to], out[4:size]), out[size:]
			}
		}
		for _, keep := range bridged.Keeps {
			c.dataSets[keep.DataSet] = outputs[[2]int{number, keep.Output}]
		}
	}
	maps.Copy(c.goal.Kept, graph.Keeps)
	return graph, sent
}

func (c *pretendCluster) runSubtask(graph *stage.Graph, number, subtask int, arrived []byte, sent map[uint64]int64) []byte {
	var out bytes.Buffer
	s, ctx := graph.Stages[number], context.Background()
	j := &job.Job{Sinks: func() ([]*plan.Node, error) { return s.Roots, nil }, Settings: c.settings, Host: compiledHost{}}
	j.OneWorker = true
	inbox, closeInbox := c.inbox(arrived, subtask)
	defer closeInbox()
	port := &stage.Port{
		Subtask: subtask, In: inbox, Out: block.NewOutbox(&out), ToClient: &c.toClient,
		Space: spill.NewSpace(ctx, j.Budget, j.Codecs), Codecs: j.Codecs, Sent: map[uint64]int64{},
	}
	defer port.Space.Close()
	var err error
	j.Subtask, err = s.Connect(port)
	c.must(err)
	c.must(exec.Local{}.Execute(ctx, j))
	c.must(port.Out.Finish())
	c.must(c.accumulators.Merge(&task.Accumulators{ByName: j.Subtask.Accumulators}))
	for channel, rows := range port.Sent {
		sent[channel] += rows
	}
	return out.Bytes()
}
