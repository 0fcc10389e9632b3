package date

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"sync"
	"time"
)

const day = Seconds * time.Second

// ErrIntervalRange reports an interval that is too long.
var ErrIntervalRange = errors.New("the interval is too long")

// An Interval is a number of months, of days and of nanoseconds, which are kept apart because
// months and days vary in length. For comparing, a month is 30 days and a day 24 hours.
type Interval struct {
	// The length comes first, so that an order by fields is the order by length.
	wholeDays    int64
	rest         time.Duration // from 0 to a day
	months, days int32
}

// NewInterval returns an interval, or [ErrIntervalRange].
func NewInterval(months, days int64, clock time.Duration) (Interval, error) {
	if months != int64(int32(months)) || days != int64(int32(days)) {
		return Interval{}, ErrIntervalRange
	}
	in := Interval{30*months + days + int64(clock/day), clock % day, int32(months), int32(days)}
	if in.rest < 0 {
		in.wholeDays, in.rest = in.wholeDays-1, in.rest+day
	}
	return in, nil
}

// Parts returns what the interval was made of.
func (in Interval) Parts() (months, days int64, clock time.Duration) {
	months, days = int64(in.months), int64(in.days)
	return months, days, time.Duration(in.wholeDays-30*months-days)*day + in.rest
}

// Compare returns -1, 0 or 1 as in is shorter than, as long as, or longer than other.
func (in Interval) Compare(other Interval) int {
	return cmp.Or(cmp.Compare(in.wholeDays, other.wholeDays), cmp.Compare(in.rest, other.rest))
}

// Length returns what intervals are compared by: whole days, and the rest, which is less than a day.
func (in Interval) Length() (days int64, rest time.Duration) { return in.wholeDays, in.rest }

// Duration returns the length, and whether it fits.
func (in Interval) Duration() (time.Duration, bool) {
	const most = int64(math.MaxInt64 / day)
	return time.Duration(in.wholeDays)*day + in.rest, -most <= in.wholeDays && in.wholeDays < most
}

// String spells the interval as in "1 year 2 months 3 days 04:05:06.5".
func (in Interval) String() string {
	months, days, clock := in.Parts()
	var words []string
	for i, count := range []int64{months / 12, months % 12, days} {
		unit := [...]string{"year", "month", "day"}[i]
		if count != 1 && count != -1 {
			unit += "s"
		}
		if count != 0 {
			words = append(words, fmt.Sprint(count, " ", unit))
		}
	}
	if clock != 0 || words == nil {
		words = append(words, FormatClock(clock))
	}
	return strings.Join(words, " ")
}

// FormatClock spells a duration as in "04:05:06.5".
func FormatClock(d time.Duration) string {
	sign, size := "", uint64(d)
	if d < 0 {
		sign, size = "-", -size
	}
	seconds := size / 1e9
	fraction := strings.TrimRight(fmt.Sprintf(".%09d", size%1e9), ".0")
	return fmt.Sprintf("%s%02d:%02d:%02d%s", sign, seconds/3600, seconds/60%60, seconds%60, fraction)
}

// MarshalText implements encoding.TextMarshaler.
func (in Interval) MarshalText() ([]byte, error) { return []byte(in.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (in *Interval) UnmarshalText(text []byte) (err error) {
	*in, err = ParseInterval(string(text))
	return err
}

// A Unit is a unit of time. One of its three sizes is set.
type Unit struct {
	Name         string
	Months, Days int64
	Clock        time.Duration
}

var units = func() map[string]Unit {
	byName := map[string]Unit{}
	for spellings, unit := range map[string]Unit{
		"millennium millennia millenniums mil mils": {Months: 12000},
		"century centuries cent c":                  {Months: 1200},
		"decade decades dec decs":                   {Months: 120},
		"year years y yr yrs":                       {Months: 12},
		"quarter quarters":                          {Months: 3},
		"month months mon mons":                     {Months: 1},
		"week weeks w weekofyear":                   {Days: 7},
		"day days d dayofmonth":                     {Days: 1},
		"hour hours h hr hrs":                       {Clock: time.Hour},
		"minute minutes m min mins":                 {Clock: time.Minute},
		"second seconds s sec secs":                 {Clock: time.Second},
		"millisecond milliseconds ms msec msecs":    {Clock: time.Millisecond},
		"microsecond microseconds us µs usec usecs": {Clock: time.Microsecond},
		"nanosecond nanoseconds ns":                 {Clock: time.Nanosecond},
	} {
		names := strings.Fields(spellings)
		unit.Name = names[0]
		for _, name := range names {
			byName[name] = unit
		}
	}
	return byName
}()

// UnitNamed returns the unit that a word such as "day", "Months" or "ms" stands for.
func UnitNamed(word string) (Unit, bool) {
	unit, ok := units[strings.ToLower(word)]
	return unit, ok
}

var intervalTerm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*([-+]?)(?:(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d+)?))?|(\d+\.?\d*|\.\d+)\s*(\pL+))\s*`)
})

// ParseInterval reads text such as "1 month", "2 days 03:00:00", "1.5 hours ago" or "1h30m".
func ParseInterval(text string) (Interval, error) {
	rest, ago := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")
	if d, err := time.ParseDuration(rest); err == nil && !ago {
		return NewInterval(0, 0, d)
	}
	var sum intervalSum
	for first := true; first || rest != ""; first = false {
		term := intervalTerm().FindStringSubmatch(rest)
		if term == nil || term[6] != "" && units[term[6]].Name == "" {
			return Interval{}, fmt.Errorf("%q is not an interval such as '3 days' or '1 hour 30 minutes'", text)
		}
		negative := (term[1] == "-") != ago
		sum.add(term[2], negative, units["hour"])
		sum.add(term[3], negative, units["minute"])
		sum.add(term[4], negative, units["second"])
		sum.add(term[5], negative, units[term[6]])
		rest = rest[len(term[0]):]
	}
	if !sum.months.IsInt64() || !sum.days.IsInt64() || !sum.clock.IsInt64() {
		return Interval{}, ErrIntervalRange
	}
	return NewInterval(sum.months.Int64(), sum.days.Int64(), time.Duration(sum.clock.Int64()))
}

type intervalSum struct{ months, days, clock big.Int }

// add adds so many of a unit. A fraction of a month goes to days, and one of a day to the clock.
func (s *intervalSum) add(number string, negative bool, unit Unit) {
	count, ok := new(big.Rat).SetString(number)
	if !ok {
		return
	}
	if negative {
		count.Neg(count)
	}
	carry := new(big.Rat)
	step := func(total *big.Int, size, perCarried int64) {
		carry.Mul(carry, big.NewRat(perCarried, 1))
		carry.Add(carry, new(big.Rat).Mul(count, big.NewRat(size, 1)))
		whole := new(big.Int).Quo(carry.Num(), carry.Denom())
		total.Add(total, whole)
		carry.Sub(carry, new(big.Rat).SetInt(whole))
	}
	step(&s.months, unit.Months, 0)
	step(&s.days, unit.Days, 30)
	step(&s.clock, int64(unit.Clock), int64(day))
}
