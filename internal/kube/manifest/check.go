package manifest

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/internal/fleet/recurring"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// check finds the mistakes that the API server admits and the operator reports
// as conditions. A reference may be to an object that is kept in another file.
func (s *Set) check() (problems []error) {
	report := func(kind string, object metav1.Object, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: the %s %q is invalid: %w", s.origins[originKey(kind, object)], kind, object.GetName(), err))
		}
	}
	for _, q := range s.Queues {
		report("Queue", q, resolve.Check(q))
		if policy, _ := s.PolicyOf(q); policy != nil {
			report("Queue", q, resolve.CheckPolicy(q, policy))
		}
	}
	for _, job := range s.RecurringJobs {
		_, err := recurring.Parse(job.Spec.Schedule, job.Spec.TimeZone)
		report("RecurringJob", job, err)
		if q, _ := s.QueueOf(job); q != nil {
			_, err := resolve.Recurring(job, q)
			report("RecurringJob", job, err)
		}
	}
	return problems
}
