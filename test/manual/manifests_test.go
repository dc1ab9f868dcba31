// Package manual checks that what the docs and examples show is valid.
package manual

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/manifest"
)

const repo = "../.."

var (
	yamlBlock = regexp.MustCompile("(?ms)^( *)```ya?ml\n(.*?)^ *```")
	// A block that starts with a comment such as "# config/sidekiq.yml" shows some other file.
	otherFile = regexp.MustCompile(`\A# \S+\.ya?ml\b`)
)

// settings are valid manifests, each with a place where an excerpt from the docs may belong.
var settings = []struct {
	kind, spec string
	path       []string
}{
	{"Queue", queueSpec, nil},
	{"Queue", queueSpec, []string{"spec"}},
	{"Queue", queueSpec, []string{"spec", "worker"}},
	{"Queue", "{format: Resque, " + queueSpec[1:], []string{"spec"}},
	{"Queue", "{format: Resque, " + queueSpec[1:], []string{"spec", "worker"}},
	{"RetryPolicy", "{}", nil},
	{"RetryPolicy", "{}", []string{"spec"}},
	{"RecurringJob", `{queueRef: {name: mail}, schedule: "@daily", class: Digest}`, []string{"spec"}},
}

const queueSpec = `{worker: {image: "app:1", handler: {ruby: {}}}}`

// files lists those with the extension, under the given top-level names.
func files(t *testing.T, tree, extension string, roots ...string) []string {
	t.Helper()
	var found []string
	for _, root := range roots {
		require.NoError(t, filepath.WalkDir(filepath.Join(tree, root), func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == extension {
				found = append(found, path)
			}
			return err
		}))
	}
	require.NotEmpty(t, found)
	return found
}

func pages(t *testing.T, tree string) []string {
	t.Helper()
	top, err := filepath.Glob(tree + "/*.md")
	require.NoError(t, err)
	return append(top, files(t, tree, ".md", "docs", "examples")...)
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(text)
}

func load(t *testing.T, text string) error {
	_, err := manifest.Load(t.Context(), manifest.Source{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	return err
}

func TestTodaysManifestsAreValid(t *testing.T) {
	checkExamples(t, repo)
	checkDocs(t, repo)
}

// A manifest that follows the docs of a release must keep working.
func TestReleasedManifestsAreValid(t *testing.T) {
	const release = "e85c51f"
	tree := t.TempDir()
	unpack := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", `git archive "$0" '*.md' examples config/samples | tar -x -C "$1"`, release, tree)
	unpack.Dir = repo
	output, err := unpack.CombinedOutput()
	require.NoError(t, err, "a shallow clone lacks commit %s: %s", release, output)
	checkExamples(t, tree)
	checkDocs(t, tree)
}

func checkExamples(t *testing.T, tree string) {
	for _, file := range files(t, tree, ".yaml", "examples", "config/samples") {
		assert.NoError(t, load(t, read(t, file)), file)
	}
}

func checkDocs(t *testing.T, tree string) {
	checked := 0
	for _, page := range pages(t, tree) {
		for _, match := range yamlBlock.FindAllStringSubmatch(read(t, page), -1) {
			block := strings.ReplaceAll("\n"+match[2], "\n"+match[1], "\n")[1:]
			switch {
			case strings.Contains(block, "apiVersion:"):
				assert.NoError(t, load(t, block), page)
			case otherFile.MatchString(block):
				continue
			default:
				assert.NoError(t, loadExcerpt(t, block),
					"%s: this fits no Drover kind. If it is another file, start it with a comment such as `# values.yaml`:\n%s", page, block)
			}
			checked++
		}
	}
	assert.NotZero(t, checked)
}

func TestAMisspeltExcerptIsFound(t *testing.T) {
	require.NoError(t, loadExcerpt(t, "worker: {concurrency: 3}"))
	require.ErrorContains(t, loadExcerpt(t, "worker: {concurency: 3}"), "concurency")
}

// loadExcerpt succeeds if the excerpt is valid in any of the settings.
func loadExcerpt(t *testing.T, text string) error {
	var excerpt map[string]any
	if err := yaml.Unmarshal([]byte(text), &excerpt); err != nil {
		return err
	}
	var problems []error
	for _, setting := range settings {
		var spec map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(setting.spec), &spec))
		object := map[string]any{
			"apiVersion": v1alpha1.GroupVersion.String(), "kind": setting.kind, "metadata": map[string]any{"name": "mail"}, "spec": spec,
		}
		place := object
		for _, key := range setting.path {
			place = place[key].(map[string]any)
		}
		merge(place, excerpt)
		whole, err := yaml.Marshal(object)
		require.NoError(t, err)
		if err = load(t, string(whole)); err == nil {
			return nil
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// merge replaces a handler whole, since there can be only one.
func merge(into, from map[string]any) {
	for key, value := range from {
		old, hasOld := into[key].(map[string]any)
		if fields, isObject := value.(map[string]any); isObject && hasOld && key != "handler" {
			merge(old, fields)
		} else {
			into[key] = value
		}
	}
}
