package lane

import (
	"strconv"
	"time"
)

// A held job's id is its intake's number, which is about the time in ms when it was sorted, and its place in the intake.
const placesInIntake = 1000

// IsJob reports whether the text has the length of a job's id.
func IsJob(id string) bool { return len(id) == jobLength }

// JobAfter returns the id of the job that is n places after the given one in its intake.
func JobAfter(id string, n int) string {
	number, _ := strconv.ParseInt(id, 10, 64) // Only the scripts make ids.
	return strconv.FormatInt(number+int64(n), 10)
}

// SortedAt returns about when a job left its list. It is zero for text that is no id.
func SortedAt(id string) time.Time {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(number / placesInIntake)
}
