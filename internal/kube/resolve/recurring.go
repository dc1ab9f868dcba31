package resolve

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// Recurring returns job as plain settings. q is the Queue that it refers to.
func Recurring(job *v1alpha1.RecurringJob, q *v1alpha1.Queue) (config.Recurring, error) {
	spec := job.Spec
	list, err := Queue(q).ListFor(string(spec.Queue))
	if err != nil {
		return config.Recurring{}, fmt.Errorf("spec.queue: %w", err)
	}
	args := []byte("[]")
	if len(spec.Args) > 0 {
		if args, err = json.Marshal(spec.Args); err != nil {
			return config.Recurring{}, fmt.Errorf("spec.args: %w", err)
		}
	}
	if err := format.For(Queue(q).Keyspace).CheckSpec(format.Spec{List: list, Class: spec.Class, Args: string(args)}); err != nil {
		return config.Recurring{}, fmt.Errorf("spec.class: %w", err)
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
