package page

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// numbers mixes runs with noise.
func numbers(random *rand.Rand, width int) (out []int32) {
	longest := []int{70, 900}[random.IntN(2)]
	for range 1 + random.IntN(7200/longest) {
		x, repeats := int32(random.Uint64()>>(64-width)), random.IntN(2) == 0
		for range random.IntN(longest) {
			if !repeats {
				x = int32(random.Uint64() >> (64 - width))
			}
			out = append(out, x)
		}
	}
	return out
}

func TestRunsReadBackInAnyPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 1000 {
		width := round % 32
		want := numbers(random, width)
		runs := NewRuns(AppendRuns(nil, want, width), width, 1<<width)
		for len(want) > 0 {
			n := 1 + random.IntN(min(len(want), 700))
			var picks []int32
			if odds := random.IntN(3) * 30; odds > 0 {
				picks = []int32{}
				for i := range int32(n) {
					if random.IntN(odds-28) == 0 {
						picks = append(picks, i)
					}
				}
			}
			got, err := runs.Pick(nil, n, picks)
			if err != nil || !slices.Equal(got, keepLast(want[:n], n, picks)) {
				t.Fatalf("round %d, picks %v: got %v, %v", round, picks, got, err)
			}
			want = want[n:]
		}
	}
}

func TestNumbersOutOfRangeAreRefused(t *testing.T) {
	for at := range 200 {
		codes := make([]int32, 200)
		for i := range codes {
			codes[i] = int32(i % 5)
		}
		codes[at] = 5
		for _, picks := range [][]int32{nil, {int32(at)}} {
			runs := NewRuns(AppendRuns(nil, codes, 3), 3, 5)
			if _, err := runs.Pick(nil, len(codes), picks); err != errRange {
				t.Fatalf("at %d: got %v", at, err)
			}
		}
	}
}

func TestRepeatsOutOfRangeAreRefused(t *testing.T) {
	for at := range 60 {
		var data []byte
		for run := range 60 {
			code := int32(4)
			if run == at {
				code = 1<<8 + 1
			}
			data = AppendRepeats(data, code, 10, 16)
		}
		runs := NewRuns(data, 16, 5)
		if err := runs.Read(make([]int32, 600)); err != errRange {
			t.Fatalf("at %d: got %v", at, err)
		}
	}
}

func TestMissingValuesAreFoundInAnyPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var ranker Ranker
	for round := range 500 {
		levels := numbers(random, 1)
		runs := NewRuns(AppendRuns(nil, levels, 1), 1, 2)
		for len(levels) > 0 {
			n, picks := 1+random.IntN(min(len(levels), 700)), []int32{}
			var want []bool
			var wantPlaces, values, wantSpread []int32
			for i, level := range levels[:n] {
				want, wantSpread = append(want, level == 0), append(wantSpread, level*int32(i+1)-1)
				if random.IntN(3) <= round%3 {
					picks = append(picks, int32(i))
					wantPlaces = append(wantPlaces, slices.Repeat([]int32{int32(len(values))}, int(level))...)
				}
				values = append(values, slices.Repeat([]int32{int32(i)}, int(level))...)
			}
			missing := slices.Repeat([]bool{true}, n)
			if err := runs.ReadMissing(missing); err != nil || !slices.Equal(missing, want) {
				t.Fatalf("round %d: got %v, %v, want %v", round, missing, err, want)
			}

			wide, wantWide := make([]int64, len(values)), make([]int64, n)
			widen(wide, values)
			widen(wantWide, wantSpread)
			if got := Spread(wide, want, -1); len(values) > 0 && !slices.Equal(got, wantWide) {
				t.Fatalf("round %d: spread to %v, want %v", round, got, wantWide)
			}
			if got := Spread(slices.Clone(values), want, -1); len(values) > 0 && !slices.Equal(got, wantSpread) {
				t.Fatalf("round %d: spread to %v, want %v", round, got, wantSpread)
			}

			present, places := ranker.Present(missing, picks)
			if present != len(values) || !slices.Equal(places, wantPlaces) || !slices.Equal(missing[:len(picks)], Keep(want, picks)) {
				t.Fatalf("round %d: got %d values at %v, want %d at %v", round, present, places, len(values), wantPlaces)
			}
			levels = levels[n:]
		}
	}
}

func TestVectorLoopsAgreeWithTheirTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 2000 {
		width, first, n := uint(round%32), random.IntN(20), random.IntN(200)
		src := make([]byte, ((first+n)*int(width)+7)/8+random.IntN(40))
		for i := range src {
			src[i] = byte(random.Uint32())
		}
		got, want := make([]int32, n), make([]int32, n)
		if a, b := unpack(got, src, width, first), unpackPortable(want, src, width, first); uint64(a) != b || !slices.Equal(got, want) {
			t.Fatalf("unpacking %d bits from %d: got %v, want %v", width, first, got, want)
		}

		wide, wantWide := make([]int64, len(src)/4), make([]int64, len(src)/4)
		widen(wide, View[int32](src))
		if widenPortable(wantWide, View[int32](src)); !slices.Equal(wide, wantWide) {
			t.Fatalf("widening: got %v, want %v", wide, wantWide)
		}

		picks, codes := []int32{}, slices.Clone(got)
		for i := range int32(n) {
			if random.IntN(8) > round%7 || i < 40 && round%2 == 0 {
				picks = append(picks, i)
			}
		}
		if kept := KeepCodes(codes, picks); !slices.Equal(kept, Keep(slices.Clone(got), picks)) {
			t.Fatalf("keeping %v of %v: got %v", picks, got, kept)
		}

		entries, gathered := make([]int64, n), make([]int64, len(picks))
		widen(entries, got)
		if Gather(gathered, entries, picks); !slices.Equal(gathered, Keep(entries, picks)) {
			t.Fatalf("gathering %v of %v: got %v", picks, got, gathered)
		}

		clamped := slices.Clone(got)
		Clamp(clamped, 9)
		if !slices.EqualFunc(clamped, got, func(low, x int32) bool { return low == min(x, 9) }) {
			t.Fatalf("clamping %v: got %v", got, clamped)
		}

		if width > 12 {
			continue
		}
		var set CodeSet
		set.Reset(1 << width)
		for code := range int32(1) << width {
			if random.IntN(3) == 0 {
				set.Add(code)
			}
		}
		if places := set.Select(nil, got); !slices.Equal(places, want[:set.selectPortable(want, got, 0)]) {
			t.Fatalf("selecting among %v: got %v", got, places)
		}
	}
}
