// Package chart tests what the Helm chart and the kustomize bases render. test/e2e installs them.
package chart

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const chartDir = "../../charts/drover"

type objects []unstructured.Unstructured

func helmTemplate(settings ...string) *exec.Cmd {
	args := []string{"template", "drover", chartDir, "--namespace", "jobs"}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	return exec.Command("helm", args...)
}

func render(t *testing.T, cmd *exec.Cmd) objects {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", cmd, &stderr)

	var all objects
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(out)); ; {
		var object map[string]any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		if object != nil {
			all = append(all, unstructured.Unstructured{Object: object})
		}
	}
}

// names lists the objects of one kind as "namespace/name".
func (all objects) names(kind string) []string {
	var names []string
	for _, object := range all {
		if object.GetKind() == kind {
			names = append(names, object.GetNamespace()+"/"+object.GetName())
		}
	}
	return names
}

// get decodes one object, and fails on a field that its type lacks.
func get[T any](t *testing.T, all objects, kind, name string) T {
	t.Helper()
	var typed T
	for _, object := range all {
		if object.GetKind() == kind && object.GetNamespace()+"/"+object.GetName() == name {
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true))
			return typed
		}
	}
	require.Failf(t, "not rendered", "%s %s is not among %v", kind, name, all.names(kind))
	return typed
}
