package recurring

import (
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The grammar is that of the fugit gem, which sidekiq-cron and sidekiq-scheduler use.
// No Go library has its ranges that wrap, its `%`, `&` and `~`, or its days from the month's end.

// field describes one column of a cron line.
type field struct {
	name        string
	first, last int
	// wraps lets last+1 stand for first, as 24 does for midnight and 7 for Sunday.
	wraps bool
	// names stand for the values from first on.
	names []string
}

var (
	secondField  = field{name: "second", last: 59}
	minuteField  = field{name: "minute", last: 59}
	hourField    = field{name: "hour", last: 23, wraps: true}
	dayField     = field{name: "day of the month", first: 1, last: 31}
	monthField   = field{name: "month", first: 1, last: 12, names: strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")}
	weekdayField = field{name: "day of the week", last: 6, wraps: true, names: strings.Fields("sun mon tue wed thu fri sat")}
)

var (
	// rangeForm has the start, the separator, the end and the step.
	rangeForm = regexp.MustCompile(`^(\*|\?|-?\w+)?(?:([-~])(-?\w+)?)?(?:/(\d{1,9}))?$`)
	// someWeeksForm has the weekday, and its place in the month or else the weeks and their offset.
	someWeeksForm = regexp.MustCompile(`^(\w+)(?:#(-?[1-5]|l|last)|%([1-9]\d?)(?:\+(\d\d?))?)$`)
)

// parseCalendar reads five fields, or six that start with the second. seed settles what `~` picks.
func parseCalendar(fields []string, seed string) (*calendar, error) {
	if len(fields) == 5 {
		fields = slices.Insert(fields, 0, "0")
	}
	if len(fields) != 6 {
		return nil, errors.New("it needs 5 fields (minute, hour, day of the month, month, day of the week), or 6 with the second first")
	}
	days, dayMark := strings.CutSuffix(fields[3], "&")
	weekdays, weekdayMark := strings.CutSuffix(fields[5], "&")
	c := &calendar{bothDays: dayMark || weekdayMark}
	var errs [6]error
	c.seconds, errs[0] = secondField.list(fields[0], seed)
	c.minutes, errs[1] = minuteField.list(fields[1], seed)
	c.hours, errs[2] = hourField.list(fields[2], seed)
	c.months, errs[4] = monthField.list(fields[4], seed)
	c.days, errs[3] = dayField.list(days, seed)
	c.weekdays, errs[5] = parseWeekdays(weekdays, seed)
	if isAny(days) {
		c.days = nil
	}
	if isAny(weekdays) {
		c.weekdays = nil
	}
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func items(list string) []string {
	parts := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' })
	if len(parts) == 0 {
		return []string{list}
	}
	return parts
}

// isAny reports whether a field leaves the choice of days to the other one.
func isAny(list string) bool {
	return slices.ContainsFunc(items(list), func(item string) bool {
		item = strings.TrimSuffix(item, "/1")
		return item == "*" || item == "?" || item == ""
	})
}

func parseWeekdays(list, seed string) (weekdays []weekday, err error) {
	for _, item := range items(list) {
		var some weekday
		if parts := someWeeksForm.FindStringSubmatch(item); parts != nil {
			item, some = parts[1], weekday{nth: number(parts[2]), weeks: number(parts[3]), offset: number(parts[4])}
			if strings.HasPrefix(parts[2], "l") {
				some.nth = -1
			}
		}
		days, err := weekdayField.expand(item, seed)
		if err != nil {
			return nil, err
		}
		for _, day := range days {
			some.day = time.Weekday(day)
			weekdays = append(weekdays, some)
		}
	}
	return weekdays, nil
}

func (f field) list(list, seed string) (values []int, err error) {
	for _, item := range items(list) {
		more, err := f.expand(item, seed)
		if err != nil {
			return nil, err
		}
		values = append(values, more...)
	}
	slices.Sort(values)
	return slices.Compact(values), nil
}

// expand returns the values of one item of a list.
func (f field) expand(item, seed string) ([]int, error) {
	parts := rangeForm.FindStringSubmatch(item)
	if parts == nil || item == "" || parts[2] == "-" && (parts[1] == "" || parts[3] == "") {
		return nil, f.refuse(item)
	}
	start, separator, end, hasStep := parts[1], parts[2], parts[3], parts[4] != ""
	step := max(1, number(parts[4]))
	if hasStep && number(parts[4]) == 0 {
		return nil, fmt.Errorf("the step in %q must be at least 1", item)
	}
	if start == "*" || start == "?" {
		start = ""
	}
	if separator == "" && !hasStep {
		end = start
	}
	span, err := f.span(start, end)
	if err != nil {
		return nil, err
	}
	if separator == "~" {
		if !hasStep {
			step = len(span)
		}
		span = span[pick(seed+f.name, min(step, len(span))):]
	}
	var values []int
	for i := 0; i < len(span); i += step {
		values = append(values, span[i])
	}
	return values, nil
}

// span returns the values from start to end, going round if it must. An empty bound is the field's own.
func (f field) span(start, end string) (span []int, err error) {
	from, err := f.value(start, f.first)
	if err != nil {
		return nil, err
	}
	to, err := f.value(end, f.last)
	if err != nil {
		return nil, err
	}
	first, size := f.first, f.last-f.first+1
	switch {
	case from < 0 && to > 0 && end != "":
		return nil, fmt.Errorf("the range %s-%s counts from the month's end, so it must end that way too", start, end)
	case from < 0:
		first, to = -size, min(to, -1)
	case to < 0: // As in 25-L.
		to = f.last
	}
	if to < from {
		to += size
	}
	for value := from; value <= to; value++ {
		span = append(span, first+(value-first)%size)
	}
	return span, nil
}

func (f field) value(word string, missing int) (int, error) {
	if word == "" {
		return missing, nil
	}
	if i := slices.Index(f.names, word); i >= 0 {
		return f.first + i, nil
	}
	value, err := strconv.Atoi(word)
	isDay := f.name == dayField.name
	switch {
	case isDay && (word == "l" || word == "last"):
		return -1, nil
	case err != nil:
	case value >= f.first && value <= f.last, f.wraps && value == f.last+1, isDay && value < 0 && value >= -f.last:
		return value, nil
	}
	return 0, f.refuse(word)
}

func (f field) refuse(word string) error {
	allowed := fmt.Sprintf("%d to %d", f.first, f.last)
	if f.names != nil {
		allowed += fmt.Sprintf(", or %s to %s", f.names[0], f.names[len(f.names)-1])
	}
	return fmt.Errorf("%q is not a valid %s, which runs from %s", word, f.name, allowed)
}

// pick stands in for chance, since every process has to come to the same ticks.
func pick(seed string, choices int) int {
	hash := fnv.New32a()
	hash.Write([]byte(seed))
	return int(hash.Sum32() >> 1 % uint32(choices))
}

// number reads digits that a pattern has matched, and gives 0 for anything else.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
