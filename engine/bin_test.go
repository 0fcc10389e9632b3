package engine_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
)

func TestBin(t *testing.T) {
	env := engine.NewLocalEnvironment()
	for _, test := range []struct {
		values        any
		origin, width float64
		want          string
	}{
		{[]float64{-0.05, 0, 0.3, 0.39, math.NaN(), math.Inf(1)}, 0, 0.1, "-1 0 3 3 <nil> <nil>"},
		{[]*int{new(9), nil, new(25)}, 10, 5, "-1 <nil> 3"},
		{[]uint64{math.MaxUint64}, 0, 1e19, "1"},
		{[]time.Duration{90 * time.Second}, 0, 60, "1"},
		{[]time.Time{time.Unix(10, 6e8)}, 10, 0.5, "1"},
		{[]string{"a"}, 0, 1, `Bin: column "Value" is string, want numbers`},
		{[]int{1}, 0, 0, "a width above 0"},
		{[]float64{1e30}, 0, 1, "beyond int64"},
	} {
		var got []string
		err := env.FromCollection(test.values).Bin("Bin", "Value", test.origin, test.width).Scan(func(row []any) error {
			got = append(got, fmt.Sprint(row[1]))
			return nil
		})
		if strings.Join(got, " ") != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%v: got %v (%v), want %s", test.values, got, err, test.want)
		}
	}
}
