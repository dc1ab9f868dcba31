package importer_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/tools/importer"
)

type files map[string]string

// imported has the manifests as one JSON list, and the notes as lines.
type imported struct {
	*testing.T
	manifests, notes string
}

func try(t *testing.T, given files) (imported, error) {
	dir := t.TempDir()
	var paths []string
	for name, text := range given {
		paths = append(paths, filepath.Join(dir, name))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	slices.Sort(paths)
	return tryPaths(t, paths...)
}

func tryPaths(t *testing.T, paths ...string) (imported, error) {
	result, err := importer.Import(t.Context(), manifest.Source{Paths: paths})
	out := imported{T: t, manifests: "[" + strings.Join(result.Manifests, ",") + "]"}
	for _, note := range result.Notes {
		out.notes += note.Subject + ": " + note.Text + "\n"
	}
	return out, err
}

func run(t *testing.T, given files) imported {
	t.Helper()
	out, err := try(t, given)
	require.NoError(t, err, out.notes)
	return out
}

// has compares what is at a gjson path with some YAML, in which null stands for nothing.
func (i imported) has(path, want string) {
	i.Helper()
	wanted, err := yaml.YAMLToJSON([]byte(want))
	require.NoError(i, err)
	got := json.RawMessage("null")
	if found := gjson.Get(i.manifests, path); found.Exists() {
		got = json.RawMessage(found.Raw)
	}
	assert.JSONEq(i, string(wanted), string(got), "%s, with the notes\n%s", path, i.notes)
}

func (i imported) says(texts ...string) {
	i.Helper()
	for _, text := range texts {
		assert.Contains(i, i.notes, text)
	}
}

// deployment has one container, whose fields are given in flow style.
func deployment(name, container string) string {
	return deploymentWith(name, "", "containers: [{name: app, image: shop, "+container+"}]")
}

func deploymentWith(name, spec, pod string) string {
	return "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: " + name + "}\nspec: {" + spec + " template: {spec: {" + pod + "}}}\n"
}

func object(kind, name, fields string) string {
	return "---\napiVersion: v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\n" + fields + "\n"
}

func sidekiqWith(env string) string {
	return deployment("jobs", "command: [sidekiq], env: ["+env+"]")
}
