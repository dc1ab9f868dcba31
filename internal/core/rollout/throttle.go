package rollout

import "time"

const (
	// The pod rests after a failure, twice as long for each in a row.
	firstRest    = 125 * time.Millisecond
	maxDoublings = 11
	// A class that has failed is left to the old revision for classRest. That doubles too, once it has failed
	// classPatience times in a row, which is enough to judge it by.
	classRest     = 500 * time.Millisecond
	classPatience = 12
	// passRest gives another worker the time to take a job that the pod has put back.
	passRest = 100 * time.Millisecond
	// Each second without a failure allows one more job, up to maxUnproven, or one long job would fill the trial.
	maxUnproven = 4
)

// Throttle holds back the pod on trial, which would otherwise take the more jobs the faster it failed them.
// It starts with one job, allows another for each success, and halves that at a failure. The zero value is ready.
type Throttle struct {
	earned int
	// calmSince is the latest failure, or else the first call.
	calmSince time.Time
	pod       rest
	classes   map[string]rest
}

type rest struct {
	// streak counts the failures since the last success.
	streak int
	until  time.Time
}

// Slots returns how many jobs the pod may hold now.
func (t *Throttle) Slots(now time.Time) int {
	if t.calmSince.IsZero() {
		t.calmSince = now
	}
	if now.Before(t.pod.until) {
		return 0
	}
	if t.pod.streak > 0 {
		return 1 + t.earned
	}
	return 1 + t.earned + min(int(now.Sub(t.calmSince)/time.Second), maxUnproven)
}

// Admit reports whether the pod may run a job that it has taken. If not, the job is to go back for the old revision.
// So goes any that has had trouble before, and a bad revision therefore costs no job a second attempt.
func (t *Throttle) Admit(class string, troubled bool, now time.Time) bool {
	if !troubled && !now.Before(t.classes[class].until) {
		return true
	}
	t.restUntil(now.Add(passRest))
	return false
}

// Succeeded notes a run of a pod with so many slots.
func (t *Throttle) Succeeded(class string, slots int) {
	t.earned, t.pod.streak = min(t.earned+1, slots), 0
	delete(t.classes, class)
}

// Failed notes a run.
func (t *Throttle) Failed(class string, now time.Time) {
	t.earned, t.calmSince = t.earned/2, now
	t.restUntil(now.Add(doubled(firstRest, t.pod.streak)))
	t.pod.streak++
	if t.classes == nil {
		t.classes = map[string]rest{}
	}
	streak := t.classes[class].streak + 1
	t.classes[class] = rest{streak: streak, until: now.Add(doubled(classRest, streak-classPatience))}
}

func (t *Throttle) restUntil(until time.Time) {
	if until.After(t.pod.until) {
		t.pod.until = until
	}
}

func doubled(first time.Duration, times int) time.Duration {
	return first << min(max(times, 0), maxDoublings)
}
