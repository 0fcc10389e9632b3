package engine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/engine"
	"github.com/sluice/sluice/engine/agg"
)

type cents int64

func (c cents) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d.%02d", c/100, c%100), nil }

func (c *cents) UnmarshalText(text []byte) error {
	x, err := strconv.ParseFloat(string(text), 64)
	*c = cents(math.Round(x * 100))
	return err
}

type ticket string

func (t ticket) MarshalText() ([]byte, error) { return []byte("#" + t), nil }

func (t *ticket) UnmarshalText(text []byte) error {
	rest, ok := strings.CutPrefix(string(text), "#")
	if *t = ticket(rest); !ok {
		return errors.New("a ticket begins with #")
	}
	return nil
}

type gridCell struct{ X, Y int }

func (g *gridCell) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d/%d", g.X, g.Y), nil }

func (g *gridCell) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d/%d", &g.X, &g.Y)
	return err
}

type epoch struct{ time.Time }

func (e epoch) MarshalJSON() ([]byte, error) { return json.Marshal(e.Unix()) }

func (e *epoch) UnmarshalJSON(data []byte) error {
	seconds, err := strconv.ParseInt(string(data), 10, 64)
	e.Time = time.Unix(seconds, 0).UTC()
	return err
}

// A span is an array in JSON.
type span struct{ From, To int }

func (s span) MarshalJSON() ([]byte, error) { return json.MarshalIndent([]int{s.From, s.To}, "", " ") }

func (s *span) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &[]*int{&s.From, &s.To}) }

type taggedItem struct {
	Name   string `json:"label"`
	Label  string `json:"name"`
	Secret string `json:"-"`
	Count  int    `json:"n,omitempty"`
	Price  cents  `json:"price"`
}

type TaggedBase struct {
	Kind string `json:"kind"`
}

type TaggedMeta struct {
	Owner string `json:"owner"`
}

type taggedOrder struct {
	TaggedBase
	TaggedMeta `json:"meta"`
	ID         int64                 `json:"order_id,string"`
	Note       string                `json:"note,omitempty"`
	Rank       int                   `json:"rank,omitempty"`
	Never      float64               `json:"never,omitempty"`
	Closed     time.Time             `json:"closed,omitzero"`
	Discount   *int                  `json:"discount,omitempty"`
	Token      string                `json:"-"`
	Dash       bool                  `json:"-,"` //nolint:staticcheck // the spelling of the key "-" is what is tested
	Items      []taggedItem          `json:"items,omitempty"`
	ByTicket   map[cents]*taggedItem `json:"by_price"`
	Level      slog.Level            `json:"level"`
	At         epoch                 `json:"at"`
	Span       span                  `json:"span"`
	Raw        json.RawMessage       `json:"raw"`
	Parent     *taggedOrder          `json:"parent,omitempty"`
}

func fileOf(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func writtenBy(t *testing.T, name string, write func(string, ...engine.WriteOptions) error) (path, content string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	if err := write(path); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(data)
}

// checkReadings holds that rows become the records want in each way that a Go type can meet them.
func checkReadings[T any](t *testing.T, rows *engine.DataSet, want []T) {
	t.Helper()
	var sample T
	for way, ds := range map[string]*engine.DataSet{
		"As":          rows.As(sample),
		"a later As":  rows.First(100).As(sample),
		"a function":  rows.Map(func(x T) T { return x }),
		"CollectInto": rows,
	} {
		var got []T
		if err := ds.CollectInto(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("by %s:\n got %+v, %v\nwant %+v", way, got, err, want)
		}
	}
}

func TestJSONFollowsEncodingJSON(t *testing.T) {
	item := taggedItem{Name: "a", Label: "b", Secret: "hush", Count: 2, Price: 1250}
	orders := []taggedOrder{{
		TaggedBase: TaggedBase{"web"}, TaggedMeta: TaggedMeta{"ada"}, ID: 7, Note: "x", Rank: 3, Closed: time.Unix(1e9, 0).UTC(), Discount: new(0),
		Token: "hush", Dash: true, Items: []taggedItem{item, {Price: 5}}, Level: slog.LevelWarn,
		At: epoch{time.Unix(86400, 0)}, Span: span{1, 2}, Raw: json.RawMessage(`[1,"a"]`),
		Parent: &taggedOrder{ID: 6, Token: "hush", Raw: json.RawMessage(`1`)},
	}, {ID: 8, ByTicket: map[cents]*taggedItem{100: &item}, Raw: json.RawMessage(`true`)}}
	var want strings.Builder
	back := make([]taggedOrder, len(orders))
	for i, order := range orders {
		line, err := json.Marshal(order)
		if err = errors.Join(err, json.Unmarshal(line, &back[i])); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&want, "%s\n", line)
	}
	env := engine.NewLocalEnvironment()
	path, got := writtenBy(t, "orders.jsonl", env.FromCollection(orders).WriteJSON)
	if got != want.String() {
		t.Errorf("got\n%swant\n%s", got, &want)
	}
	checkReadings(t, env.ReadJSON(path), back)
}

func TestTagsStayWithTheirColumns(t *testing.T) {
	items := engine.NewLocalEnvironment().FromElements(taggedItem{Name: "a", Label: "b", Secret: "hush"})
	for want, rows := range map[string]*engine.DataSet{
		`{"label":"a","k":1}`:          items.WithColumn("k", func(s string) int { return len(s) }, "Name").Select("Name", "Secret", "k"),
		`{"label":"A"}`:                items.WithColumn("Name", strings.ToUpper, "Name").Select("Name"),
		`{"title":"a","shown":"hush"}`: items.Select("Name", "Secret").Rename("Name", "title").Rename("Secret", "shown"),
		`{"label":"a","price":"0.00"}`: items.Select("Name", "Secret").Join(items.Select("Name", "Secret", "Price")).On("Name"),
	} {
		if _, got := writtenBy(t, "items.jsonl", rows.WriteJSON); got != want+"\n" {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, got := writtenBy(t, "items.csv", items.WriteCSV); got != "Name,Label,Secret,Count,Price\na,b,hush,0,0.00\n" {
		t.Errorf("json tags changed a CSV file: %s", got)
	}
}

func TestAHiddenFieldStaysHidden(t *testing.T) {
	type login struct {
		Name   string
		Secret string `json:"-"`
	}
	env := engine.NewLocalEnvironment()
	logins, nested := env.FromElements(login{"a", "hush"}), env.FromElements(struct{ Login login }{login{"a", "hush"}})
	csv := env.ReadCSV(fileOf(t, "t.csv", "name,secret\nb,open\n"))
	objects := env.ReadJSON(fileOf(t, "t.jsonl", `{"Login":{"Name":"b","Secret":"open"}}`))
	if err := errors.Join(env.RegisterTable("csv", csv), env.RegisterTable("logins", logins)); err != nil {
		t.Fatal(err)
	}
	for name, rows := range map[string]*engine.DataSet{
		"a union":              csv.Union(logins),
		"a sorted union":       csv.Union(csv, logins).OrderBy("name").Distinct(),
		"a union of objects":   objects.Union(nested).OrderBy("Login.Name"),
		"objects after it":     nested.Union(objects),
		"a union in SQL":       env.SQL("from csv union all from logins"),
		"one by name":          env.SQL("select name from csv union by name from logins"),
		"a subquery":           env.SQL("with t as (select * from logins) select t.* from t, csv"),
		"a self join in SQL":   env.SQL("select * from logins a, logins b"),
		"a full join":          csv.FullOuterJoin(logins).On("name", "secret"),
		"a join's clash":       csv.Cross(logins),
		"a second clash":       csv.Cross(logins).Cross(logins),
		"a group":              logins.GroupBy("Name", "Secret").Count(),
		"a filled column":      logins.FillNull("Secret", "x"),
		"a nested field alone": nested.Select("Login.Name", "Login.Secret"),
		"an object less one":   nested.Drop("Login.Name").WithColumn("k", "1"),
		"a list of objects":    env.FromElements(struct{ Logins []login }{[]login{{"a", "hush"}}}).Unnest("Logins"),
		"a replaced column":    logins.WithColumn("secret", "Secret || 'x'"),
		"a replaced field":     nested.WithColumn("Login.Secret", "case when true then Login.Secret end"),
		"a group's first":      logins.GroupBy("Name").Agg(agg.First("Secret")),
		"a greatest":           logins.GroupBy("Name").Max("Secret"),
		"a window":             logins.WithColumn("k", "row_number() over ()"),
	} {
		var got strings.Builder
		if err := rows.Encode(&got, "jsonl"); err != nil || got.Len() == 0 || strings.Contains(got.String(), "hush") {
			t.Errorf("%s: got %s, %v", name, &got, err)
		}
	}
	if _, got := writtenBy(t, "t.jsonl", csv.Union(logins.Rename("Secret", "secret")).WriteJSON); !strings.Contains(got, "hush") {
		t.Errorf("a renamed field is still hidden: %s", got)
	}
}

func TestAFieldDoesNotLeaveOutAPercentSign(t *testing.T) {
	rows := engine.NewLocalEnvironment().ReadCSV(fileOf(t, "t.csv", "Cost Total $,Tip %\n10,15\n"))
	wantError(t, rows.As(struct{ CostTotal, Tip int }{}).Err(), "`col:\"Tip %\"`")
	type tagged struct {
		CostTotal int
		Tip       int `col:"Tip %"`
	}
	checkReadings(t, rows, []tagged{{10, 15}})
}

func TestRecordsThatMarshalThemselves(t *testing.T) {
	env := engine.NewLocalEnvironment()
	path, got := writtenBy(t, "spans.jsonl", env.FromElements(span{1, 2}, span{3, 4}).WriteJSON)
	var spans []span
	if err := env.ReadJSON(path).As(span{}).CollectInto(&spans); err != nil || got != "[1,2]\n[3,4]\n" || fmt.Sprint(spans) != "[{1 2} {3 4}]" {
		t.Errorf("wrote %q, read %v, %v", got, spans, err)
	}
	type reading struct {
		time.Time
		N int
	}
	if _, got := writtenBy(t, "r.jsonl", env.FromElements(reading{time.Unix(0, 0).UTC(), 5}).WriteJSON); !strings.Contains(got, `"N":5`) {
		t.Errorf("an inherited method lost a field: %s", got)
	}
}

func TestOwnTextInEveryFormat(t *testing.T) {
	type row struct {
		Amount cents
		Maybe  *cents
		Ticket ticket
		Cell   gridCell
		Level  slog.Level
		Addr   netip.Addr
		Big    *big.Int
		List   []cents
	}
	rows := []row{
		{1200, new(cents(5)), "a", gridCell{1, 2}, slog.LevelWarn, netip.MustParseAddr("10.0.0.1"), big.NewInt(5), []cents{150}},
		{1234, nil, "b", gridCell{3, 4}, slog.LevelInfo, netip.MustParseAddr("::1"), big.NewInt(-1), []cents{}},
	}
	env := engine.NewLocalEnvironment()
	ds := env.FromCollection(rows)
	csvPath, text := writtenBy(t, "rows.csv", ds.WriteCSV)
	if want := `12.00,0.05,#a,1/2,WARN,10.0.0.1,5,"[""1.50""]"`; !strings.Contains(text, want) {
		t.Errorf("got\n%swant a line %s", text, want)
	}
	var got []row
	if err := env.ReadCSV(csvPath).As(row{}).CollectInto(&got); err != nil || !reflect.DeepEqual(got, rows) {
		t.Errorf("from CSV: %v, %v", got, err)
	}
	jsonPath, _ := writtenBy(t, "rows.jsonl", ds.WriteJSON)
	checkReadings(t, env.ReadJSON(jsonPath), rows)
	parquetPath, _ := writtenBy(t, "rows.parquet", ds.WriteParquet)
	checkReadings(t, env.ReadParquet(parquetPath), rows)

	type amount struct{ Amount cents }
	checkReadings(t, env.ReadCSV(fileOf(t, "a.csv", "amount\n12\n")), []amount{{1200}})
	checkReadings(t, env.ReadJSON(fileOf(t, "a.jsonl", `{"amount":12}`)), []amount{{1200}})
}

func TestWhatATypeOrTagRefuses(t *testing.T) {
	type tickets struct{ Ticket ticket }
	type person struct {
		Name string `json:"display_name"`
	}
	type nested struct{ Item struct{ Price int } }
	env := engine.NewLocalEnvironment()
	for want, rows := range map[string]*engine.DataSet{
		`line 3, column "ticket": "b" is not a engine_test.ticket: a ticket begins with #`: env.ReadCSV(fileOf(t, "t.csv", "ticket\n#a\nb\n")).As(tickets{}),
		`"b" does not fit engine_test.ticket: a ticket begins with #`:                      env.FromElements("b").As(ticket("")),
		`no column "display_name"`: env.ReadJSON(fileOf(t, "p.jsonl", `{"name":"ada01"}`)).As(person{}),
		`the field Price could mean the key "price ($)" or "price (€)"`: env.ReadJSON(fileOf(t, "n.jsonl",
			`{"item":{"price ($)":1}}`+"\n"+`{"item":{"price (€)":2}}`)).As(nested{}),
	} {
		if _, err := rows.Collect(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Version 1 knew neither tags nor methods, and wrote a whole float as an integer.
func TestJSONOfVersion1Opens(t *testing.T) {
	type inner struct {
		Name string `json:"label"`
	}
	type row struct {
		ID    string     `json:"request_id"`
		Level slog.Level `json:"level"`
		Inner []inner    `json:"items"`
		Float float64
		At    time.Time
		Took  time.Duration
		Raw   []byte
		Addr  netip.Addr
		Count map[string]int
	}
	checkReadings(t, engine.NewLocalEnvironment().ReadJSON("testdata/version1/plain.jsonl").As(row{}), []row{{
		"a", slog.LevelWarn, []inner{{"x"}}, 10, time.Unix(1e9, 5).UTC(), 90 * time.Second, []byte{0, 255}, netip.MustParseAddr("10.0.0.1"), map[string]int{"k": 1},
	}})
}

func TestJSONTypesOption(t *testing.T) {
	const records = `{"amount":19.90,"zip":1234,"day":"2024-03-01","items":[{"net":"0.1"}],"n":1}
{"amount":12345678901234567890.125,"zip":"01234","day":null,"items":[],"n":2}
{"amount":"lots","n":3}
`
	options := engine.JSONOptions{SkipInvalid: true, Types: map[string]any{
		"Amount": engine.Decimal{}, "zip": "", "day": engine.Date{}, "items.net": engine.Decimal{},
	}}
	env := engine.NewLocalEnvironment()
	rows := env.ReadJSON(fileOf(t, "t.jsonl", records), options)
	_, got := writtenBy(t, "out.jsonl", rows.WriteJSON)
	wantEqual(t, got, `{"amount":19.900,"zip":"1234","day":"2024-03-01","items":[{"net":0.1}],"n":1}
{"amount":12345678901234567890.125,"zip":"01234","day":null,"items":[],"n":2}
`)
	wantEqual(t, collect[int](t, rows.Select("n")), "[1 2]")
	wantEqual(t, collect[string](t, rows.Rejects().Select("Column")), "[amount]")

	// A compressed file's sample is short, so these come late.
	late := filepath.Join(t.TempDir(), "late.jsonl.gz")
	padded := `{"amount":1,"pad":"` + strings.Repeat("x", 1<<20) + `"}`
	succeed(t, env.FromElements(padded, padded, padded, padded, `{"amount":0.25,"zip":7}`).WriteText(late))
	amounts := env.ReadJSON(late, engine.JSONOptions{Types: map[string]any{"amount": engine.Decimal{}}})
	wantEqual(t, collect[engine.Decimal](t, amounts.Select("amount")), "[1.00 1.00 1.00 1.00 0.25]")
	zips := env.ReadJSON(late, engine.JSONOptions{Types: map[string]any{"zip": ""}})
	wantEqual(t, collect[string](t, zips.Select("zip").DropNull()), "[7]")
	wantError(t, env.ReadJSON(late, engine.JSONOptions{Types: map[string]any{"zap": ""}}).Err(), `in Types: no column "zap"`)
}

func TestAnEmbeddedPointerIsInlineInJSON(t *testing.T) {
	type event struct {
		*TaggedBase
		*TaggedMeta
		Owner int `json:"owner"`
	}
	events := []event{{&TaggedBase{"web"}, &TaggedMeta{"hidden by Owner"}, 1}, {Owner: 2}}
	env := engine.NewLocalEnvironment()
	path, got := writtenBy(t, "events.jsonl", env.FromCollection(events).WriteJSON)
	wantEqual(t, got, `{"kind":"web","owner":1}`+"\n"+`{"owner":2}`+"\n")
	events[0].TaggedMeta = nil
	version1 := fileOf(t, "old.jsonl", `{"TaggedBase":{"Kind":"web"},"TaggedMeta":null,"Owner":1}`+"\n"+`{"TaggedBase":null,"TaggedMeta":null,"Owner":2}`)
	for _, rows := range []*engine.DataSet{env.ReadJSON(path).As(event{}), env.ReadJSON(path), env.ReadJSON(version1).As(event{})} {
		if got := collect[event](t, rows); !reflect.DeepEqual(got, events) {
			t.Errorf("got %v, want %v", got, events)
		}
	}
}
