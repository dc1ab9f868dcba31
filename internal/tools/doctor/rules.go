package doctor

import (
	"fmt"
	"strings"

	"github.com/drover-queue/drover/internal/core/text"
)

// limitedClass is a class that a limit rule names in full.
type limitedClass struct {
	class, key string
	rule       int
}

// limitedClasses is empty behind a classPath, where a class need not be a job's.
func (q *queue) limitedClasses() (classes []limitedClass) {
	limits := q.object.Spec.Limits
	if limits == nil || q.worker.Queue.ClassPath != "" {
		return nil
	}
	for i, rule := range limits.Rules {
		for _, class := range rule.Classes {
			if !strings.Contains(class, "*") {
				classes = append(classes, limitedClass{class, string(rule.Key), i + 1})
			}
		}
	}
	return classes
}

// checkRules looks for a rule that would limit nothing, or every key as one.
func (q *queue) checkRules() {
	for _, limited := range q.limitedClasses() {
		if why, found := q.app.NotJobs[limited.class]; found {
			q.report(Differs, fmt.Sprintf("Limit rule %d names the class %s, which %s.", limited.rule, limited.class, why),
				"Name a job class of the app's, with its full namespace, or the rule limits nothing.")
		}
		var argument int
		_, err := fmt.Sscanf(limited.key, "args.%d", &argument)
		if most := q.app.Jobs[limited.class].MaxArgs; err == nil && most != nil && argument >= *most {
			q.report(Differs, fmt.Sprintf("Limit rule %d has the key %s, and %s takes %s.", limited.rule, limited.key, limited.class, text.Count(*most, "argument")),
				"Count arguments from 0, or all of the class's jobs share one limit.")
		}
	}
}
