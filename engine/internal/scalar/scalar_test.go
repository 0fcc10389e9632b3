package scalar

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

var strconvForm = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

// checkNumber holds every parser to strconv and math/big.
func checkNumber(t *testing.T, text string) {
	t.Helper()
	var n Number
	n.Parse([]byte(text), Comma)
	parsed := n.Parse([]byte(text), Point)
	plain, isPlain := PlainFloat([]byte(text), Point)
	whole, isWhole := PlainInt([]byte(text))
	if !strconvForm.MatchString(text) {
		if isPlain || isWhole {
			t.Fatalf("%q was read as a plain number", text)
		}
		return
	}
	exact, _ := new(big.Rat).SetString(text)
	want, err := strconv.ParseFloat(text, 64)
	inRange := err == nil && (want != 0 || exact.Sign() == 0)
	if got, ok := n.Float(64); !parsed || ok != inRange || ok && math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("Float(%q) = %v, %v; want %v", text, got, ok, want)
	}
	if isPlain && (math.Float64bits(plain) != math.Float64bits(want) || n.Code || n.LosesDigits()) {
		t.Fatalf("PlainFloat(%q) = %v; want %v", text, plain, want)
	}
	fits := exact.IsInt() && exact.Num().IsInt64()
	if got, ok := n.Int(); ok != fits || ok && got != exact.Num().Int64() || isWhole && (got != whole || !ok || n.Code) {
		t.Fatalf("Int(%q) = %v, %v; PlainInt = %v, %v", text, got, ok, whole, isWhole)
	}
	if got, ok := n.Uint(); ok != (exact.IsInt() && exact.Num().IsUint64()) || ok && got != exact.Num().Uint64() {
		t.Fatalf("Uint(%q) = %v, %v", text, got, ok)
	}
}

func TestNumbersAreExact(t *testing.T) {
	for _, text := range strings.Fields(`0 -0 9223372036854775807 -9223372036854775808 9223372036854775808 18446744073709551615
		18446744073709551616 18446744073709551620 184467440737095516150e-1 9007199254740993 9007199254740993.0 1e308 1e309 1e-400 5e-324 .5 5. 1e 0x10 1_000 - .
		0.000000000000000000000000001 100000000000000000000000e-10 1844674407370955161.61`) {
		checkNumber(t, text)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 60_000 {
		digits := fmt.Sprintf("%d%d", random.Uint64(), random.Uint64())[:1+random.IntN(22)]
		at := random.IntN(len(digits) + 1)
		checkNumber(t, []string{"", "-"}[random.IntN(2)]+digits[:at]+[]string{".", ".", ""}[random.IntN(3)]+digits[at:])
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("-12345678.90123456")
	f.Add("1,234.5e3")
	f.Fuzz(func(t *testing.T, text string) {
		checkNumber(t, text)
		var g Guess
		g.Add([]byte(text), &Conventions{})
	})
}

func TestFormattingMatchesStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100_000 {
		i := int64(random.Uint64()) >> random.IntN(64)
		if got := string(AppendInt(nil, i)); got != strconv.FormatInt(i, 10) {
			t.Fatalf("AppendInt(%d) = %s", i, got)
		}
		f := float64(i>>12) / powersOfTen[random.IntN(10)]
		if got, want := string(AppendFloat(nil, f, 64)), strconv.FormatFloat(f, 'f', -1, 64); (strings.TrimSuffix(got, ".0") != want || !strings.Contains(got, ".")) && math.Abs(f) >= 1e-6 {
			t.Fatalf("AppendFloat(%s) = %s", want, got)
		}
	}
}

func TestTimesMatchPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 50_000 {
		when := time.Unix(random.Int64N(315569520000)-62167219200, 0).UTC()
		if got := string(AppendTime(nil, when.Unix(), 0, false)) + "Z"; got != when.Format(time.RFC3339) {
			t.Fatalf("AppendTime(%v) = %s", when, got)
		}
		if got, ok := ParseISO([]byte(when.Format(time.DateTime))); !ok || got != when.Unix() {
			t.Fatalf("ParseISO(%v) = %d, %v", when, got, ok)
		}
	}
	for text, want := range map[string]string{
		"2024-3-5":                          "2024-03-05T00:00:00Z",
		"2024/03/25 2:05 PM":                "2024-03-25T14:05:00Z",
		"03/25/2024 12:05:00 AM":            "2024-03-25T00:05:00Z",
		"25.03.2024, 14:05":                 "2024-03-25T14:05:00Z",
		"25-MAR-2024":                       "2024-03-25T00:00:00Z",
		"March 5, 2024":                     "2024-03-05T00:00:00Z",
		"17/May/2015:10:05:03 +0200":        "2015-05-17T08:05:03Z",
		"Mon, 02 Jan 2006 15:04:05 GMT":     "2006-01-02T15:04:05Z",
		"2024-03-25T14:05:00.25-05:30":      "2024-03-25T19:35:00.25Z",
		"2024-03-25 14:05:00+01":            "2024-03-25T13:05:00Z",
		"2024-03-25 14:05:00 +0100 CET":     "2024-03-25T13:05:00Z",
		"2023-02-29":                        "",
		"2024-03-25 24:00:00":               "",
		"2024-03-25 14:05:00 CST":           "",
		"2024.1.3":                          "",
		"12_4_7":                            "",
		"2024-03-25T14:05:00.1234567891Z":   "",
		"2024-03-25T14:05:00Z and the rest": "",
	} {
		var s Stamp
		got := ""
		if s.Parse([]byte(text)) {
			seconds, nanos := s.Unix(s.Layouts)
			got = string(AppendTime(nil, seconds, nanos, false)) + "Z"
		}
		if got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
}

func FuzzTime(f *testing.F) {
	f.Add("2024-02-29 23:59:59")
	f.Add("2024-02-29T23:59:59.5+01:00")
	f.Add("Mon, 2 Jan 2006 3:04 PM")
	f.Fuzz(func(t *testing.T, text string) {
		var s Stamp
		parsed := s.Parse([]byte(text))
		seconds, _ := s.Unix(s.Layouts & -s.Layouts)
		if fast, ok := ParseISO([]byte(text)); ok && (!parsed || fast != seconds) {
			t.Fatalf("ParseISO(%q) = %d, but Stamp gives %d, %v", text, fast, seconds, parsed)
		}
		for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
			if want, err := time.Parse(layout, text); err == nil && parsed && seconds != want.Unix() {
				t.Fatalf("%q reads as %d, want %d", text, seconds, want.Unix())
			}
		}
	})
}

func TestAmounts(t *testing.T) {
	for text, want := range map[string]string{
		"$1,204.50": "1204.50 $", "-$2.75": "-2.75 $", "$-2.75": "-2.75 $", "($30.25)": "-30.25 $", "$ (30.25)": "-30.25 $", "(12.00)": "-12.00 ",
		"12.00-": "-12.00 ", "US$5": "5 US$", "5.10\u00a0€": "5.10 €", "CHF 1'204.50": "1204.50 CHF", "12 USD": "12 USD", "$ -": "0 $",
		"₹12,34,567": "1234567 ₹", "12.5%": "0.125 ", "-7 %": "-0.07 ", "−£3": "-3 £", "$12345678901234567890123.45": "12345678901234567890123.45 $",
		"-   €": "0 €", "9.50zł": "9.50 zł", "-12EUR": "-12 EUR", "–12.5": "-12.5 ", "- 1.5": "-1.5 ", "+ 3": "3 ", "12Ft": "", "--5": "", "12 kg": "",
		"$": "", "()": "", "12-": "", "$5%": "", "$5€": "", "-(5)": "", "$1e3": "", "$NaN": "", "USD12": "", "ALL 5": "", "1,234,56,789": "", "1,23": "",
	} {
		var n Number
		got := ""
		if n.ParseAmount([]byte(text), Point) {
			d, _ := n.Decimal()
			got = fmt.Sprintf("%s %s", d, n.Currency)
		}
		if got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
}

func TestGuess(t *testing.T) {
	for _, c := range []struct {
		values      string
		delimiter   byte
		conventions Conventions
		want        string
	}{
		{values: "1|NA|-3", want: "int."},
		{values: "1|2.5|1e3|NaN", want: "float."},
		{values: "007|8", want: "text"},
		{values: "+4915112345678", want: "text"},
		{values: "9007199254740993|1", want: "int."},
		{values: "9007199254740993|1.5", want: "text"},
		{values: "12345678901234567890123", want: "text"},
		{values: "1.204,5|8", delimiter: ',', want: "float,"},
		{values: "1\u00a0204,5", want: "float,"},
		{values: "1,204.5|1,300", want: "float."},
		{values: "1,204,500|1,300", want: "int."},
		{values: "1.204|2.500", want: "float."},
		{values: "1.125|776", delimiter: ',', want: "float."},
		{values: "52.520|48.137", delimiter: ';', want: "float."},
		{values: "1.200|2.500", delimiter: ';', want: "doubt"},
		{values: "1.204|12", delimiter: ';', want: "doubt"},
		{values: "1.204|776|2.500", delimiter: ';', want: "int,"},
		{values: "1,204", delimiter: ',', want: "doubt"},
		{values: "1,125|2|2,375", delimiter: ',', want: "doubt"},
		{values: "12,426|776", delimiter: ',', want: "int."},
		{values: "1,204", delimiter: ';', want: "float,"},
		{values: "1,204", conventions: Conventions{Mark: Comma}, want: "float,"},
		{values: "1,3|2|1,10", delimiter: ',', want: "doubt"},
		{values: "1,3|2|1,10", delimiter: ';', want: "doubt"},
		{values: "1,3|2|1,10", delimiter: ',', conventions: Conventions{Mark: Comma}, want: "float,"},
		{values: "1,5|2,25", delimiter: ';', want: "float,"},
		{values: "1,5|20,00", delimiter: ',', want: "float,"},
		{values: "1,2,3|1,2|12,34,567", want: "text"},
		{values: "1,5|1.5", want: "doubt"},
		{values: "$1,204|0|($3)", delimiter: ',', want: "decimal."},
		{values: "1.204,50 €|3 €", delimiter: ';', want: "decimal,"},
		{values: "1.204 €", delimiter: ';', want: "doubt"},
		{values: "$1|€2", want: "doubt"},
		{values: "(1)|(2)", want: "doubt"},
		{values: "(1)|2", want: "decimal."},
		{values: "12.5%|0", want: "float."},
		{values: "12.5%|0.5", want: "doubt"},
		{values: "(9.5%)|12.5%", want: "float."},
		{values: "9.5|[c]|(D)|x|#¡DIV/0!|< 0.5", want: "doubt"},
		{values: "9.5|[c]|many", want: "text"},
		{values: "12 426|-|9 791", want: "doubt"},
		{values: "25.03.2024|-", want: "doubt"},
		{values: "yes|-", want: "text"},
		{values: "9.5|12.25", conventions: Conventions{Mark: Comma}, want: "doubt"},
		{values: "9,5|12,25", conventions: Conventions{Mark: Point}, want: "doubt"},
		{values: "1,3|1,10", conventions: Conventions{Mark: Point}, want: "text"},
		{values: "9:58.3|12:01.5", want: "doubt"},
		{values: "09:30\u202fa.m.", want: "doubt"},
		{values: "09:30 Uhr|10:15 Uhr", want: "text"},
		{values: "25. März 2024|2. April 2024", want: "doubt"},
		{values: "3/25/2024 9:30 PST", want: "doubt"},
		{values: "25.03.2024|00.00.0000", want: "doubt"},
		{values: "2024-03-25 09:30 PST", want: "text"},
		{values: "192.168.100.200", want: "text"},
		{values: "555 123 456", want: "text"},
		{values: "TRUE|false", want: "bool"},
		{values: "Yes|No", want: "bool"},
		{values: "NO|NA", want: "text"},
		{values: "02/03/2024|25/03/2024", want: "time"},
		{values: "02/03/2024|04/05/2024", want: "doubt"},
		{values: "25/03/2024|03/25/2024", want: "doubt"},
		{values: "2024-03-25|25/03/2024", want: "doubt"},
		{values: "1/31/24|2/1/24", want: "doubt"},
		{values: "1.2.10", want: "text"},
		{values: "02/03/24", conventions: Conventions{Layout: LayoutOf("02/01/06")}, want: "time"},
		{values: "2.3.2024|4.5.2024 9:30 PM", conventions: Conventions{Layout: LayoutOf("2/1/2006")}, want: "time"},
		{values: "2024 9:00 PST", conventions: Conventions{Layout: LayoutOf("2006 15:04 MST")}, want: "doubt"},
		{values: "2024 9:00 PST", conventions: Conventions{Layout: LayoutOf("2006 15:04 MST"), Located: true}, want: "time"},
	} {
		g := Guess{Style: Style{Delimiter: c.delimiter}}
		for value := range strings.SplitSeq(c.values, "|") {
			g.Add([]byte(value), &c.conventions)
		}
		r := g.Decide(&c.conventions)
		got := [...]string{"text", "bool", "int" + string(r.Mark), "float" + string(r.Mark), "time", "decimal" + string(r.Mark)}[r.Kind]
		if r.Doubt != "" {
			got = "doubt"
		}
		if got != c.want {
			t.Errorf("%q between %q under %+v: got %s, want %s", c.values, c.delimiter, c.conventions, got, c.want)
		}
	}
}
