package dashboard

import (
	"net/http"
	"slices"
	"strings"
)

var (
	errNoQueue = &problem{
		http.StatusNotFound, "There is no such Queue",
		"It may have been deleted, or be in a namespace that this dashboard does not show you.",
	}
	errNoDecision = &problem{
		http.StatusServiceUnavailable, "Your permissions cannot be checked",
		"Kubernetes did not say what you may do, so nothing is shown or changed until it does.",
	}
)

func namespaceOf(queue string) string {
	namespace, _, _ := strings.Cut(queue, "/")
	return namespace
}

// listQueues returns the Queues on which the person has what the route needs.
func (r *request) listQueues() ([]watched, error) {
	all, err := r.allQueues()
	if err != nil {
		return nil, err
	}
	namespaces := make([]string, len(all))
	for i, w := range all {
		namespaces[i] = namespaceOf(w.Name)
	}
	allowed, err := r.allowed(slices.Compact(namespaces)...)
	if err != nil {
		return nil, err
	}
	var queues []watched
	for _, w := range all {
		if w.allowed = allowed[namespaceOf(w.Name)]; w.allowed.has(r.needs) {
			queues = append(queues, w)
		}
	}
	return queues, nil
}

// findQueue gives the same answer, by the same steps, for a Queue that the person may not see as for one that is not there.
func (r *request) findQueue() error {
	namespace := r.http.PathValue("namespace")
	allowed, err := r.allowed(namespace)
	if err != nil {
		return err
	}
	if !allowed[namespace].has(SeeCounts) {
		return errNoQueue
	}
	all, err := r.allQueues()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all, func(w watched) bool {
		return namespaceOf(w.Name) == namespace && w.Name == namespace+"/"+r.http.PathValue("name")
	})
	if i < 0 {
		return errNoQueue
	}
	r.watched = all[i]
	r.watched.allowed = allowed[namespace]
	freshen(r.http.Context(), r.watched)
	r.Queue = r.watched.view()
	return r.watched.allowed.refusal(r.needs, namespace)
}

// refusal says what the person lacks, if anything.
func (p Permission) refusal(needed Permission, namespace string) error {
	if p.has(needed) {
		return nil
	}
	lacking := "read the jobs"
	if needed&^p&Act != 0 {
		lacking = "change the Queues or the jobs"
	}
	return &problem{
		http.StatusForbidden, "You may not " + lacking + " of " + namespace,
		"Kubernetes RBAC decides this. Ask an administrator of the namespace for the role.",
	}
}

func (r *request) allowed(namespaces ...string) (map[string]Permission, error) {
	allowed, err := r.access.Allowed(r.http.Context(), r.Person, namespaces)
	if err != nil {
		if r.http.Context().Err() == nil {
			r.log.Error("cannot check a person's permissions", "person", r.Person.Name, "error", err)
		}
		return nil, errNoDecision
	}
	return allowed, nil
}

func (r *request) allQueues() ([]watched, error) {
	queues, err := r.monitor.watched(r.http.Context())
	if err != nil {
		return nil, &problem{http.StatusBadGateway, "The Queues cannot be listed", sentence(err.Error())}
	}
	return queues, nil
}
