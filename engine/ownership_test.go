package engine_test

import (
	"math/big"
	"testing"

	"github.com/sluice/sluice/engine"
)

func TestACacheStaysAsItWas(t *testing.T) {
	mine := map[string]*big.Int{"n": big.NewInt(1)}
	cached := engine.NewLocalEnvironment().GenerateSequence(1, 2).Map(func(int64) map[string]*big.Int { return mine }).Cache()
	doubled := cached.Map(func(m map[string]*big.Int) int64 { return m["n"].Lsh(m["n"], 1).Int64() })
	wantEqual(t, collect[int64](t, doubled), "[2 2]")
	wantEqual(t, mine, "map[n:1]")
	mine["n"].SetInt64(50)
	collect[map[string]*big.Int](t, cached)[0]["n"].SetInt64(70)
	wantEqual(t, collect[int64](t, doubled), "[2 2]")
}

func TestACacheIsFilledThoughFirstNeedsNoneOfItsRows(t *testing.T) {
	env, factor := engine.NewLocalEnvironment(), int64(10)
	numbers := env.GenerateSequence(1, 3)
	cached := numbers.Map(func(n int64) int64 { return n * factor }).Cache()
	wantEqual(t, collect[int64](t, numbers.Union(numbers.Union(cached).Distinct()).First(2)), "[1 2]")
	factor = 100
	wantEqual(t, collect[int64](t, cached), "[10 20 30]")
}
