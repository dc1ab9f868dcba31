package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"

	"github.com/drover-queue/drover/internal/kube/manifest"
)

var (
	kubernetesFile = regexp.MustCompile(`(?m)(^|[{,])\s*"?apiVersion"? *:|^kind:`)
	scheduleKey    = regexp.MustCompile(`(?i)(schedul|cron).*\.ya?ml(\.erb)?$`)
)

// input is all that the files hold.
type input struct {
	notes   *notes
	objects []object
	// configs are the sidekiq.yml files that were named, and schedules are the schedulers' own files.
	configs, schedules []manifest.File
	usedConfigs        map[string]bool
	workerCount        int
}

// object is a Kubernetes object of any kind.
type object struct {
	*unstructured.Unstructured
	origin string
}

func readInput(from manifest.Source, n *notes) (*input, error) {
	in := &input{notes: n, usedConfigs: map[string]bool{}}
	files, err := from.Files()
	problems := []error{err}
	for _, file := range files {
		if kubernetesFile.MatchString(file.Text) {
			problems = append(problems, in.addObjects(file, from.Namespace))
		} else {
			problems = append(problems, in.addAppFile(file))
		}
	}
	return in, errors.Join(problems...)
}

func (in *input) addObjects(file manifest.File, namespace string) error {
	documents, err := file.Documents()
	problems := []error{err}
	for _, doc := range documents {
		o := object{&unstructured.Unstructured{Object: doc.Fields}, doc.Origin}
		o.SetNamespace(cmp.Or(o.GetNamespace(), namespace))
		if namespace != "" && o.GetNamespace() != namespace {
			continue
		}
		in.objects = append(in.objects, o)
		if o.GetKind() != "ConfigMap" {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(o.data())) {
			if !scheduleKey.MatchString(key) {
				continue
			}
			// Other programs have schedules too, so one that cannot be read is no error.
			if root, err := parseAppFile(o.file(key), nil); err != nil {
				in.notes.add(o.subject(), "%s is left out, as it cannot be read: %v. If it is a schedule of jobs, correct it and import again.", key, err)
			} else if isSchedule(root) && !isSidekiqConfig(root) {
				in.schedules = append(in.schedules, o.file(key))
			}
		}
	}
	return errors.Join(problems...)
}

func (in *input) addAppFile(file manifest.File) error {
	root, err := parseAppFile(file, nil)
	switch {
	case err != nil:
		return err
	case len(root.entries()) == 1 && scheduleIn(root) != nil && !strings.HasPrefix(filepath.Base(file.Name), "sidekiq.y"):
		in.schedules = append(in.schedules, file)
	case isSidekiqConfig(root):
		in.configs = append(in.configs, file)
	case isSchedule(root):
		in.schedules = append(in.schedules, file)
	default:
		in.notes.add(file.Name, "It is left out, as it holds no Kubernetes object, Sidekiq setting or schedule. Check that it is the file you meant.")
	}
	return nil
}

// all returns the objects of a kind that a namespace can see. A rendered chart often names none.
func (in *input) all(kind, namespace string) (found []object) {
	for _, o := range in.objects {
		if theirs := o.GetNamespace(); o.GetKind() == kind && (theirs == namespace || theirs == "" || namespace == "") {
			found = append(found, o)
		}
	}
	return found
}

func (in *input) find(kind, namespace, name string) (object, bool) {
	for _, o := range in.all(kind, namespace) {
		if o.GetName() == name {
			return o, true
		}
	}
	return object{}, false
}

func (o object) subject() string {
	return fmt.Sprintf("%s: %s %s", o.origin, o.GetKind(), o.GetName())
}

// decode fills a typed object, and returns the fields that the type does not have.
func (o object) decode(typed any) (unknown []error, err error) {
	text, err := json.Marshal(o.Object)
	if err == nil {
		unknown, err = strictjson.UnmarshalStrict(text, typed, strictjson.DisallowUnknownFields)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.subject(), err)
	}
	return unknown, nil
}

// file returns a key of a ConfigMap. Its lines count from the start of the value.
func (o object) file(key string) manifest.File {
	return manifest.File{Name: o.subject() + ", " + key, Text: o.data()[key]}
}
