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

// Workers of one job may be different processes, so the hash must never depend on a seed.
func TestHashIsFixed(t *testing.T) {
	v, _ := column.FromValues(column.StringType, "a", "longer than a fingerprint", nil)
	if got, want := key.Hash([]*column.Vector{v, column.Positions(0, 3)}, 3, nil), []uint64{0xbd6a17fbfcc91667, 0x5a38ce93120814b6, 0x6834a1d4eb773724}; !slices.Equal(got, want) {
		t.Errorf("got %#x", got)
	}
}
