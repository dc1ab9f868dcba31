package format

import "strings"

// delayedField marks a job that has left a Bucket without the hooks that the stock
// schedulers run then. The Ruby and PHP runners run them when they see it.
const delayedField = "was_delayed"

// MarkDelayed returns the payload of a job that Drover takes out of a Bucket.
func MarkDelayed(payload string) string { return edit(payload, field{delayedField, "true"}) }

// SchedulerLock exists while a resque-scheduler promotes the Buckets. That gem puts the prefix in twice.
func (k *Keys) SchedulerLock() string {
	return strings.Repeat(k.Prefix, 2) + "resque_scheduler_master_lock"
}

// IsStockPause reports whether a value of Keys.StockPause pauses the workers.
func IsStockPause(value string) bool { return strings.EqualFold(strings.TrimSpace(value), "true") }

// failedSuffix ends the name of each list in which Resque's RedisMultiQueue backend keeps one list's failures.
const failedSuffix = "_failed"

// FailedLists is the set of those names. It is empty in a format that has none.
func (k *Keys) FailedLists() string {
	if k.Dead.Kind != List {
		return ""
	}
	return k.Prefix + "failed_queues"
}

// FailedListOwner returns the list whose failures a member of FailedLists holds.
func FailedListOwner(name string) (list string, found bool) {
	return strings.CutSuffix(name, failedSuffix)
}

// DeadOf returns the failures that RedisMultiQueue keeps for one list.
func (k *Keys) DeadOf(list string) Collection {
	dead := k.Dead
	dead.Key = k.Prefix + list + failedSuffix
	return dead
}
