package key_test

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/key"
	"github.com/sluice/sluice/engine/internal/optest"
)

func TestOrderHashAndEncodingAgree(t *testing.T) {
	for seed := range uint64(12) {
		rows := optest.Rows(rand.New(rand.NewPCG(seed, 0)), 60)
		b := optest.Batch(t, optest.Schema, rows)
		for c, v := range b.Cols {
			hashes, order := key.Hash(b.Cols[c:c+1], b.Len, nil), []key.Order{{Col: c, Desc: seed%2 == 0}}
			for i := range rows {
				for j := range rows {
					want := cmp.Compare(optest.By(order)(rows[i], rows[j]), 0)
					encoded := bytes.Compare(key.AppendOrdered(nil, v, i, order[0].Desc), key.AppendOrdered(nil, v, j, order[0].Desc))
					if got := key.CompareRows(b, i, b, j, order); got != want || encoded != want || (hashes[i] == hashes[j]) != (want == 0) {
						t.Fatalf("%v and %v: compared %d, encoded %d, hashes %x %x; want %d", rows[i][c], rows[j][c], got, encoded, hashes[i], hashes[j], want)
					}
				}
			}
		}
	}
}

func TestObjectsInOrder(t *testing.T) {
	for _, values := range [][]any{
		{int64(math.MinInt64), int64(-1<<53 - 1), -float64(1 << 53), -0.5, uint8(0), int64(1<<53 + 1), float64(1<<53 + 2), int64(math.MaxInt64), float64(1 << 63), uint64(math.MaxUint64)},
		{big.NewInt(-20), big.NewInt(9), big.NewInt(10)},
		{map[string]int{"a": 1}, map[string]int{"a": 1, "b": 1}, map[string]int{"a": 2}},
	} {
		v := &column.Vector{Type: column.AnyType, Len: len(values), Objects: values}
		for i := 1; i < v.Len; i++ {
			if key.Compare(v, i-1, v, i) >= 0 || key.Compare(v, i, v, i) != 0 {
				t.Errorf("%v should come before %v", values[i-1], values[i])
			}
		}
	}
}

func TestTableNumbersKeysInOrderOfSight(t *testing.T) {
	schema := column.Schema{{Name: "k", Type: column.Int64Type}}
	for seed := range uint64(20) {
		r, table, model := rand.New(rand.NewPCG(seed, 0)), key.NewTable(schema), map[any]int32{}
		// The range widens both ways, until an array no longer pays.
		for spread := int64(1); spread < 1<<40; spread *= 2 + r.Int64N(9) {
			b := column.NewBatch(schema, 0)
			for b.Len = 0; b.Len < 10_000>>(seed%8); b.Len++ {
				if b.Cols[0].AppendInt(r.Int64N(2*spread) - spread); seed%3 == 0 && spread > 100 && r.IntN(50) == 0 {
					b.Cols[0].AppendNull()
					b.Len++
				}
			}
			found := table.Find(b, nil)
			for i, k := range b.Cols[0].Values() {
				if id, ok := model[k]; ok != (found[i] >= 0) || ok && id != found[i] {
					t.Fatalf("found %v as %d", k, found[i])
				}
			}
			for i, id := range table.Insert(b, nil) {
				k := b.Cols[0].Value(i)
				if _, ok := model[k]; !ok {
					model[k] = int32(len(model))
				}
				if id != model[k] || table.Keys().Cols[0].Value(int(id)) != k {
					t.Fatalf("%v has id %d, want %d", k, id, model[k])
				}
			}
		}
	}
}

// widening returns a batch of so many values for each type, which lie further apart as bits grows.
func widening(r *rand.Rand, schema column.Schema, bits int, texts *column.Vector) *column.Batch {
	b := column.NewBatch(schema, 0)
	b.Len = 1 + r.IntN(400)
	for c, v := range b.Cols {
		codes := make([]int32, b.Len)
		for i := range codes {
			x := (r.Int64N(5) - 2) << (bits * r.IntN(2))
			codes[i] = r.Int32N(int32(min(3+bits, texts.Len)))
			switch {
			case bits%3 == 2 && r.IntN(9) == 0:
				v.AppendNull()
			case v.Type.Kind == column.String:
				v.AppendFrom(texts, int(codes[i]))
			case v.Type.Kind == column.Decimal:
				v.AppendCoefficient(decimal.Int128{High: x>>63 + int64(r.IntN(1+bits/40)), Low: uint64(x)})
			case v.Type.IsDate():
				v.AppendInt(x % 1e6 * 24 * 60 * 60)
			case v.Type.Kind == column.Time:
				v.AppendInstant(x, int32(r.IntN(1+bits/20)), nil)
			default:
				v.AppendInt(x)
			}
		}
		if v.Type.Kind == column.String && r.IntN(4) > 0 {
			b.Cols[c].Codes, b.Cols[c].Dictionary = codes, texts
		}
	}
	return b
}

func TestStretchesOfANarrowRange(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 1))
		table, model := key.NewTable(column.Schema{{Type: column.Int64Type}}), map[int64]int32{}
		for range 30 {
			v := column.Positions(r.Int64N(400_000)-200_000, 1+r.IntN(3000))
			b := &column.Batch{Len: v.Len, Cols: []*column.Vector{v}}
			found := table.Find(b, nil)
			for i, id := range table.Insert(b, nil) {
				want, seen := model[v.Ints[i]]
				if !seen {
					want, model[v.Ints[i]] = int32(len(model)), int32(len(model))
				}
				if id != want || seen && found[i] != want || !seen && found[i] != -1 {
					t.Fatalf("seed %d: %d has id %d and is found as %d, want %d", seed, v.Ints[i], id, found[i], want)
				}
			}
		}
	}
}

// Keys start out narrow enough for every shortcut, and outgrow one after another.
func TestShortcutsChangeNoAnswer(t *testing.T) {
	types := []*column.Type{column.Int64Type, column.Uint64Type, column.StringType, column.DateType, column.TimeType, column.DecimalOf(38, 0)}
	texts, _ := column.FromValues(column.StringType, "", "a", "\x00", "a\x00", "\x00a", "abc", "abcd", "1234567", "12345678", "longer than a fingerprint")
	inTurn := func(n int, task func(int) error) error {
		for i := range n {
			if err := task(i); err != nil {
				return err
			}
		}
		return nil
	}
	for seed := range uint64(80) {
		r := rand.New(rand.NewPCG(seed, 0))
		schema := make(column.Schema, 1+r.IntN(5))
		for c := range schema {
			schema[c].Type = types[r.IntN(len(types))]
		}
		table, model := key.NewTable(schema), map[string]int32{}
		for bits := 0; bits < 63; bits += 1 + r.IntN(8) {
			b := widening(r, schema, bits, texts)
			index, repeats, err := key.NewIndex(table.Keys(), inTurn)
			if err != nil || repeats != nil {
				t.Fatalf("seed %d: the table has a key twice, or %v", seed, err)
			}
			known, found := int32(table.Len()), index.Searcher().Find(b, nil)
			order := key.Order{Desc: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
			words := order.Words(b.Cols[0], nil)
			for i, id := range table.Insert(b, nil) {
				var encoded []byte
				for _, v := range b.Cols {
					encoded = key.AppendOrdered(encoded, v, i, false)
				}
				if _, seen := model[string(encoded)]; !seen {
					model[string(encoded)] = int32(len(model))
				}
				if id != model[string(encoded)] || id < known && found[i] != id || id >= known && found[i] != -1 {
					t.Fatalf("seed %d: %v has id %d and is found as %d, want %d", seed, b.Row(i), id, found[i], model[string(encoded)])
				}
				if words[i] < words[i/2] && order.Compare(b.Cols[0], i, b.Cols[0], i/2) >= 0 {
					t.Fatalf("seed %d: the words of %v and %v are in the wrong order", seed, b.Row(i), b.Row(i/2))
				}
			}
		}
	}
}

// Workers of one job may be different processes, so the hash must never depend on a seed.
func TestHashIsFixed(t *testing.T) {
	v, _ := column.FromValues(column.StringType, "a", "longer than a fingerprint", nil)
	if got, want := key.Hash([]*column.Vector{v, column.Positions(0, 3)}, 3, nil), []uint64{0xbd6a17fbfcc91667, 0x5a38ce93120814b6, 0x6834a1d4eb773724}; !slices.Equal(got, want) {
		t.Errorf("got %#x", got)
	}
}
