package doctor

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/text"
)

// classUse is a class that Drover will enqueue for a Queue's workers.
type classUse struct {
	class, namedBy string
	args           int
}

func (q *queue) classUses() []classUse {
	var uses []classUse
	for _, job := range q.recurring {
		uses = append(uses, classUse{job.Class, "The RecurringJob " + job.Name, len(gjson.Parse(job.Args).Array())})
	}
	for _, other := range q.neighbours {
		followUp := other.policy.OnExhausted
		if followUp != nil && (followUp.List == "" && other == q || followUp.List != "" && q.worker.Queue.Serves(followUp.List)) {
			uses = append(uses, classUse{followUp.Class, "onExhausted in the RetryPolicy " + other.object.Spec.RetryPolicyRef.Name, 1})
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
		q.checkArguments(use)
	}
	for _, job := range q.recurring {
		// A class that names no list has "default" too.
		if own := q.app.Jobs[job.Class].List; own != "" && own != "default" && own != job.List {
			q.report(Differs, fmt.Sprintf("The RecurringJob %s pushes %s to the list %s, and the class names %s.", job.Name, job.Class, job.List, own),
				"Unless that is meant, set spec.queue to the class's list, and spec.queueRef to the Queue that serves it.")
		}
	}
}

func (q *queue) checkArguments(use classUse) {
	var takes string
	switch job := q.app.Jobs[use.class]; {
	case use.args < job.MinArgs:
		takes = fmt.Sprint("at least ", job.MinArgs)
	case job.MaxArgs != nil && use.args > *job.MaxArgs:
		takes = fmt.Sprint("at most ", *job.MaxArgs)
	default:
		return
	}
	q.report(Breaks, fmt.Sprintf("%s gives %s %s, and its perform takes %s.", use.namedBy, use.class, text.Count(use.args, "argument"), takes),
		"Change a RecurringJob's spec.args, or the class. An onExhausted class takes one argument, the dead job.")
}
