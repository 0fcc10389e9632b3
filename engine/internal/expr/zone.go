package expr

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that a zone is known on a machine that has no list of them

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/date"
)

// A clock reading is a time.Time in UTC that shows what a clock in some zone shows.
// Calendar arithmetic is done on clock readings, and inZone takes them back.

func floorMod(x, unit int64) int64 {
	rest := x % unit
	return rest + unit&(rest>>63)
}

func floorDiv(x, unit int64) int64 { return (x - floorMod(x, unit)) / unit }

func offsetAt(seconds int64, zone *time.Location) int64 {
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return int64(offset)
}

func sameOffset(a, b time.Time) bool {
	_, first := a.Zone()
	_, second := b.Zone()
	return first == second
}

// localSeconds returns the Unix time of the clock reading of time i.
func localSeconds(v *column.Vector, i int) int64 {
	if zone := v.ZoneAt(i); zone != nil {
		return v.Ints[i] + offsetAt(v.Ints[i], zone)
	}
	return v.Ints[i]
}

func clockAt(v *column.Vector, i int) time.Time {
	return time.Unix(localSeconds(v, i), int64(v.Nano(i))).UTC()
}

// inZone returns the instant of a clock reading. Of one that occurs twice it returns the
// later, and one that the clocks skip is read with the offset from before the change.
func inZone(clock time.Time, zone *time.Location) time.Time {
	if zone == nil || zone == time.UTC {
		return clock
	}
	seconds := clock.Unix()
	offset := offsetAt(seconds+date.Seconds, zone)
	if offsetAt(seconds-offset, zone) != offset {
		offset = offsetAt(seconds-date.Seconds, zone)
	}
	return clock.Add(-time.Duration(offset) * time.Second).In(zone)
}

// firstInZone is inZone, but returns the earlier of two instants.
func firstInZone(clock time.Time, zone *time.Location) time.Time {
	if zone == nil || zone == time.UTC {
		return clock
	}
	offset := offsetAt(clock.Unix()-date.Seconds, zone)
	if offsetAt(clock.Unix()-offset, zone) != offset {
		return inZone(clock, zone)
	}
	return clock.Add(-time.Duration(offset) * time.Second).In(zone)
}

// zones has one pointer for each name and each offset, since vectors tell zones apart by pointer.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if strings.EqualFold(name, "utc") || strings.EqualFold(name, "z") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("%.80q is not the name of a time zone, such as 'Europe/Oslo' or 'UTC'", name)
	}
	known, _ := zones.LoadOrStore(strings.Clone(name), zone)
	return known.(*time.Location), nil
}

func fixedZone(offset int) *time.Location {
	if offset == 0 {
		return time.UTC
	}
	zone, ok := zones.Load(offset)
	if !ok {
		zone, _ = zones.LoadOrStore(offset, time.FixedZone("", offset))
	}
	return zone.(*time.Location)
}
