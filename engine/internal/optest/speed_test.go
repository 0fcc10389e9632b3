//go:build unix

package optest_test

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/sluice/sluice/engine/internal/aggregate"
	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/group"
	"github.com/sluice/sluice/engine/internal/join"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/sorter"
	"github.com/sluice/sluice/engine/internal/spill"
	"github.com/sluice/sluice/engine/internal/window"
)

const (
	id        = iota
	customer  // 500,000 numbers from 0
	scattered // as many, far apart
	unique    // all different, far apart
	word      // 100,000 short texts, some much commoner than others
	name      // 500,000 long texts
	city      // 100 long texts, with dictionary codes
	hour
	fare
)

const rows, customers = 4 << 20, 500_000

var schema = column.Schema{
	{Type: column.Int64Type}, {Type: column.Int64Type}, {Type: column.Int64Type}, {Type: column.Int64Type},
	{Type: column.StringType}, {Type: column.StringType}, {Type: column.StringType}, {Type: column.Int64Type}, {Type: column.Float64Type},
}

// input returns n rows, whose customers are given by a function of their number.
func input(n int64, customerOf func(int64) int64) (batches []*column.Batch) {
	r := rand.New(rand.NewPCG(1, 1))
	zipf, cities := rand.NewZipf(r, 1.1, 2, 100_000), column.New(column.StringType, 0)
	for k := range 100 {
		cities.AppendString(fmt.Sprint("the city number ", k))
	}
	for row := int64(0); row < n; {
		b := column.NewBatch(schema, column.BatchRows)
		var codes []int32
		for ; b.Len < column.BatchRows && row < n; b.Len, row = b.Len+1, row+1 {
			who := customerOf(row)
			b.Cols[id].AppendInt(row)
			b.Cols[customer].AppendInt(who)
			b.Cols[scattered].AppendInt(who * 1_000_003)
			b.Cols[unique].AppendInt(r.Int64())
			b.Cols[word].AppendString(fmt.Sprint("w", zipf.Uint64()))
			b.Cols[name].AppendString(fmt.Sprint("customer-", 1e6+who))
			b.Cols[hour].AppendInt(r.Int64N(24))
			b.Cols[fare].AppendFloat(float64(int(r.ExpFloat64()*1200)) / 100)
			codes = append(codes, r.Int32N(100))
		}
		b.Cols[city] = cities.Take(codes)
		b.Cols[city].Codes, b.Cols[city].Dictionary = codes, cities
		batches = append(batches, b)
	}
	return batches
}

type operator interface {
	Writer() column.Writer
	Finish(parallelism int) (column.Stream, error)
}

// A job runs an operator on one goroutine.
type job func(space *spill.Space) error

func discard(*column.Batch) error { return nil }

func drain(stream column.Stream, err error) error {
	if err != nil {
		return err
	}
	return stream.Each(discard)
}

// over runs an operator on some columns.
func over(batches []*column.Batch, cols []int, start func(*spill.Space, column.Schema) (operator, error)) job {
	return func(space *spill.Space) error {
		op, err := start(space, schema.Pick(cols))
		if err == nil {
			err = space.Feed(1, column.StreamOf(batches...).Map(func(b *column.Batch) *column.Batch { return b.Pick(cols) }), op.Writer)
		}
		if err != nil {
			return err
		}
		return drain(op.Finish(1))
	}
}

func joining(probe, build []*column.Batch, kind join.Kind, keys ...int) job {
	return func(space *spill.Space) error {
		side := join.Side{Schema: schema, Keys: keys, Out: []int{fare}}
		j, err := join.New(space, join.Spec{Kind: kind, Left: side, Right: side})
		if err == nil {
			err = space.Feed(1, column.StreamOf(build...), j.Writer)
		}
		if err == nil {
			err = j.Built(1)
		}
		if err != nil {
			return err
		}
		prober := j.Prober()
		for i, b := range probe {
			if err := prober.Probe(b, int64(i)<<32, discard); err != nil {
				return err
			}
		}
		return drain(j.Finish(1))
	}
}

func processorTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkOperators times each operator alone on one core, for profiling.
func BenchmarkOperators(b *testing.B) {
	r := rand.New(rand.NewPCG(2, 2))
	trips, people := input(rows, func(int64) int64 { return r.Int64N(customers) }), input(customers, func(row int64) int64 { return row })
	of := func(fn string, col int, keys ...int) job {
		return over(trips, append([]int{col}, keys...), func(space *spill.Space, schema column.Schema) (operator, error) {
			return aggregate.New(space, schema, column.Range(1, len(schema)), []aggregate.Spec{{Func: fn, Args: []int{0}}})
		})
	}
	ordered := func(limit int64, cols ...int) job {
		return over(trips, cols, func(space *spill.Space, schema column.Schema) (operator, error) {
			return sorter.New(space, schema, []key.Order{{Desc: true}, {Col: 1}}, limit), nil
		})
	}
	best := func(by int) job {
		return over(trips, []int{by, fare, id}, func(space *spill.Space, schema column.Schema) (operator, error) {
			return group.NewFirst(space, schema, []int{0}, []key.Order{{Col: 1, Desc: true}}, 2), nil
		})
	}
	moving := func(fn string, by int) job {
		frame := window.Frame{Start: window.Bound{Kind: window.Preceding, Offset: 100}, End: window.Bound{Kind: window.CurrentRow}}
		specs := []window.Spec{{Spec: aggregate.Spec{Func: fn, Args: []int{2}}, Frame: frame}}
		return over(trips, []int{by, id, fare}, func(space *spill.Space, schema column.Schema) (operator, error) {
			return window.New(space, schema, []int{0}, []key.Order{{Col: 1}}, specs, false)
		})
	}
	distinct := over(trips, []int{customer, hour}, func(space *spill.Space, schema column.Schema) (operator, error) {
		return group.NewUnorderedDistinct(space, schema, []int{0, 1}), nil
	})
	for _, c := range []struct {
		name string
		job
	}{
		{"sum", of("sum", fare)}, {"sum-by-hour", of("sum", fare, hour)}, {"sum-by-city-hour", of("sum", fare, city, hour)},
		{"sum-by-word", of("sum", fare, word)}, {"sum-by-name", of("sum", fare, name)}, {"sum-by-customer", of("sum", fare, customer)},
		{"sum-by-scattered", of("sum", fare, scattered)}, {"sum-by-unique", of("sum", fare, unique)}, {"sum-by-customer-hour", of("sum", fare, customer, hour)},
		{"stddev-by-hour", of("stddev", fare, hour)}, {"stddev-by-customer", of("stddev", fare, customer)}, {"median-by-hour", of("median", fare, hour)},
		{"count-distinct", of("approx_count_distinct", scattered)}, {"count-distinct-by-hour", of("approx_count_distinct", customer, hour)},
		{"max-name-by-hour", of("max", name, hour)}, {"mode-by-hour", of("mode", word, hour)}, {"distinct", distinct},
		{"sort-floats", ordered(-1, fare, id)}, {"sort-words", ordered(-1, word, id)}, {"top", ordered(10, fare, id)},
		{"best-by-city", best(city)}, {"best-by-customer", best(customer)},
		{"moving-avg", moving("avg", hour)}, {"moving-max", moving("max", hour)}, {"lag", moving("lag", customer)},
		{"join-customer", joining(trips, people, join.Inner, customer)}, {"join-scattered", joining(trips, people, join.Inner, scattered)},
		{"join-name", joining(trips, people, join.Inner, name)}, {"join-id", joining(trips, trips, join.Inner, id)},
		{"join-unique", joining(trips, trips, join.Inner, unique)}, {"join-repeats", joining(people, trips, join.Inner, customer)},
		{"semi", joining(people, trips, join.Semi, scattered)},
	} {
		for _, limit := range []int64{8 << 30, 128 << 20} {
			b.Run(c.name+"/"+spill.FormatSize(limit), func(b *testing.B) {
				start := processorTime(b)
				for b.Loop() {
					space := spill.NewSpace(b.Context(), spill.NewBudget(limit), nil)
					err := c.job(space)
					space.Close()
					if err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(processorTime(b)-start)/float64(b.N)/rows, "cpu-ns/row")
			})
		}
	}
}
