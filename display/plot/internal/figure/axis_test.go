package figure

import (
	"strings"
	"testing"
	"time"
)

func TestTicks(t *testing.T) {
	east := time.FixedZone("", 5*3600+1800)
	times := func(from, to string, zone *time.Location) Axis {
		a, _ := time.ParseInLocation(time.DateTime, from, zone)
		b, _ := time.ParseInLocation(time.DateTime, to, zone)
		return Axis{Unit: Time, Min: Seconds(a), Max: Seconds(b), Zone: zone}
	}
	for want, axis := range map[string]Axis{
		"0|0.1|0.2|0.3":                       {Min: 0, Max: 0.3},
		"-5|0|5|10":                           {Min: -7, Max: 11},
		"2019|2020|2021":                      {Unit: Integer, Min: 2019, Max: 2021},
		"0|10,000|20,000|30,000":              {Min: 0, Max: 35000},
		"0|0.5M|1.0M|1.5M":                    {Min: 0, Max: 1.6e6},
		"1,000,001|1,000,002":                 {Unit: Integer, Min: 1000001, Max: 1000002},
		"0|1e-09|2e-09|3e-09":                 {Min: 0, Max: 3e-9},
		"0s|30m|1h|1h30m":                     {Unit: Duration, Min: 0, Max: 6000},
		"1960|1980|2000|2020":                 times("1955-06-01 00:00:00", "2024-01-01 00:00:00", time.UTC),
		"Nov 2024|Dec|Jan 2025|Feb":           times("2024-10-20 00:00:00", "2025-02-10 00:00:00", time.UTC),
		"27 Feb 2024|28 Feb|29 Feb|1 Mar":     times("2024-02-27 00:00:00", "2024-03-01 00:00:00", time.UTC),
		"1 Mar 18:00|21:00|2 Mar 00:00|03:00": times("2025-03-01 17:00:00", "2025-03-02 04:00:00", east),
	} {
		var labels []string
		for _, tick := range axis.Ticks(5) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
