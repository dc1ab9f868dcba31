package importer

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// worker is a container of a Deployment that runs a stock worker.
type worker struct {
	*input
	*command
	origin, subject string
	// name is that of the worker's Queue.
	name, namespace string
	deployment      *appsv1.Deployment
	container       *corev1.Container
	// siblings name the Deployment's containers that are workers, this one included.
	siblings []string
	env      *environment
	scaler   *scaler
	// railsEnv is set if the command line chooses the app's environment.
	railsEnv string
	// wantedKeys are those of the Secret that the user has to create.
	wantedKeys []string
}

func (w *worker) note(format string, args ...any) { w.notes.add(w.subject, format, args...) }

func (in *input) findWorkers() (all []*worker, _ error) {
	var skipped []string
	for _, o := range in.objects {
		if o.GetLabels()[v1alpha1.QueueLabel] != "" {
			continue
		}
		if o.GetKind() != "Deployment" {
			in.noteOtherWorkload(o)
			continue
		}
		workers, explained, err := in.workersOf(o)
		if err != nil {
			return nil, err
		}
		if len(workers) == 0 && !explained {
			skipped = append(skipped, o.GetName())
		}
		all = append(all, workers...)
	}
	if len(skipped) > 0 {
		in.notes.add("Other Deployments", "No worker of Sidekiq, Resque or Laravel is in the command of %s. If a script or the image's CMD starts one, write that command as args in a copy, and import that.", strings.Join(skipped, ", "))
	}
	return all, nil
}

// noteOtherWorkload names a StatefulSet, or any other kind with a pod template, that runs a worker.
func (in *input) noteOtherWorkload(o object) {
	var workload struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	if _, err := o.decode(&workload); err != nil || len(o.GetOwnerReferences()) > 0 {
		return
	}
	for _, container := range workload.Spec.Template.Spec.Containers {
		if c, _ := parseCommand(&container, in.environmentOf(&container, o.GetNamespace())); c != nil {
			in.notes.add(o.subject(), "It runs a worker, and only Deployments are imported. Make its kind Deployment in a copy, and import that.")
		}
	}
}

// workersOf also reports whether a note says why a container is none.
func (in *input) workersOf(o object) (workers []*worker, explained bool, _ error) {
	deployment := &appsv1.Deployment{}
	unknown, err := o.decode(deployment)
	if err != nil {
		return nil, false, err
	}
	var names []string
	for _, container := range deployment.Spec.Template.Spec.Containers {
		env := in.environmentOf(&container, o.GetNamespace())
		c, err := parseCommand(&container, env)
		if c == nil && err == nil {
			err = otherResqueProgram(&container)
		}
		if err != nil {
			in.notes.add(o.subject(), "The container %s makes no Queue: %v.", container.Name, err)
			explained = true
		}
		if c != nil {
			names = append(names, container.Name)
			workers = append(workers, &worker{
				input: in, command: c, origin: o.origin, subject: o.subject(), name: o.GetName(), namespace: o.GetNamespace(),
				deployment: deployment, container: &container, env: env,
			})
		}
	}
	for _, w := range workers {
		w.siblings = names
		if len(workers) > 1 {
			w.name += "-" + w.container.Name
			w.subject += ", container " + w.container.Name
		}
		for _, field := range unknown {
			w.note("Kubernetes has no such field, so it is left out: %v. Check its spelling.", field)
		}
	}
	return workers, explained, nil
}

// environmentName is the name under which the app's files have sections and conditions.
func (w *worker) environmentName() string {
	name := w.railsEnv
	if name == "" {
		name = w.env.first("APP_ENV", "RAILS_ENV", "RACK_ENV")
	}
	if name == "" {
		w.note("The files do not give RAILS_ENV, so the image is taken to set it to production. If it does not, add it to the Deployment and import again.")
	}
	return cmp.Or(name, "production")
}

// noteWhatIsLeft comes last, when it is known what was looked for and not found.
func (w *worker) noteWhatIsLeft() {
	if len(w.env.unread) > 0 {
		sources := "the ConfigMap or Secret that has them"
		if len(w.env.missing) > 0 {
			var names []string
			for _, source := range w.env.missing {
				kind, name := sourceOf(source)
				names = append(names, fmt.Sprintf("the %s %s", kind, name))
			}
			sources = strings.Join(names, " and ")
		}
		w.note("The files give no value that can be printed for %s, so the Queue is as if unset. Add %s and import again, or correct the Queue.", strings.Join(w.env.unread, ", "), sources)
	}
	w.noteWantedSecret()
	step := "scale this Deployment to zero"
	if w.scaler != nil {
		step = fmt.Sprintf("delete the %s %s and %s", w.scaler.GetKind(), w.scaler.GetName(), step)
	}
	w.note("It goes on taking jobs beside the Queue. Once the Queue is Ready, %s.", step)
}
