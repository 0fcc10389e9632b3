package engine_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/agg"
)

// This file compares random plans with a naive model. Every step turns records into
// records of the same type, so that any step can follow any other.

type record struct {
	K    *int64
	S    string
	F    *float64
	N    int
	Nest struct{ T *string }
	L    []int
}

func show[T any](p *T) string {
	if p == nil {
		return "nil"
	}
	return fmt.Sprint(*p)
}

func (r record) String() string {
	return fmt.Sprintf("{%s %q %s %d %s %v}", show(r.K), r.S, show(r.F), r.N, show(r.Nest.T), r.L)
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func randomRecords(random *rand.Rand) []record {
	records := make([]record, pick(random, 0, 1, 5, 40, 300, 700))
	keys := pick[int64](random, 2, 20, 1000)
	for i := range records {
		r := record{S: pick(random, "", "a", "b", "é", "a long text that is not short"), N: random.IntN(9)}
		r.K = pick(random, nil, new(int64(1)), new(random.Int64N(keys)), new(random.Int64N(keys)))
		r.F = pick(random, nil, new(math.NaN()), new(-1.5), new(float64(random.IntN(8))/4), new(float64(random.IntN(8))))
		r.Nest.T = pick(random, nil, new("x"), new("y"))
		r.L = pick(random, nil, []int{i}, []int{1, 2})
		records[i] = r
	}
	return records
}

// compareBy orders records by one key such as "F desc", with missing values last and NaN greatest.
func compareBy(key string, a, b record) int {
	name, desc := strings.CutSuffix(key, " desc")
	order := func(c int) int { return map[bool]int{false: c, true: -c}[desc] }
	switch name {
	case "K":
		return compareMissing(a.K, b.K, func(x, y int64) int { return order(cmp.Compare(x, y)) })
	case "F":
		return compareMissing(a.F, b.F, func(x, y float64) int { return order(cmp.Compare(-y, -x)) })
	case "Nest.T":
		return compareMissing(a.Nest.T, b.Nest.T, func(x, y string) int { return order(cmp.Compare(x, y)) })
	case "S":
		return order(cmp.Compare(a.S, b.S))
	}
	return order(cmp.Compare(a.N, b.N))
}

func compareMissing[T any](a, b *T, compare func(T, T) int) int {
	switch {
	case a != nil && b != nil:
		return compare(*a, *b)
	case a != nil:
		return -1
	case b != nil:
		return 1
	}
	return 0
}

func compareAll(keys []string, a, b record) int {
	for _, key := range keys {
		if c := compareBy(key, a, b); c != 0 {
			return c
		}
	}
	return 0
}

func sortedBy(keys []string, records []record) []record {
	return slices.SortedStableFunc(slices.Values(records), func(a, b record) int { return compareAll(keys, a, b) })
}

// groupsOf gives the groups by key, each in input order.
func groupsOf(keys []string, records []record) (groups [][]record) {
	for _, r := range sortedBy(keys, records) {
		if last := len(groups) - 1; last >= 0 && compareAll(keys, groups[last][0], r) == 0 {
			groups[last] = append(groups[last], r)
		} else {
			groups = append(groups, []record{r})
		}
	}
	return groups
}

func flatMap[T any](from []T, f func(T) []record) (to []record) {
	for _, x := range from {
		to = append(to, f(x)...)
	}
	return to
}

func when(keep bool, r record) []record {
	if keep {
		return []record{r}
	}
	return nil
}

// A pair is a plan and the records that it must give.
type pair struct {
	build func(*engine.Environment) *engine.DataSet
	want  []record
	steps []string
}

func (p pair) then(name string, step func(*engine.DataSet) *engine.DataSet, want []record) pair {
	built := map[*engine.Environment]*engine.DataSet{} // so that a branch used twice is shared
	return pair{want: want, steps: append(slices.Clip(p.steps), name), build: func(env *engine.Environment) *engine.DataSet {
		if built[env] == nil {
			built[env] = step(p.build(env)).As(record{})
		}
		return built[env]
	}}
}

// unordered is then for a step that promises no order. It sorts the result, so that order counts again.
func (p pair) unordered(name string, step func(*engine.DataSet) *engine.DataSet, want []record) pair {
	slices.SortFunc(want, func(a, b record) int { return cmp.Compare(a.String(), b.String()) })
	return p.then(name, func(d *engine.DataSet) *engine.DataSet {
		return step(d).WithColumn("Text", record.String).OrderBy("Text")
	}, want)
}

func randomPlan(random *rand.Rand, depth int) pair {
	if depth == 0 {
		records := randomRecords(random)
		return pair{func(env *engine.Environment) *engine.DataSet { return env.FromCollection(records) }, records, []string{fmt.Sprint(len(records), " records")}}
	}
	in := randomPlan(random, depth-1)
	if len(in.want) > 1500 {
		return in.then("First 500", func(d *engine.DataSet) *engine.DataSet { return d.First(500) }, in.want[:500])
	}
	return pick(random, rowStep, rowStep, groupStep, groupStep, twoSetStep)(random, in)
}

func randomKeys(random *rand.Rand, directions ...string) []string {
	keys := []string{"K", "S", "F", "N", "Nest.T"}
	random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	for i := range keys {
		keys[i] += pick(random, append(directions, "")...)
	}
	return keys[:1+random.IntN(2)]
}

func rowStep(random *rand.Rand, in pair) pair {
	type set = *engine.DataSet
	n := pick(random, 0, 1, 3, 50)
	each := func(f func(record) []record) []record { return flatMap(in.want, f) }
	switch random.IntN(11) {
	case 0:
		return in.then("Filter", func(d set) set { return d.Filter(func(r struct{ N int }) bool { return r.N%3 != 0 }) },
			each(func(r record) []record { return when(r.N%3 != 0, r) }))
	case 1:
		return in.then("Filter F", func(d set) set { return d.Filter(func(f float64) bool { return !(f > 3) }, "F") },
			each(func(r record) []record { return when(r.F != nil && !(*r.F > 3), r) }))
	case 2:
		repeat := func(r record) []record { return slices.Repeat([]record{r}, r.N%3) }
		return in.then("FlatMap", func(d set) set { return d.FlatMap(repeat) }, each(repeat))
	case 3:
		return in.then("WithColumn", func(d set) set {
			return d.WithColumn("K", func(k int64, n int) int64 { return k % int64(n%9+1) }, "K", "N")
		},
			each(func(r record) []record {
				if r.K != nil {
					r.K = new(*r.K % int64(r.N%9+1))
				}
				return []record{r}
			}))
	case 4:
		keys := randomKeys(random, " desc")
		return in.then(fmt.Sprint("OrderBy ", keys), func(d set) set { return d.OrderBy(keys...) }, sortedBy(keys, in.want))
	case 5:
		return in.then(fmt.Sprint("First ", n), func(d set) set { return d.First(n) }, in.want[:min(n, len(in.want))])
	case 6:
		return in.then("DropNull FillNull", func(d set) set { return d.DropNull("Nest.T").FillNull("F", 9) },
			each(func(r record) []record {
				r.F = cmp.Or(r.F, new(9.0))
				return when(r.Nest.T != nil, r)
			}))
	case 7:
		index := -1
		return in.then("ZipWithIndex", func(d set) set { return d.ZipWithIndex().Drop("N").Rename("Index", "N") },
			each(func(r record) []record {
				index++
				r.N = index
				return []record{r}
			}))
	case 8:
		return in.then("Unnest", func(d set) set {
			return d.Drop("N").WithColumn("N", func(l []int) []int { return l }, "L").Unnest("N")
		}, each(func(r record) []record {
			return flatMap(r.L, func(n int) []record { r.N = n; return []record{r} })
		}))
	case 9:
		return in.then("Iterate", func(d set) set {
			return d.Iterate(3, func(d set) set { return d.WithColumn("N", func(n int) int { return n + 1 }, "N") })
		}, each(func(r record) []record { r.N += 3; return []record{r} }))
	}
	return in.then("Cache Rebalance", func(d set) set { return d.Cache().Rebalance() }, in.want)
}

func groupStep(random *rand.Rand, in pair) pair {
	type set = *engine.DataSet
	keys, order, n := randomKeys(random), randomKeys(random, " desc"), pick(random, 1, 2, 40)
	name := func(op string) string { return fmt.Sprint(op, " ", keys, order, n) }
	each := func(f func([]record) []record) []record { return flatMap(groupsOf(keys, in.want), f) }
	switch random.IntN(7) {
	case 0:
		return in.unordered(name("Distinct"), func(d set) set { return d.Distinct(keys...) }, each(func(g []record) []record { return g[:1] }))
	case 1:
		return in.unordered(name("GroupFirst"), func(d set) set { return d.GroupBy(keys).SortGroup(order...).First(n) },
			each(func(g []record) []record { return sortedBy(order, g)[:min(n, len(g))] }))
	case 2:
		return in.unordered(name("MaxBy"), func(d set) set { return d.GroupBy(keys).MaxBy("F") },
			each(func(g []record) []record { return sortedBy([]string{"F desc"}, g)[:1] }))
	case 3:
		join := func(a, b record) record { a.L = slices.Concat(a.L, b.L); return a } // associative, not commutative
		return in.unordered(name("Reduce"), func(d set) set { return d.GroupBy(keys).Reduce(join) }, each(func(g []record) []record {
			for _, r := range g[1:] {
				g[0] = join(g[0], r)
			}
			return g[:1]
		}))
	case 4:
		last := func(g []record) record { g[len(g)-1].N = len(g); return g[len(g)-1] }
		return in.unordered(name("ReduceGroup"), func(d set) set { return d.GroupBy(keys).SortGroup(order...).ReduceGroup(last) },
			each(func(g []record) []record { return []record{last(sortedBy(order, g))} }))
	case 5:
		type sums struct {
			Count, Sum int
			Total      *float64
			Last       *int64
			First      string
			List       []int
		}
		toRecord := func(s sums) record {
			return record{K: s.Last, S: s.First, F: s.Total, N: s.Count + s.Sum, L: s.List[:min(3, s.Count)]}
		}
		return in.unordered(name("Agg"), func(d set) set {
			return d.GroupBy(keys).Agg(agg.Count(), agg.Sum("N").As("Sum"), agg.Sum("F").As("Total"),
				agg.Last("K").As("Last"), agg.First("S").As("First"), agg.List("N").As("List")).Map(toRecord)
		}, each(func(g []record) []record {
			s := sums{Count: len(g), First: g[0].S}
			for _, r := range g {
				s.Sum, s.Last, s.List = s.Sum+r.N, cmp.Or(r.K, s.Last), append(s.List, r.N)
				if r.F != nil {
					s.Total = new(*cmp.Or(s.Total, new(0.0)) + *r.F) // quarters add exactly, in any order
				}
			}
			return []record{toRecord(s)}
		}))
	}
	return in.then(name("Window"), func(d set) set {
		return d.GroupBy(keys).SortGroup(order...).Window(agg.Rank()).Drop("N").Rename("Rank", "N")
	}, flatMap(in.want, func(r record) []record {
		rank := 1
		for _, other := range in.want {
			if compareAll(keys, other, r) == 0 && compareAll(order, other, r) < 0 {
				rank++
			}
		}
		r.N = rank
		return []record{r}
	}))
}

func twoSetStep(random *rand.Rand, left pair) pair {
	type set = *engine.DataSet
	right := pick(random, left, randomPlan(random, random.IntN(2)))
	other := func(d set) set { return right.build(d.Environment()) }
	kind, key := random.IntN(9), pick(random, "K", "F", "Nest.T")
	if kind < 4 && len(left.want)*len(right.want) > 20_000 {
		right = right.then("First 20", func(d set) set { return d.First(20) }, right.want[:min(20, len(right.want))])
	}
	name := fmt.Sprint("two sets ", kind, " on ", key, right.steps)
	matches := func(r record, among []record) []record {
		present := compareBy(key, r, record{}) != 0
		return flatMap(among, func(s record) []record { return when(present && compareBy(key, r, s) == 0, s) })
	}
	merge := func(l, r *record) record {
		out := *cmp.Or(l, r)
		out.S = cmp.Or(r, &record{S: "no right"}).S + map[bool]string{true: " no left"}[l == nil]
		return out
	}
	switch kind {
	case 0, 1, 2, 3:
		var want []record
		for _, l := range left.want {
			found := matches(l, right.want)
			want = append(want, flatMap(found, func(r record) []record { return []record{merge(&l, &r)} })...)
			want = append(want, when(found == nil && kind%2 == 1, merge(&l, nil))...)
		}
		for _, r := range right.want {
			want = append(want, when(kind >= 2 && matches(r, left.want) == nil, merge(nil, &r))...)
		}
		join := []func(set, set, ...engine.JoinHint) *engine.Join{set.Join, set.LeftOuterJoin, set.RightOuterJoin, set.FullOuterJoin}[kind]
		hint := pick(random, engine.OptimizerChooses, engine.RepartitionHashFirst, engine.RepartitionHashSecond)
		return left.unordered(name, func(d set) set { return join(d, other(d), hint).Where(key).EqualTo(key).With(merge) }, want)
	case 4, 5:
		join := []func(set, set, ...engine.JoinHint) *engine.Join{set.SemiJoin, set.AntiJoin}[kind-4]
		return left.unordered(name, func(d set) set { return join(d, other(d)).On(key) },
			flatMap(left.want, func(l record) []record { return when((matches(l, right.want) != nil) == (kind == 4), l) }))
	case 6:
		sizes := func(l, r []record) record { return record{N: len(l), L: []int{len(r)}, S: slices.Concat(l, r)[0].S} }
		want := flatMap(groupsOf([]string{key}, left.want), func(g []record) []record { return []record{sizes(g, matches(g[0], right.want))} })
		for _, g := range groupsOf([]string{key}, right.want) {
			want = append(want, when(matches(g[0], left.want) == nil, sizes(nil, g))...)
		}
		return left.unordered(name, func(d set) set { return d.CoGroup(other(d)).On(key).With(sizes) }, want)
	case 7:
		return left.unordered(name, func(d set) set { return d.Cross(other(d).First(3), merge) }, flatMap(left.want, func(l record) []record {
			return flatMap(right.want[:min(3, len(right.want))], func(r record) []record { return []record{merge(&l, &r)} })
		}))
	}
	return left.then(name, func(d set) set { return d.Union(other(d)) }, slices.Concat(left.want, right.want))
}

func TestRandomPlansMatchTheModel(t *testing.T) {
	for seed := range uint64(*plans) {
		random := rand.New(rand.NewPCG(seed, 1))
		p := randomPlan(random, 1+random.IntN(5))
		for range 3 {
			config := engine.Configuration{
				"parallelism.default": pick(random, "1", "2", "7"),
				"sluice.batch-size":   pick(random, "1", "7", "64", "4096"),
				"sluice.memory-limit": pick(random, "4KB", "64KB", "1GB"),
			}
			d := p.build(engine.NewLocalEnvironment(config))
			var got []record
			if err := d.CollectInto(&got); err != nil {
				t.Fatalf("seed %d, %v, %q: %v", seed, config, p.steps, err)
			}
			if !slices.EqualFunc(got, p.want, func(a, b record) bool { return a.String() == b.String() }) {
				t.Fatalf("seed %d, %v, %q:\n got %d: %.600v\nwant %d: %.600v", seed, config, p.steps, len(got), fmt.Sprint(got), len(p.want), fmt.Sprint(p.want))
			}
			// Reading one column, or none, takes other paths through the optimiser.
			var texts []string
			err := d.Select("S").First(4).CollectInto(&texts)
			if err != nil || !slices.EqualFunc(texts, p.want[:min(4, len(p.want))], func(s string, r record) bool { return s == r.S }) {
				t.Fatalf("seed %d, %v, %q: the first texts are %q, %v", seed, config, p.steps, texts, err)
			}
			if n, err := d.Count(); err != nil || n != int64(len(p.want)) {
				t.Fatalf("seed %d, %v, %q: Count is %d, %v, want %d", seed, config, p.steps, n, err, len(p.want))
			}
		}
	}
}
