package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

const (
	maxQueueName = 63
	// maxCount is the most that a Queue takes as its concurrency or its replicas.
	maxCount = 10_000
)

var (
	// ownerKey matches the labels and annotations by which Helm, Argo CD or Kubernetes would take the Queue for their own.
	ownerKey  = regexp.MustCompile(`^(app\.kubernetes\.io/(managed-by|instance)|heritage|chart)$|(helm\.sh|argoproj\.io|fluxcd\.io|(kubectl|deployment)\.kubernetes\.io|keda\.sh)/`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// queue is a Queue that is being made.
type queue struct {
	*v1alpha1.Queue
	from *worker
	// capsules become Queues of their own.
	capsules []capsule
	// schedule is the one in the worker's sidekiq.yml, or nil.
	schedule     *node
	hasSchedules bool
	// policy is the RetryPolicy that goes with the Queue, or nil.
	policy *v1alpha1.RetryPolicy
}

type capsule struct {
	name        string
	lists       []v1alpha1.JobList
	concurrency int32
}

// queues returns the worker's Queue, and one for each of its capsules.
func (w *worker) queues() ([]*queue, error) {
	w.name = w.queueName(w.name)
	q := &queue{from: w, Queue: &v1alpha1.Queue{
		TypeMeta:   typeMeta("Queue"),
		ObjectMeta: metav1.ObjectMeta{Name: w.name, Namespace: w.namespace, Labels: withoutOwners(w.deployment.Labels)},
	}}
	if annotations := withoutOwners(w.deployment.Annotations); len(annotations) > 0 {
		w.note("Its annotations are left out: %s. Add to the Queue those that a tool reads there.", strings.Join(slices.Sorted(maps.Keys(annotations)), ", "))
	}
	if err := w.program.describe(w, q); err != nil {
		return nil, err
	}
	if err := w.setScaling(q); err != nil {
		return nil, err
	}
	if len(q.Spec.Queues) == 0 {
		w.note("None of its lists is known, so the Queue takes `default`. Set spec.queues.")
		q.Spec.Queues = []v1alpha1.JobList{{Name: "default"}}
	}
	w.setRedis(q)
	if err := w.setPod(q); err != nil {
		return nil, fmt.Errorf("%s: %w", w.subject, err)
	}
	queues := []*queue{q}
	for _, c := range q.capsules {
		more := &queue{from: w, Queue: q.DeepCopy()}
		more.Name, more.Spec.Queues, more.Spec.Worker.Concurrency = w.queueName(w.name+"-"+slug(c.name)), c.lists, c.concurrency
		w.note("The capsule %s has become the Queue %s, with pods of its own. Check its resources and scaling.", c.name, more.Name)
		queues = append(queues, more)
	}
	return queues, nil
}

// queueName returns the wanted name, or the nearest that fits and leaves the name of the Queue's Deployment free.
func (w *worker) queueName(wanted string) string {
	name := wanted
	if _, taken := w.find("Deployment", w.namespace, name+"-worker"); taken {
		name += "-queue"
	}
	if len(name) > maxQueueName {
		digest := config.Digest(name)
		name = strings.TrimRight(name[:maxQueueName-len(digest)-1], "-.") + "-" + digest
	}
	if name != wanted {
		w.note("The Queue is named %s, since %s is too long or its Deployment's name is taken. Rename it if you like.", name, wanted)
	}
	return name
}

func slug(text string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
}

func withoutOwners(entries map[string]string) map[string]string {
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(key, _ string) bool { return ownerKey.MatchString(key) })
	return entries
}

// count reads a whole number from 1 to limit. It returns 0 for no text, and with a note for any other.
func (w *worker) count(what, text, field string, limit int) int32 {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if text != "" && (err != nil || n < 1 || n > limit) {
		w.note("%s is %q, which cannot be read as a number from 1 to %d. Set %s.", what, text, limit, field)
		return 0
	}
	return int32(n)
}

// addLists adds the names, which commas separate, that the Queue lacks.
func (w *worker) addLists(q *queue, names string) {
	for name := range strings.SplitSeq(names, ",") {
		list := v1alpha1.JobList{Name: strings.TrimSpace(name)}
		if w.knowsList(list.Name) && !slices.Contains(q.Spec.Queues, list) {
			q.Spec.Queues = append(q.Spec.Queues, list)
		}
	}
}

// knowsList reports whether a list's name is more than an expression, and says so if not.
func (w *worker) knowsList(name string) bool {
	if isUnresolved(name) {
		w.note("The list %q is left out, as the files do not give its value. Add it to spec.queues.", name)
	}
	return name != "" && !isUnresolved(name)
}

func isUnresolved(text string) bool {
	return strings.ContainsAny(text, "$`") || strings.Contains(text, unknownERB)
}

func (q *queue) serves(list string) bool { return resolve.Queue(q.Queue).Serves(list) }

// sharesJobsWith reports whether two Queues have their lists in one place, as far as the files tell.
func (q *queue) sharesJobsWith(other *queue) bool {
	place := func(q *queue) []any {
		redis := q.Spec.Redis
		// Each worker is given a Secret of its own, whatever is to go in it.
		if redis.URLSecretRef != nil && redis.URLSecretRef.Name == q.from.wantedSecret() {
			redis.URL, redis.URLSecretRef = q.from.env.variables[redis.URLSecretRef.Key].value, nil
		}
		return []any{q.Namespace, q.Spec.Format, redis.Prefix, redis.URL, redis.URLSecretRef, redis.Sentinel}
	}
	return equality.Semantic.DeepEqual(place(q), place(other))
}

// checkSharedLists compares q with the Queues before it.
func (q *queue) checkSharedLists(others []*queue) {
	for _, other := range others {
		if !q.sharesJobsWith(other) {
			continue
		}
		var shared []string
		for _, list := range slices.Concat(q.Spec.Queues, other.Spec.Queues) {
			if q.serves(list.Name) && other.serves(list.Name) && !slices.Contains(shared, list.Name) {
				shared = append(shared, list.Name)
			}
		}
		if len(shared) > 0 {
			q.from.note("The Queues %s and %s both take from %s, so both would grow for one backlog. Leave each list in one of them.", other.Name, q.Name, strings.Join(shared, ", "))
		}
	}
}
