package doctor

import (
	"fmt"
)

// classUse is a class that Drover will enqueue for a Queue's workers.
type classUse struct{ class, namedBy string }

func (q *queue) classUses() []classUse {
	var uses []classUse
	for _, job := range q.recurring {
		uses = append(uses, classUse{job.Class, "The RecurringJob " + job.Name})
	}
	for _, other := range q.neighbours {
		followUp := other.policy.OnExhausted
		if followUp != nil && (followUp.List == "" && other == q || followUp.List != "" && q.worker.Queue.Serves(followUp.List)) {
			uses = append(uses, classUse{followUp.Class, "onExhausted in the RetryPolicy " + other.object.Spec.RetryPolicyRef.Name})
		}
	}
	return uses
}

func (q *queue) checkClasses() {
	for _, use := range q.classUses() {
		if why, found := q.app.NotJobs[use.class]; found {
			q.report(Breaks, fmt.Sprintf("%s names the class %s, which %s.", use.namedBy, use.class, why),
				"Name a job class of the app's, with its full namespace. docs/recurring-jobs.md says which can be named.")
		}
	}
}
