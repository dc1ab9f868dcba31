package format

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStockTimesAreReadInTheirOwnZones(t *testing.T) {
	check := func(at time.Time, places ...string) {
		for _, place := range places {
			zone, err := time.LoadLocation(place)
			require.NoError(t, err)
			for _, layout := range []string{
				time.RFC3339, "2006/01/02 15:04:05 MST", "Mon Jan 02 15:04:05 MST 2006", "Mon Jan 02 2006 15:04:05 GMT-0700 (MST)",
			} {
				text := at.In(zone).Format(layout)
				assert.WithinDuration(t, at, readResqueTime(text), time.Second, "%s in %s", text, place)
			}
		}
	}
	for _, month := range []time.Month{time.January, time.July} {
		check(time.Date(2025, month, 9, 3, 4, 5, 0, time.UTC),
			"UTC", "America/Los_Angeles", "America/Chicago", "America/St_Johns", "America/Sao_Paulo", "America/Anchorage",
			"Europe/London", "Europe/Berlin", "Europe/Athens", "Europe/Moscow", "Europe/Istanbul", "Africa/Lagos", "Asia/Kolkata",
			"Asia/Kathmandu", "Asia/Makassar", "Asia/Tokyo", "Australia/Adelaide", "Pacific/Auckland", "Pacific/Guam")
	}
	// These share their names with American zones, in which the time would be yet to come.
	check(time.Now().Add(-10*time.Minute), "Asia/Shanghai", "Asia/Manila")
	assert.Zero(t, readResqueTime("2025/01/09 03:04:05 XYZ"))
}
