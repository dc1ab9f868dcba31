package resolve

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/config"
)

// Recurring returns job as plain settings. q is the Queue that it refers to.
func Recurring(job *v1alpha1.RecurringJob, q *v1alpha1.Queue) (config.Recurring, error) {
	spec, queue := job.Spec, Queue(q)
	list := cmp.Or(string(spec.Queue), queue.Lists[0].Name)
	if list == config.AllLists {
		return config.Recurring{}, fmt.Errorf("spec.queue: name a list, because Queue %q takes jobs from all of them", q.Name)
	}
	if !queue.Serves(list) {
		return config.Recurring{}, fmt.Errorf("spec.queue: Queue %q does not take jobs from %q", q.Name, list)
	}
	args := []byte("[]")
	if len(spec.Args) > 0 {
		var err error
		if args, err = json.Marshal(spec.Args); err != nil {
			return config.Recurring{}, fmt.Errorf("spec.args: %w", err)
		}
	}
	return config.Recurring{
		Name:             Name(job),
		Schedule:         spec.Schedule,
		TimeZone:         spec.TimeZone,
		Suspend:          spec.Suspend,
		StartingDeadline: time.Duration(spec.StartingDeadlineSeconds) * time.Second,
		List:             list,
		Class:            spec.Class,
		Args:             string(args),
	}, nil
}
