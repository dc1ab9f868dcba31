package importer

import (
	"encoding/base64"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// variable is what the files say of an environment variable.
type variable struct {
	value string
	// known is false if the value is in an object that the files lack, or is worked out in the pod.
	known bool
	// secret is where the value is kept, if that is a Secret.
	secret *v1alpha1.SecretKeyRef
}

// environment is a container's variables.
type environment struct {
	variables map[string]variable
	// missing are the sources of envFrom that the files lack.
	missing []corev1.EnvFromSource
	// unread are the variables that mattered, and may have a value that could not be used.
	unread []string
}

func (in *input) environmentOf(container *corev1.Container, namespace string) *environment {
	env := &environment{variables: map[string]variable{}}
	for _, source := range container.EnvFrom {
		kind, name := sourceOf(source)
		o, found := in.find(kind, namespace, name)
		if !found {
			env.missing = append(env.missing, source)
			continue
		}
		for key := range o.data() {
			env.variables[source.Prefix+key] = in.variableAt(kind, namespace, name, key)
		}
	}
	for _, v := range container.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			env.set(v.Name, resolve.Expand(v.Value, env.public))
		case from.SecretKeyRef != nil:
			env.variables[v.Name] = in.variableAt("Secret", namespace, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
		case from.ConfigMapKeyRef != nil:
			env.variables[v.Name] = in.variableAt("ConfigMap", namespace, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" && namespace != "":
			env.set(v.Name, namespace)
		default:
			env.variables[v.Name] = variable{}
		}
	}
	return env
}

func sourceOf(source corev1.EnvFromSource) (kind, name string) {
	switch {
	case source.SecretRef != nil:
		return "Secret", source.SecretRef.Name
	case source.ConfigMapRef != nil:
		return "ConfigMap", source.ConfigMapRef.Name
	}
	return "source", "with no name"
}

func (in *input) variableAt(kind, namespace, name, key string) (v variable) {
	if o, found := in.find(kind, namespace, name); found {
		v.value, v.known = o.data()[key]
	}
	if kind == "Secret" {
		v.secret = &v1alpha1.SecretKeyRef{Name: name, Key: key}
	}
	return v
}

// data returns the entries of a ConfigMap or a Secret.
func (o object) data() map[string]string {
	entries := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		values, _ := o.Object[field].(map[string]any)
		for key, value := range values {
			entries[key] = ""
			if value != nil {
				entries[key] = fmt.Sprint(value)
			}
			if o.GetKind() == "Secret" && field == "data" {
				decoded, _ := base64.StdEncoding.DecodeString(entries[key]) // The API server refuses any other.
				entries[key] = string(decoded)
			}
		}
	}
	return entries
}

func (e *environment) set(name, value string) {
	e.variables[name] = variable{value: value, known: true}
}

// public returns a value that is known and may be printed.
func (e *environment) public(name string) (string, bool) {
	v := e.variables[name]
	if !v.known || holdsPassword(name, v.value) || v.secret != nil && passwordName.MatchString(name) {
		return "", false
	}
	return v.value, true
}

// lookup is public for a value that the output depends on. It remembers one that it cannot be sure is unset.
func (e *environment) lookup(name string) (string, bool) {
	value, found := e.public(name)
	_, declared := e.variables[name]
	if !found && (declared || len(e.missing) > 0) && !slices.Contains(e.unread, name) {
		e.unread = append(e.unread, name)
	}
	return value, found
}

// first returns the first of the variables that has a value.
func (e *environment) first(names ...string) string {
	for _, name := range names {
		if value, _ := e.lookup(name); value != "" {
			return value
		}
	}
	return ""
}

// has reports whether a variable is set, and not known to be empty.
func (e *environment) has(name string) bool {
	v, declared := e.variables[name]
	return declared && (!v.known || v.value != "")
}
