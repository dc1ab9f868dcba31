package autoscaler

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/text"
)

func (w workload) describeBacklog() string {
	if w.backlog == 0 {
		return countIs(w.running, "job") + " running"
	}
	return fmt.Sprintf("%s waiting and %d running, they %s, and targetWait is %s",
		countIs(w.backlog, "job"), w.running, w.describeJobTime(), text.Duration(w.Scaling.TargetWait))
}

func (w workload) describeJobTime() string {
	if w.measuredJobTime > 0 {
		return "last about " + seconds(w.jobTime)
	}
	return "are assumed to last " + seconds(w.jobTime)
}

func (w workload) describeElasticPods(pods int) string {
	if pods == 0 {
		return "No pod is needed."
	}
	return fmt.Sprintf("With room for %s in each, the work takes %s.", text.Count(w.podSize, "process"), text.Count(pods, "pod"))
}

// amend adds a clause to a sentence.
func amend(sentence, format string, args ...any) string {
	return strings.TrimSuffix(sentence, ".") + ", " + fmt.Sprintf(format, args...) + "."
}

func (u unit) takes(count int, grounds string) need {
	return need{count: count, reason: fmt.Sprintf("%s: that takes %s.", grounds, text.Count(count, u.noun))}
}

func countIs(n int, noun string) string {
	if n == 1 {
		return text.Count(n, noun) + " is"
	}
	return text.Count(n, noun) + " are"
}

func figure(value float64) string {
	if value >= 10 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 2, 64)
}

// seconds prints a duration to two or three digits.
func seconds(value float64) string {
	duration, unit := time.Duration(value*float64(time.Second)), time.Second
	for unit > time.Millisecond && duration < 10*unit {
		unit /= 10
	}
	return text.Duration(max(duration.Round(unit), unit))
}
