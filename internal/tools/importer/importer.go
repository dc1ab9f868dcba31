// Package importer turns the manifests and files that run stock workers into
// Queues and RecurringJobs. Whatever it leaves out or assumes, it says in a note.
package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/manifest"
)

// Result is what an import gives.
type Result struct {
	// Manifests are JSON objects that validate: each Queue with any RetryPolicy of its own, and then the RecurringJobs.
	Manifests []string
	Notes     []Note
}

// Note says what was not carried over or was assumed, and what to do about it.
type Note struct {
	// Subject is a file and line, often with the object that is there.
	Subject string
	Text    string
}

type notes []Note

func (n *notes) add(subject, format string, args ...any) {
	if note := (Note{subject, fmt.Sprintf(format, args...)}); !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

// Import reads the files, which it tells apart by their content. The notes are worth showing even with an error.
func Import(ctx context.Context, from manifest.Source) (Result, error) {
	var n notes
	manifests, err := convert(ctx, from, &n)
	return Result{manifests, n}, err
}

func convert(ctx context.Context, from manifest.Source, n *notes) ([]string, error) {
	in, err := readInput(from, n)
	if err != nil {
		return nil, err
	}
	workers, err := in.findWorkers()
	if err != nil {
		return nil, err
	}
	if len(workers) == 0 {
		return nil, errors.New("the files have no Deployment that runs Sidekiq, Resque or a Laravel worker: add yours, as `kubectl get deployments -o yaml` or `helm template` prints it")
	}
	in.workerCount = len(workers)
	var queues []*queue
	for _, w := range workers {
		more, err := w.queues()
		if err != nil {
			return nil, err
		}
		queues = append(queues, more...)
	}
	jobs, err := in.recurringJobs(queues)
	if err != nil {
		return nil, err
	}
	for i, q := range queues {
		q.checkScaleToZero()
		q.checkSharedLists(queues[:i])
	}
	for _, w := range workers {
		w.noteWhatIsLeft()
	}
	in.noteUnusedConfigs()

	out := output{notes: n}
	for _, q := range queues {
		out.add(q.from.origin, q.Queue)
		if q.policy != nil {
			out.add(q.from.origin, q.policy)
		}
	}
	for _, job := range jobs {
		out.add(job.origin, job.RecurringJob)
	}
	return out.checked(ctx)
}

// output collects the objects to print.
type output struct {
	notes     *notes
	documents []manifest.Document
	manifests []string
	err       error
}

func (o *output) add(origin string, object any) {
	fields, err := toFields(object)
	if err != nil {
		o.err = errors.Join(o.err, fmt.Errorf("%s: %w", origin, err))
		return
	}
	for _, path := range removePasswords(fields) {
		o.notes.add(origin, "%s holds a password, in whose place stands %s. Put it in a Secret, and refer to that through a variable.", path, removedPassword)
	}
	text, err := json.Marshal(fields)
	o.err = errors.Join(o.err, err)
	o.manifests = append(o.manifests, string(text))
	o.documents = append(o.documents, manifest.Document{Origin: origin, Fields: fields})
}

func (o *output) checked(ctx context.Context) ([]string, error) {
	if o.err != nil {
		return nil, o.err
	}
	if _, err := manifest.Admit(ctx, o.documents, ""); err != nil {
		return nil, err
	}
	return o.manifests, nil
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}
