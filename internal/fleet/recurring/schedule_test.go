package recurring

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return parsed
}

func TestNext(t *testing.T) {
	for name, tc := range map[string]struct {
		schedule, zone, after string
		want                  []string
	}{
		"weekdays in a zone": {"0 7 * * 1-5", "Asia/Tokyo", "2027-01-01T06:00:00+09:00",
			[]string{"2027-01-01T07:00:00+09:00", "2027-01-04T07:00:00+09:00"}},
		"every, from the epoch": {" @every 10s\n", "", "2027-01-01T00:00:07.5Z",
			[]string{"2027-01-01T00:00:10Z", "2027-01-01T00:00:20Z"}},
		"a skipped time fires as the clocks jump": {"30 2 * * *", "America/New_York", "2027-03-13T12:00:00-05:00",
			[]string{"2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"}},
		"several skipped times fire once": {"0,30 2,3 * * *", "America/New_York", "2027-03-13T12:00:00-05:00",
			[]string{"2027-03-14T03:00:00-04:00", "2027-03-14T03:30:00-04:00"}},
		"a skipped midnight": {"@daily", "America/Santiago", "2027-09-04T12:00:00-04:00",
			[]string{"2027-09-05T01:00:00-03:00", "2027-09-06T00:00:00-03:00"}},
		"a repeated time fires once": {"30 1 * * *", "America/New_York", "2027-11-06T12:00:00-04:00",
			[]string{"2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"}},
		"starting inside the repeat": {"30 1 * * *", "America/New_York", "2027-11-07T01:10:00-05:00",
			[]string{"2027-11-08T01:30:00-05:00"}},
		"hourly runs through the repeat": {"30 * * * *", "America/New_York", "2027-11-07T01:00:00-04:00",
			[]string{"2027-11-07T01:30:00-04:00", "2027-11-07T01:30:00-05:00", "2027-11-07T02:30:00-05:00"}},
		"hourly runs through the gap": {"30 * * * *", "America/New_York", "2027-03-14T01:00:00-05:00",
			[]string{"2027-03-14T01:30:00-05:00", "2027-03-14T03:30:00-04:00"}},
		"the last day of a leap year": {"0 12 * * *", "Europe/Paris", "2040-12-30T13:00:00+01:00",
			[]string{"2040-12-31T12:00:00+01:00", "2041-01-01T12:00:00+01:00"}},
		"a zone in the line":    {"0 5 * * * Asia/Tokyo", "UTC", "2027-01-01T06:00:00+09:00", []string{"2027-01-02T05:00:00+09:00"}},
		"an offset in the line": {"@noon -03:30", "", "2027-01-01T00:00:00Z", []string{"2027-01-01T12:00:00-03:30"}},
		"every other week": {"0 0 * * sun%2,mon%2+1", "", "2027-01-01T00:00:00Z",
			[]string{"2027-01-10T00:00:00Z", "2027-01-11T00:00:00Z", "2027-01-24T00:00:00Z"}},
		"both day fields": {"0 0 13 * fri&", "", "2027-01-01T00:00:00Z", []string{"2027-08-13T00:00:00Z", "2028-10-13T00:00:00Z"}},
		"a question mark, and a step with no end": {"0 0 ? * 1/2", "", "2027-01-02T00:00:00Z",
			[]string{"2027-01-04T00:00:00Z", "2027-01-06T00:00:00Z", "2027-01-08T00:00:00Z", "2027-01-11T00:00:00Z"}},
		"leap days": {"0 0 29 2 *", "Europe/Paris", "2027-01-01T00:00:00Z",
			[]string{"2028-02-29T00:00:00+01:00", "2032-02-29T00:00:00+01:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			schedule, err := Parse(tc.schedule, tc.zone)
			require.NoError(t, err)
			tick := at(t, tc.after)
			for _, want := range tc.want {
				tick = schedule.Next(tick)
				assert.Equal(t, at(t, want).UTC(), tick)
			}
		})
	}
}

func TestParseNamesTheMistake(t *testing.T) {
	for _, tc := range [][3]string{
		{"0 7 * *", "UTC", "it needs 5 fields"},
		{"61 * * * *", "UTC", `"61" is not a valid minute, which runs from 0 to 59`},
		{"0 0 30 2 *", "UTC", "no date matches"},
		{", * * * *", "UTC", "spec.schedule"},
		{"@every 500ms", "UTC", "whole seconds"},
		{"@every soon", "UTC", "whole seconds"},
		{"*/0 * * * *", "UTC", "at least 1"},
		{"0 0 * * mon#6", "UTC", `"mon#6" is not a valid day of the week`},
		{"0 0 -3-5 * *", "UTC", "must end that way too"},
		{"@reboot", "UTC", "@hourly"},
		{"0 5 * * * Mars/Olympus", "UTC", `"Mars/Olympus" is not an IANA time zone`},
		{"0 5 * * * Europe/Lisbon", "Asia/Tokyo", "keep one"},
		{"every day at 4am", "UTC", `write "0 4 * * *"`},
		{"every other full moon", "UTC", "Fugit.parse"},
		{"TZ=UTC", "UTC", "timeZone"},
		{"@daily", "Mars/Olympus", `spec.timeZone: "Mars/Olympus"`},
		{"@daily", "Local", "IANA"},
	} {
		_, err := Parse(tc[0], tc[1])
		assert.ErrorContains(t, err, tc[2], tc[0])
	}
}

// Operators agree on ticks only if these do not depend on when each started counting.
func TestTicksDoNotDependOnTheStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schedule, err := Parse(
			rapid.SampledFrom([]string{"30 1,2 * * *", "*/20 * * * *", "@daily", "15 0-3 * * 0", "@every 7h"}).Draw(t, "schedule"),
			rapid.SampledFrom([]string{"UTC", "America/New_York", "Australia/Lord_Howe", "America/Santiago"}).Draw(t, "zone"))
		require.NoError(t, err)
		tick := schedule.Next(time.Unix(rapid.Int64Range(1.8e9, 2.3e9).Draw(t, "start"), 0))
		first := tick
		for range 400 {
			next := schedule.Next(tick)
			require.True(t, next.After(tick))
			require.Equal(t, next, schedule.Next(next.Add(-time.Millisecond)))
			tick = next
		}
		require.Equal(t, tick, schedule.Latest(first, tick))
		require.Equal(t, tick, schedule.Latest(first, schedule.Next(tick).Add(-time.Millisecond)))
	})
}

func FuzzParse(f *testing.F) {
	f.Add("0 7 * * 1-5")
	f.Add("*/20 0~30 22-2 -7-L * mon#1,fri%2+1& Asia/Tokyo")
	f.Add("every monday at 5:30pm")
	f.Add("@every 10s")
	f.Fuzz(func(t *testing.T, text string) {
		if schedule, err := Parse(text, "Europe/Paris"); err == nil {
			now := time.Unix(1.8e9, 0)
			assert.True(t, schedule.Next(now).After(now))
		}
	})
}
