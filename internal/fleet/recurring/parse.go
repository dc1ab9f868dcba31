package recurring

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // The images carry no zone files.
)

var (
	descriptors = map[string]string{
		"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
		"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@noon": "0 12 * * *", "@hourly": "0 * * * *",
	}
	// offsetZone has the sign, the hours and the minutes.
	offsetZone = regexp.MustCompile(`^([-+])([01]\d|2[0-4]):?([0-5]\d)$`)
	// namedZone tells a zone, even a misspelt one, from a field.
	namedZone = regexp.MustCompile(`^[A-Za-z][-+\w]*(/[A-Za-z][-+\w]*)+$`)
	// prose starts with a word, which no cron line does.
	prose = regexp.MustCompile(`^[A-Za-z]{2,}\b`)
	// anyDate is where the search for a first tick starts, so that a line's validity does not depend on the day.
	anyDate = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// Parse reads a cron line, which may end in a zone, or a descriptor. An empty timeZone is UTC.
func Parse(schedule, timeZone string) (Schedule, error) { return parseFor("", schedule, timeZone) }

// parseFor is Parse for the named job, on which the values that `~` picks depend.
func parseFor(name, schedule, timeZone string) (Schedule, error) {
	zone, err := loadZone(timeZone)
	if err != nil {
		return Schedule{}, fmt.Errorf("spec.timeZone: %w", err)
	}
	parsed, err := parse(strings.TrimSpace(schedule), zone, name)
	if err != nil {
		return Schedule{}, fmt.Errorf("spec.schedule: %q: %w", schedule, err)
	}
	return parsed, nil
}

func parse(schedule string, zone *time.Location, seed string) (Schedule, error) {
	fields := strings.Fields(schedule)
	switch {
	case strings.Contains(schedule, "TZ="):
		return Schedule{}, errors.New("set the zone in timeZone")
	case prose.MatchString(schedule):
		return Schedule{}, refuseProse(schedule)
	case strings.HasPrefix(schedule, "@every"):
		every, err := time.ParseDuration(strings.Join(fields[1:], " "))
		if err != nil || every < time.Second || every%time.Second != 0 {
			return Schedule{}, errors.New("@every takes a duration in whole seconds, such as 10s or 1h30m")
		}
		return Schedule{every: every}, nil
	case strings.HasPrefix(schedule, "@"):
		line, known := descriptors[fields[0]]
		if !known {
			return Schedule{}, errors.New("the names are @hourly, @daily, @midnight, @noon, @weekly, @monthly, @yearly, @annually and @every")
		}
		fields = append(strings.Fields(line), fields[1:]...)
	}
	fields, zone, err := cutZone(fields, zone)
	if err != nil {
		return Schedule{}, err
	}
	calendar, err := parseCalendar(fields, seed)
	if err != nil {
		return Schedule{}, err
	}
	if _, found := calendar.next(anyDate); !found {
		return Schedule{}, errors.New("no date matches it")
	}
	return Schedule{calendar: calendar, zone: zone}, nil
}

// cutZone takes a zone off the end of a line. It replaces only UTC, which is what an unset timeZone becomes.
func cutZone(fields []string, given *time.Location) ([]string, *time.Location, error) {
	if len(fields) <= 5 {
		return fields, given, nil
	}
	last := fields[len(fields)-1]
	zone, err := loadZone(last)
	if parts := offsetZone.FindStringSubmatch(last); parts != nil {
		zone, err = time.FixedZone(last, number(parts[1]+"60")*(60*number(parts[2])+number(parts[3]))), nil
	}
	switch {
	case err != nil && (len(fields) == 7 || namedZone.MatchString(last)):
		return nil, nil, err
	case err != nil:
		return fields, given, nil
	case given != time.UTC && given.String() != zone.String():
		return nil, nil, fmt.Errorf("its zone is %s and timeZone is %s: keep one", zone, given)
	}
	return fields[:len(fields)-1], zone, nil
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%q is not an IANA time zone, such as Europe/Paris", name)
	}
	return zone, nil
}

func refuseProse(schedule string) error {
	if line, ok := LineFor(schedule); ok {
		return fmt.Errorf("a schedule is a cron line, and not prose: write %q", line)
	}
	return errors.New(`a schedule is a cron line, such as "0 4 * * *", and not prose: in the app's console, Fugit.parse(prose).to_cron_s gives the line`)
}
