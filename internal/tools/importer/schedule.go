package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

const (
	// lateSeconds is sidekiq-cron's own limit. The other schedulers make up for no missed tick.
	lateSeconds = 60
	// maxJobName leaves room for a number after it.
	maxJobName = 240
)

// timingKeys are in the order in which the schedulers look for them.
var timingKeys = []string{"cron", "every", "at", "in", "interval"}

// recurringJob is a RecurringJob with the entry that it came from.
type recurringJob struct {
	*v1alpha1.RecurringJob
	origin string
}

func isScheduleEntry(n *node) bool {
	return slices.ContainsFunc(timingKeys, func(key string) bool { return n.get(key) != nil && !n.get(key).is(yaml.MappingNode) })
}

// entriesOf returns the entries of a schedule that is a map, or a list as sidekiq-cron also takes.
func entriesOf(schedule *node) []entry {
	if !schedule.is(yaml.SequenceNode) {
		return schedule.entries()
	}
	var entries []entry
	for _, item := range schedule.items {
		if item != nil {
			entries = append(entries, entry{item.get("name").text(), item, item.origin})
		}
	}
	return entries
}

func hasScheduleEntries(n *node) bool {
	return slices.ContainsFunc(entriesOf(n), func(e entry) bool { return isScheduleEntry(e.value) })
}

// isSchedule looks at the top of a file, and in its sections for environments.
func isSchedule(root *node) bool {
	return hasScheduleEntries(root) || slices.ContainsFunc(root.entries(), func(e entry) bool { return hasScheduleEntries(e.value) })
}

// scheduleImport makes the RecurringJobs of all schedules.
type scheduleImport struct {
	notes *notes
	jobs  []recurringJob
	names map[string]bool
	// done has the origins of the entries that were looked at, since workers share a sidekiq.yml.
	done map[string]bool
}

func (in *input) recurringJobs(queues []*queue) ([]recurringJob, error) {
	s := &scheduleImport{notes: in.notes, names: map[string]bool{}, done: map[string]bool{}}
	for _, q := range queues {
		if q.schedule != nil {
			sameApp := slices.DeleteFunc(slices.Clone(queues), func(other *queue) bool { return !other.sharesJobsWith(q) })
			s.add(q.schedule.origin+": the schedule", q.schedule, q.from, sameApp)
		}
	}
	for _, file := range in.schedules {
		w := queues[0].from
		root, err := parseAppFile(file, w)
		if err != nil {
			return nil, err
		}
		root = cmp.Or(scheduleIn(root), root)
		if !hasScheduleEntries(root) {
			root = root.get(w.environmentName())
		}
		if root == nil {
			in.notes.add(file.Name, "It has no entries for the environment %s, and is left out. Check RAILS_ENV in the Deployment.", w.environmentName())
		}
		if slices.ContainsFunc(queues, func(q *queue) bool { return !q.sharesJobsWith(queues[0]) }) {
			in.notes.add(file.Name, "The Queues are on more than one Redis, and each entry goes to the first that takes from its list. Check queueRef, or import one app at a time.")
		}
		s.add(file.Name, root, w, queues)
	}
	return s.jobs, nil
}

// add takes one schedule, whose jobs go to some of the queues.
func (s *scheduleImport) add(subject string, schedule *node, w *worker, queues []*queue) {
	before := len(s.jobs)
	var listless []string
	for _, e := range entriesOf(schedule) {
		if s.done[e.origin+e.key] {
			continue
		}
		s.done[e.origin+e.key] = true
		note := func(format string, args ...any) { s.notes.add(e.origin+": "+e.key, format, args...) }
		spec, err := readEntry(e, w, note)
		if err != nil {
			note("It is left out: %v.", err)
			continue
		}
		list := cmp.Or(string(spec.Queue), "default")
		at := slices.IndexFunc(queues, func(q *queue) bool { return q.serves(list) })
		if first, err := resolve.Queue(queues[0].Queue).ListFor(""); spec.Queue == "" && at < 0 && err == nil {
			at, list = 0, first
		}
		if at < 0 {
			note("It is left out: no Queue takes from its list, %s. Add the Deployment that does, and import again.", list)
			continue
		}
		if spec.Queue == "" {
			listless = append(listless, e.key)
		}
		q := queues[at]
		q.hasSchedules = true
		spec.QueueRef.Name, spec.Queue = q.Name, v1alpha1.ListName(list)
		s.jobs = append(s.jobs, recurringJob{origin: e.origin, RecurringJob: &v1alpha1.RecurringJob{
			TypeMeta:   typeMeta("RecurringJob"),
			ObjectMeta: metav1.ObjectMeta{Name: s.name(q, cmp.Or(slug(e.key), slug(spec.Class), "job")), Namespace: q.Namespace},
			Spec:       spec,
		}})
	}
	added := s.jobs[before:]
	if len(added) == 0 {
		return
	}
	s.notes.add(subject, "Its %s suspended, since the app's own scheduler goes on running and each job would run twice. Take the entries out of the app and its scheduler, and then remove `suspend: true`.", counted(len(added)))
	if len(listless) > 0 {
		s.notes.add(subject, "These entries name no list, and only their classes know theirs: %s. Check spec.queue in each.", strings.Join(listless, ", "))
	}
	if slices.ContainsFunc(added, func(job recurringJob) bool { return dependsOnZone(job.Spec) }) {
		zone, _ := w.env.public("TZ")
		s.notes.add(subject, "Cron lines that name no zone are read in %s. If the app has another, as in Rails's config.time_zone, set spec.timeZone.", cmp.Or(zone, "UTC"))
	}
}

func counted(jobs int) string {
	if jobs == 1 {
		return "RecurringJob is"
	}
	return text.Count(jobs, "RecurringJob") + " are"
}

// name returns one that no other RecurringJob has.
func (s *scheduleImport) name(q *queue, entry string) string {
	stem := strings.TrimRight(text.Cut(q.Name+"-"+entry, maxJobName), "-")
	name := stem
	for n := 2; s.names[q.Namespace+"/"+name]; n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	s.names[q.Namespace+"/"+name] = true
	return name
}
