package ruby

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestFateOfATaskThatItsRunnerDidNotSeeThrough(t *testing.T) {
	now, own, timeout := time.Now(), &retry.Failure{Class: "KeyError"}, handler.Timeout(0)
	reported := &handler.Job{Report: &format.Report{Failure: *own}}
	for name, c := range map[string]struct {
		task     task
		end      ending
		kind     outcome.Kind
		hooksFor *retry.Failure
	}{
		"waiting":                        {task{}, ending{}, outcome.Returned, nil},
		"unrun, and waiting":             {task{failure: own}, ending{}, outcome.Returned, nil},
		"failed earlier, and waiting":    {task{failure: own, ran: true}, ending{}, outcome.Failed, own},
		"in the hooks that it came for":  {task{started: now, failure: own}, ending{}, outcome.Failed, nil},
		"in the hooks of this run":       {task{started: now, job: reported}, ending{}, outcome.Failed, own},
		"running":                        {task{started: now}, ending{}, outcome.Crashed, nil},
		"running alone":                  {task{started: now}, ending{alone: true}, outcome.Crashed, nil},
		"stopped by the worker":          {task{started: now}, ending{byWorker: true}, outcome.Interrupted, nil},
		"timed out":                      {task{started: now, stop: timeout, toldAt: now, overdue: true}, ending{byWorker: true}, outcome.Failed, timeout},
		"timed out unheard, alone":       {task{started: now, stop: timeout, toldAt: now}, ending{alone: true}, outcome.Failed, timeout},
		"timed out unheard, with others": {task{started: now, stop: timeout, toldAt: now}, ending{}, outcome.Crashed, nil},
		"cancelled":                      {task{started: now, stop: retry.Cancelled("kim"), toldAt: now, overdue: true}, ending{}, outcome.Interrupted, nil},
	} {
		if c.task.job == nil {
			c.task.job = &handler.Job{}
		}
		kind, hooksFor := fateOf(&c.task, c.end)
		assert.Equal(t, c.kind, kind, name)
		assert.Equal(t, c.hooksFor, hooksFor, name)
	}
}
