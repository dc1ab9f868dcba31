package inspect

import (
	"log/slog"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/format"
)

// maxLoggedNames bounds the classes, and the lists, that one line of the log names.
const maxLoggedNames = 10

// deletions sums up, for the log, what one action has deleted from each state.
type deletions map[format.State]deletion

type deletion struct {
	jobs           int
	classes, lists []string
	// id is the first job's.
	id string
}

func (d deletions) add(job *FoundJob) {
	sum := d[job.State]
	if sum.jobs == 0 {
		sum.id = job.Handle()
	}
	sum.jobs++
	sum.classes, sum.lists = withName(sum.classes, job.Class), withName(sum.lists, job.List)
	d[job.State] = sum
}

func withName(names []string, name string) []string {
	if len(names) > maxLoggedNames {
		return names
	}
	switch name := excerpt(name); {
	case slices.Contains(names, name):
		return names
	case len(names) == maxLoggedNames:
		return append(names, "…")
	default:
		return append(names, name)
	}
}

func (d deletions) log(log *slog.Logger, message, queue string) {
	for _, state := range States {
		sum := d[state]
		if sum.jobs == 0 {
			continue
		}
		facts := []any{"jobs", sum.jobs, "state", state, "queue", queue, "lists", strings.Join(sum.lists, ","), "classes", strings.Join(sum.classes, ",")}
		if sum.jobs == 1 {
			facts = append(facts, "id", sum.id)
		}
		log.Info(message, facts...)
	}
}
