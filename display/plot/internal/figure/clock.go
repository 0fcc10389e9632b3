package figure

import (
	"math"
	"strings"
	"time"
)

// Lengths of time, in seconds.
const (
	minute = 60.0
	hour   = 60 * minute
	day    = 24 * hour
	month  = 30 * day
	year   = 365 * day
)

// Seconds places an instant on a Time axis.
func Seconds(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }

func (a Axis) time(seconds float64) time.Time {
	whole, part := math.Modf(seconds)
	return time.Unix(int64(whole), int64(part*1e9)).Round(time.Microsecond).In(a.Zone)
}

// Origin returns a round value at or below the axis's start, for bins of the given width.
func (a Axis) Origin(width float64) float64 {
	offset := 0
	if a.Unit == Time { // days start at local midnight
		_, offset = a.time(a.Min).Zone()
		if width == 7*day || width == 14*day {
			offset += 3 * day // and weeks on Monday, though 1970 began on a Thursday
		}
	}
	return math.Floor((a.Min+float64(offset))/width+1e-9)*width - float64(offset)
}

// clockStep returns the least length of time that is round on a clock or calendar.
func clockStep(least float64) float64 {
	for _, step := range []float64{
		2, 5, 10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
		hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day, 14 * day,
		month, 2 * month, 3 * month, 6 * month, year,
	} {
		if step >= least {
			return step
		}
	}
	return roundUp(least/year) * year
}

// timeTicks counts by the calendar of the axis's zone, so that ticks stay round
// across months of different lengths and changes of the clocks.
func (a Axis) timeTicks(step float64) []Tick {
	start := a.time(a.Min)
	y, m, d := start.Date()
	nth := func(i int) time.Time {
		switch {
		case step >= year:
			years := int(step / year)
			return time.Date(y/years*years+i*years, 1, 1, 0, 0, 0, 0, a.Zone)
		case step >= month:
			return time.Date(y, time.Month(1+i*int(step/month)), 1, 0, 0, 0, 0, a.Zone)
		case step >= day:
			return time.Date(y, m, d+i*int(step/day), 0, 0, 0, 0, a.Zone)
		case step >= hour:
			return time.Date(y, m, d, i*int(step/hour), 0, 0, 0, a.Zone)
		}
		return a.time(a.Origin(step) + float64(i)*step)
	}
	var ticks []Tick
	var last time.Time
	for i := 0; i < 100 && Seconds(nth(i)) <= a.Max; i++ {
		if t := nth(i); Seconds(t) >= a.Min && (ticks == nil || t.After(last)) {
			ticks = append(ticks, Tick{Seconds(t), t.Format(tickLayout(step, t, last, ticks == nil))})
			last = t
		}
	}
	return ticks
}

// tickLayout names the day or the year only where it changes.
func tickLayout(step float64, t, last time.Time, first bool) string {
	newYear := first || t.Year() != last.Year()
	switch {
	case step >= year:
		return "2006"
	case step >= month && newYear:
		return "Jan 2006"
	case step >= month:
		return "Jan"
	case step >= day && newYear:
		return "2 Jan 2006"
	case step >= day:
		return "2 Jan"
	case newYear || t.YearDay() != last.YearDay():
		return "2 Jan " + clockLayout(step)
	}
	return clockLayout(step)
}

func clockLayout(step float64) string {
	switch {
	case step >= minute:
		return "15:04"
	case step >= 1:
		return "15:04:05"
	}
	return "15:04:05.999999"
}

func fullLayout(step float64) string {
	if step >= day {
		return time.DateOnly
	}
	return time.DateOnly + " " + clockLayout(step)
}

func formatDuration(seconds float64) string {
	text := time.Duration(math.Round(seconds * 1e9)).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
