package engine_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
)

// A color takes any text.
type color int

var colors = []string{"unknown", "red", "green"}

func (c color) MarshalText() ([]byte, error) { return []byte(colors[c]), nil }

func (c *color) UnmarshalText(text []byte) error {
	*c = color(max(0, slices.Index(colors, string(text))))
	return nil
}

type paid bool

func (p *paid) UnmarshalText(text []byte) error { *p = string(text) == "yes"; return nil }

type labels []string

func (l labels) MarshalText() ([]byte, error)     { return []byte(strings.Join(l, "|")), nil }
func (l *labels) UnmarshalText(text []byte) error { *l = strings.Split(string(text), "|"); return nil }

type germanDay time.Time

func (d germanDay) MarshalText() ([]byte, error) {
	return time.Time(d).AppendFormat(nil, "2.1.2006"), nil
}

func (d *germanDay) UnmarshalText(text []byte) error {
	at, err := time.Parse("2.1.2006", string(text))
	*d = germanDay(at)
	return err
}

type version struct{ Major, Minor int }

func (v *version) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d.%d", &v.Major, &v.Minor)
	return err
}

// millis only reads itself.
type millis time.Duration

func (m *millis) UnmarshalJSON(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	*m = millis(time.Duration(n) * time.Millisecond)
	return err
}

type points float64

func (p *points) UnmarshalText(text []byte) error {
	x, err := strconv.ParseFloat(strings.TrimSuffix(string(text), "%"), 64)
	*p = points(x)
	return err
}

func TestVersion1WroteWhatIsUnderneath(t *testing.T) {
	env := engine.NewLocalEnvironment()
	csv, jsonl := env.ReadCSV("testdata/version1/methods.csv"), env.ReadJSON("testdata/version1/methods.jsonl")
	type refusedByMethods struct {
		Cell gridCell
		Span span
		At   epoch
		Day  germanDay
	}
	want := []refusedByMethods{{gridCell{1, 2}, span{1, 2}, epoch{time.Unix(86400, 0).UTC()}, germanDay(time.Date(2024, 3, 25, 0, 0, 0, 0, time.UTC))}}
	checkReadings(t, jsonl, want)
	if got := collect[refusedByMethods](t, csv.As(refusedByMethods{})); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	type amount struct{ Amount cents }
	scalars := []any{amount{}, struct{ Color color }{}}
	nested := []any{struct{ Prices []cents }{}, struct{ ByName map[string]cents }{}, struct{ Cell struct{ X, Y cents } }{}}
	for rows, samples := range map[*engine.DataSet][]any{
		csv:            slices.Concat(scalars, nested, []any{struct{ Paid paid }{}, struct{ Labels labels }{}}),
		csv.First(1):   scalars,
		jsonl:          slices.Concat(scalars, nested, []any{struct{ Paid paid }{}, struct{ Raw json.RawMessage }{}}),
		jsonl.First(1): slices.Concat(scalars, nested),
	} {
		for _, sample := range samples {
			_, err := rows.As(sample).Collect()
			wantError(t, err, "and another if version 1 wrote it")
		}
	}

	// Under another field's name, or none.
	for _, rows := range []*engine.DataSet{
		env.ReadCSV(fileOf(t, "a.csv", "Total\n1234\n")), env.ReadCSV(fileOf(t, "a.csv", "1234\n")), env.ReadJSON(fileOf(t, "a.jsonl", `{"Total":1234}`)),
	} {
		name := rows.Schema()[0].Name
		for _, read := range []*engine.DataSet{
			rows.As(cents(0)), rows.Rename(name, "Amount").As(amount{}), rows.WithColumn("x", func(c cents) int64 { return int64(c) }, name),
		} {
			_, err := read.Collect()
			wantError(t, err, "and another if version 1 wrote it")
		}
	}
	_, err := env.ReadJSON(fileOf(t, "a.jsonl", `{"PRICES":[5]}`)).As(nested[0]).Collect()
	wantError(t, err, "and another if version 1 wrote it")
	checkReadings(t, env.ReadJSON(fileOf(t, "a.jsonl", `{"TOOK":1500}`)), []struct{ Took millis }{{millis(1500 * time.Millisecond)}})

	checkReadings(t, env.ReadCSV(fileOf(t, "a.csv", "amount\n12\n")), []amount{{1200}})

	// The two remedies.
	for _, rows := range []*engine.DataSet{csv, jsonl} {
		checkReadings(t, rows.As(struct{ Amount int64 }{}), []amount{{1234}})
	}
	asText := map[string]any{"Amount": ""}
	checkReadings(t, env.ReadCSV("testdata/version1/methods.csv", engine.CSVOptions{Types: asText}), []amount{{123400}})
	checkReadings(t, env.ReadJSON("testdata/version1/methods.jsonl", engine.JSONOptions{Types: asText}), []amount{{123400}})

	checkReadings(t, env.ReadParquet("testdata/version1/methods.parquet"), []amount{{1234}})
	// Version 1 cannot have written a fraction here.
	checkReadings(t, env.ReadCSV(fileOf(t, "a.csv", "Amount\n12\n12.50\n")), []amount{{1200}, {1250}})
	checkReadings(t, env.ReadJSON(fileOf(t, "a.jsonl", `{"Amount":12} {"Amount":12.50}`)), []amount{{1200}, {1250}})
}

func TestAMethodThatMindsSpellingGetsTheFilesOwnText(t *testing.T) {
	env := engine.NewLocalEnvironment()
	csv := env.ReadCSV(fileOf(t, "a.csv", "v,share,paid\n1.10,12.5%,yes\n2.5,1%,no\n"))
	jsonl := env.ReadJSON(fileOf(t, "a.jsonl", `{"v":1.10}`))
	for _, c := range []struct {
		rows   *engine.DataSet
		sample any
		want   string
	}{
		{csv, struct{ V version }{}, "[{{1 10}} {{2 5}}]"},
		{csv, struct{ Share points }{}, "[{12.5} {1}]"},
		{csv, struct{ Paid paid }{}, "[{true} {false}]"},
		{jsonl, struct{ V version }{}, "[{{1 10}}]"},
	} {
		got, err := c.rows.As(c.sample).Collect()
		succeed(t, err)
		wantEqual(t, got, c.want)
		wantError(t, c.rows.First(2).As(c.sample).Err(), "minds how it is spelt", "call As straight after the reader")
	}
}

func TestAJSONNumberIsWrittenBare(t *testing.T) {
	type row struct{ N json.Number }
	env := engine.NewLocalEnvironment()
	path, got := writtenBy(t, "n.jsonl", env.FromElements(row{"12.50"}).WriteJSON)
	wantEqual(t, got, `{"N":12.50}`+"\n")
	wantEqual(t, collect[row](t, env.ReadJSON(path).As(row{})), "[{12.50}]")
}
