package chaos_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// pushed is a job, and what the audit has to know of it.
type pushed struct {
	ledger.Plan
	// class defaults to ledger.PlannedClass.
	class string
	// list defaults to each in turn.
	list    string
	retries int
	origin  origin
	offered time.Time
	// confirmed is when Redis acknowledged the job. After an error it is zero, and the job may or may not be stored.
	confirmed time.Time
}

// origin is the state in which a job reaches Redis.
type origin string

const (
	fresh         origin = ""
	scheduled     origin = "scheduled"
	expired       origin = "expired"
	nearlyExpired origin = "nearly expired"
	unreadable    origin = "unreadable"
	stockFailure  origin = "failed by a stock worker"
	stockLoss     origin = "lost by a stock worker"
)

const (
	// junk and a job's id make an unreadable payload.
	junk = "junk "
	// followUpIDs is added to a dead job's id to give its follow-up's.
	followUpIDs = 1 << 24
)

func (job pushed) spec(due time.Time) format.Spec {
	args := fmt.Sprintf("[%d,%d,%d,%d,%q,%d,%q,%d,%d]", job.ID, job.Millis, job.Failures, job.Ending, job.Manner, job.Padding,
		strings.Repeat("x", job.Padding), keyOf(tenantKey, job.ID), keyOf(accountKey, job.ID))
	return format.Spec{List: cmp.Or(job.list, lists[job.ID%len(lists)]), Class: cmp.Or(job.class, ledger.PlannedClass), Args: args, At: due}
}

// planOf is the inverse of spec.
func planOf(job format.Job) ledger.Plan {
	args := gjson.Parse(job.Args).Array()
	if job.Class == ledger.FollowUpClass {
		return followUpOf(planOf(format.Job{Args: cmp.Or(args[0].Get("args").Raw, args[0].Get("data").Raw)}).ID)
	}
	number := func(i int) int { return int(args[i].Int()) }
	return ledger.Plan{ID: number(0), Millis: number(1), Failures: number(2), Ending: ledger.Ending(number(3)), Manner: args[4].Str, Padding: number(5)}
}

// followUpOf has some follow-ups die too, which must start no other.
func followUpOf(id int) ledger.Plan {
	if id%4 == 0 {
		return ledger.Plan{ID: id + followUpIDs, Failures: always}
	}
	return ledger.Plan{ID: id + followUpIDs}
}

// always is more failures than any job has attempts.
const always = 99

// junkID reads an unreadable job's id from the dead set, where Resque and Laravel have it as an argument.
func junkID(member string) (id int, isJunk bool) {
	digits, isJunk := strings.CutPrefix(cmp.Or(gjson.Get(member, "payload.args.0").Str, gjson.Get(member, "data.0").Str, member), junk)
	id, err := strconv.Atoi(digits)
	return id, isJunk && err == nil
}
