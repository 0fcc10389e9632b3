package names_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/sluice/sluice/engine/internal/names"
)

// Each relation implies those after it.
const (
	same = iota
	finds
	fieldFinds
	unrelated
)

func TestRelations(t *testing.T) {
	for relation, pairs := range map[int][][2]string{
		same: {
			{"user_id", "User ID"}, {"UserId", "user-id"}, {"userid", "user.id"}, {"lag_1", "Lag1"}, {"price $", "Price ($)"},
			{"BodyMassG", "Body Mass (g)"}, {"p2_5", "P2 5"}, {"café", "Cafe\u0301"}, {"id", "\ufeffid "}, {"No", "No."},
			{"DriversName", "driver's name"}, {"PULocationID", "pu_location_id"}, {"sales_2020", "Sales (2020)"}, {"ΟΔΟΣ", "οδος"},
		},
		finds: {
			{"CostTotal", "Cost Total $"}, {"price", "price (€)"}, {"TempC", "Temp (°C)"}, {"ID", "_id"}, {"PM2_5", "PM2.5"},
			{"Active", "Active?"}, {"PriceUnit", "Price/Unit"}, {"RevenueTotal", "Revenue - Total"}, {"Order", "Order #"},
		},
		fieldFinds: {{"lag1", "lag-1"}, {"x1", "x.1"}, {"Age18_24", "age 18-24"}},
		unrelated: {
			{"A+", "A-"}, {"A", "A+"}, {"C", "C#"}, {"C#", "C++"}, {"price ($)", "price (€)"}, {"15", "1.5"}, {"1.5", "15"}, {"1.5", "1-5"},
			{"Tip %", "Tip"}, {"p2_5", "p25"}, {"p25", "p2_5"}, {"lag-1", "lag1"}, {"-1", "1"}, {"1", "-1"}, {".5", "5"}, {"<5", ">5"},
			{"1_23", "12_3"}, {"_id", "id"}, {"users_id", "user_sid"}, {"$", "€"}, {"", "_"}, {"[0,5)", "(0,5]"}, {"a - b", "a_b"},
			{"Tip", "Tip %"}, {"Tip", "Tip (%)"}, {"Age65", "Age 65+"}, {"AB", "AB-"}, {"Age5", "Age <5"}, {"Temp5", "Temp -5"},
			{"a+b", "ab"}, {"a*b", "a/b"}, {"A+ count", "A- count"}, {"m²", "m2"}, {"x'", "x"}, {"👍", "👎"},
		},
	} {
		for _, pair := range pairs {
			name, index := pair[0], names.NewIndex([]string{"other", pair[1]})
			found, _ := index.Find(name)
			foundByField, _ := index.FindField(name)
			got := []bool{
				names.Same(name, pair[1]), names.Same(pair[1], name), index.Same(name) == 1, found == 1, foundByField == 1,
				len(names.NewIndex([]string{name}).FieldsFinding(pair[1])) == 1,
			}
			want := []bool{relation == same, relation == same, relation == same, relation <= finds, relation <= fieldFinds, relation <= fieldFinds}
			if !slices.Equal(got, want) {
				t.Errorf("%q and %q: got %v, want %v", name, pair[1], got, want)
			}
		}
	}
}

func TestTheClosestMatchWins(t *testing.T) {
	index := names.NewIndex([]string{"a b", "A_B", "cost $", "Cost", "price ($)", "price (€)"})
	for name, want := range map[string]int{"A_B": 1, "a_b": 1, "COST": 3, "cost_": -1, "Price €": 5} {
		if got, _ := index.Find(name); got != want {
			t.Errorf("%q finds %d, want %d", name, got, want)
		}
	}
	for _, name := range []string{"ab", "price"} {
		_, err := index.Find(name)
		if _, ok := errors.AsType[*names.AmbiguousError](err); !ok {
			t.Errorf("%q: got %v, want an ambiguity", name, err)
		}
	}
}

func TestPair(t *testing.T) {
	for _, c := range []struct {
		known, found []string
		want         string
	}{
		{[]string{"id", "Full Name"}, []string{"full_name", "extra", "ID"}, "[2 0] [1]"},
		{[]string{"price ($)", "Tip"}, []string{"price (€)", "Tip %"}, "[-1 -1] [0 1]"},
		{[]string{"name", "Name"}, []string{"NAME", "name"}, "[1 0] []"},
		{[]string{"ab"}, []string{"a_b", "a b"}, "[-1] [0 1]"},
		{[]string{"a_b", "a b"}, []string{"ab"}, "[-1 -1] [0]"},
	} {
		if got := fmt.Sprint(names.Pair(c.known, c.found)); got != c.want {
			t.Errorf("%q with %q: got %s, want %s", c.known, c.found, got, c.want)
		}
	}
}

func TestLookUpsDoNotGrowWithTheColumns(t *testing.T) {
	allocations := func(columns int) float64 {
		have := make([]string, columns)
		for i := range have {
			have[i] = fmt.Sprint("Sensor ", i)
		}
		index := names.NewIndex(have)
		return testing.AllocsPerRun(10, func() {
			if at, _ := index.Find("sensor_7"); at != 7 {
				t.Fatalf("found %d", at)
			}
		})
	}
	if few, many := allocations(10), allocations(5000); many > few {
		t.Errorf("a look-up allocates %v times among 10 columns, and %v times among 5000", few, many)
	}
}
