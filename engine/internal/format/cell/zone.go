package cell

import (
	"encoding/json"
	"sync/atomic"
	"time"
)

// zones holds one location for each offset in minutes, so that a column's values share theirs.
var zones [2*24*60 + 1]atomic.Pointer[time.Location]

// fixedZone returns the zone at an offset in seconds, which is nil for UTC.
func fixedZone(offset int) *time.Location {
	slot := offset/60 + len(zones)/2
	switch {
	case offset == 0:
		return nil
	case offset%60 != 0 || slot < 0 || slot >= len(zones):
		return time.FixedZone("", offset)
	case zones[slot].Load() == nil:
		zones[slot].CompareAndSwap(nil, time.FixedZone("", offset))
	}
	return zones[slot].Load()
}

// A Zone is a time.Location that survives encoding/gob. The zero Zone is UTC.
type Zone struct{ location *time.Location }

// ZoneOf wraps a location, which may be nil.
func ZoneOf(location *time.Location) Zone {
	if location == time.UTC {
		return Zone{}
	}
	return Zone{location}
}

// Location returns the zone, or nil for UTC.
func (z Zone) Location() *time.Location { return z.location }

type zoneDescription struct {
	Name   string
	Fixed  bool
	Offset int
}

// GobEncode gives the zone's name, and its offset if that never changes.
func (z Zone) GobEncode() ([]byte, error) {
	if z.location == nil {
		return nil, nil
	}
	now := time.Now().In(z.location)
	start, end := now.ZoneBounds()
	_, offset := now.Zone()
	return json.Marshal(zoneDescription{z.location.String(), start.IsZero() && end.IsZero(), offset})
}

// GobDecode finds the zone in this machine's database.
func (z *Zone) GobDecode(data []byte) (err error) {
	var d zoneDescription
	if len(data) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, &d); err != nil || d.Fixed {
		z.location = time.FixedZone(d.Name, d.Offset)
		return err
	}
	z.location, err = time.LoadLocation(d.Name)
	return err
}
