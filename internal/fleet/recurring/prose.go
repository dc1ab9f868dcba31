package recurring

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	intervalProse = regexp.MustCompile(`^every (\d{1,4})? ?(s|sec|second|m|min|minute|h|hour)s?$`)
	// datedProse has the days and the times of day.
	datedProse = regexp.MustCompile(`^every (.+?)(?: at (.+))?$`)
	// clockProse has the hour, the minute and the half of the day.
	clockProse     = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d))? ?(am|pm)?$`)
	monthDayProse  = regexp.MustCompile(`^month on (?:the |day )?(\d\d?)(?:st|nd|rd|th)?$`)
	proseSeparator = regexp.MustCompile(`,? and |, ?`)

	// periods give the last three fields of a line.
	periods = map[string]string{"day": "* * *", "weekday": "* * 1-5", "week": "* * 0", "month": "1 * *", "year": "1 1 *"}
)

// LineFor returns the cron line for the plainest kinds of prose, such as "every day at 4am".
func LineFor(prose string) (line string, ok bool) {
	words, zone := strings.Fields(prose), ""
	if n := len(words); n > 2 && strings.Contains(words[n-1], "/") || n > 2 && words[n-1] == "UTC" {
		words, zone = words[:n-1], " "+words[n-1]
	}
	prose = strings.TrimSuffix(strings.ToLower(strings.Join(words, " ")), " in")
	if parts := intervalProse.FindStringSubmatch(prose); parts != nil {
		line, ok = intervalLine(number(cmp.Or(parts[1], "1")), parts[2][0])
	} else if parts := datedProse.FindStringSubmatch(prose); parts != nil {
		dates, clocks := dateFields(parts[1]), clockFields(cmp.Or(parts[2], "midnight"))
		line, ok = clocks+" "+dates, dates != "" && clocks != ""
	}
	if !ok {
		return "", false
	}
	return line + zone, true
}

func intervalLine(count int, unit byte) (line string, ok bool) {
	step := "*"
	if count > 1 {
		step = "*/" + strconv.Itoa(count)
	}
	switch {
	case count == 0:
		return "", false
	case unit == 'h':
		return "0 " + step + " * * *", count <= 24
	case unit == 'm':
		return step + " * * * *", count <= 60
	}
	return step + " * * * * *", count <= 60
}

// dateFields returns the last three fields, or nothing.
func dateFields(prose string) string {
	if fields, found := periods[prose]; found {
		return fields
	}
	if parts := monthDayProse.FindStringSubmatch(prose); parts != nil {
		return parts[1] + " * *"
	}
	var days []string
	for _, name := range proseSeparator.Split(prose, -1) {
		day := slices.IndexFunc(weekdayField.names, func(short string) bool { return strings.HasPrefix(name, short) })
		if day < 0 || !strings.HasPrefix(strings.ToLower(time.Weekday(day).String())+"s", name) {
			return ""
		}
		days = append(days, weekdayField.names[day])
	}
	return "* * " + strings.Join(days, ",")
}

// clockFields returns the minute and hour fields, or nothing. One line can hold only times with the same minute.
func clockFields(prose string) string {
	var hours []string
	var minute int
	prose = strings.NewReplacer("noon", "12pm", "midnight", "12am").Replace(prose)
	for i, clock := range proseSeparator.Split(prose, -1) {
		parts := clockProse.FindStringSubmatch(clock)
		if parts == nil || i > 0 && number(parts[2]) != minute {
			return ""
		}
		hour := number(parts[1])
		if hour > 24 || hour > 12 && parts[3] != "" {
			return ""
		}
		switch parts[3] {
		case "am":
			hour %= 12
		case "pm":
			hour = hour%12 + 12
		}
		hours, minute = append(hours, strconv.Itoa(hour)), number(parts[2])
	}
	return fmt.Sprintf("%d %s", minute, strings.Join(hours, ","))
}
