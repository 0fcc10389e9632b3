// Package date has the calendar day as users see it.
package date

import (
	"cmp"
	"fmt"
	"time"
)

// Seconds is the length of a day without a zone.
const Seconds = 24 * 60 * 60

// unixEpoch is the number of days from the zero date to 1970-01-01.
const unixEpoch = 719162

// A Date is a day of the calendar, in no zone. Dates can be compared with ==.
// The zero value is January 1 of the year 1, like that of time.Time.
type Date struct{ days int32 }

// New returns a date. A month or day outside its range carries over, as in time.Date.
func New(year int, month time.Month, day int) Date {
	return FromUnix(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix())
}

// Of returns the day that t falls on in its own zone.
func Of(t time.Time) Date { return New(t.Date()) }

// ClockOf returns what t's clock shows, as a time in UTC.
func ClockOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

// Parse reads text such as "2024-03-25".
func Parse(text string) (Date, error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return Date{}, fmt.Errorf("%q is not a date such as 2024-03-25", text)
	}
	return Of(t), nil
}

// FromUnix returns the date whose midnight in UTC is so many seconds from 1970.
func FromUnix(midnight int64) Date { return Date{int32(midnight/Seconds + unixEpoch)} }

// Unix returns the seconds from 1970 to the date's midnight in UTC.
func (d Date) Unix() int64 { return (int64(d.days) - unixEpoch) * Seconds }

// Time returns the date's midnight in UTC.
func (d Date) Time() time.Time { return time.Unix(d.Unix(), 0).UTC() }

// In returns the start of the day in a zone.
func (d Date) In(zone *time.Location) time.Time {
	year, month, day := d.Date()
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Day() != day { // the clocks skipped midnight
		_, start = start.ZoneBounds()
	}
	return start
}

// Date returns the year, month and day.
func (d Date) Date() (year int, month time.Month, day int) { return d.Time().Date() }

// Year returns the year.
func (d Date) Year() int { return d.Time().Year() }

// Month returns the month of the year.
func (d Date) Month() time.Month { return d.Time().Month() }

// Day returns the day of the month.
func (d Date) Day() int { return d.Time().Day() }

// Weekday returns the day of the week.
func (d Date) Weekday() time.Weekday { return d.Time().Weekday() }

// YearDay returns the day of the year, from 1.
func (d Date) YearDay() int { return d.Time().YearDay() }

// ISOWeek returns the year and week by ISO 8601.
func (d Date) ISOWeek() (year, week int) { return d.Time().ISOWeek() }

// AddDate returns a later or earlier date, as time.Time's AddDate does.
func (d Date) AddDate(years, months, days int) Date { return Of(d.Time().AddDate(years, months, days)) }

// DaysSince returns the number of days from e to d.
func (d Date) DaysSince(e Date) int { return int(d.days) - int(e.days) }

// Compare returns -1, 0 or 1 as d is before, on or after e.
func (d Date) Compare(e Date) int { return cmp.Compare(d.days, e.days) }

// Before reports whether d is before e.
func (d Date) Before(e Date) bool { return d.days < e.days }

// After reports whether d is after e.
func (d Date) After(e Date) bool { return d.days > e.days }

// Equal reports whether d and e are the same day.
func (d Date) Equal(e Date) bool { return d == e }

// IsZero reports whether d is the zero value.
func (d Date) IsZero() bool { return d == Date{} }

// Format spells the date by a layout of package time.
func (d Date) Format(layout string) string { return d.Time().Format(layout) }

// String spells the date as in "2024-03-25".
func (d Date) String() string { return d.Format(time.DateOnly) }

// MarshalText implements encoding.TextMarshaler.
func (d Date) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Date) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))
	return err
}
