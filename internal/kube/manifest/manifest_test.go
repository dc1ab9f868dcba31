package manifest

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/drover-queue/drover/api/v1alpha1"
)

const (
	queue = `apiVersion: drover.dev/v1alpha1
kind: Queue
metadata: {name: mail}
spec:
  retryPolicyRef: {name: patient}
  worker:
    image: shop
    handler:
      exec:
        command:
          - sh
          - -c
          - |
            echo café
            exit 0
`
	policy = `apiVersion: drover.dev/v1alpha1
kind: RetryPolicy
metadata: {name: patient}
spec: {maxRetries: 3, backoff: {exponential: {initial: 1s, factor: 3}}}
`
	both = queue + "---\n" + policy

	queueJSON = `{"apiVersion": "drover.dev/v1alpha1", "kind": "Queue", "metadata": {"name": "mail"}, "spec": {
	"retryPolicyRef": {"name": "patient"},
	"worker": {"image": "shop", "handler": {"exec": {"command": ["sh", "-c", "echo caf\u00e9\nexit 0\n"]}}}}}`
	policyJSON = `{"apiVersion": "drover.dev/v1alpha1", "kind": "RetryPolicy", "metadata": {"name": "patient"},
	"spec": {"maxRetries": 3, "backoff": {"exponential": {"initial": "1s", "factor": 3}}}}`
)

func load(t *testing.T, text string) (*Set, error) {
	return Load(t.Context(), Source{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}

func TestLoadAppliesTheSchemasDefaults(t *testing.T) {
	set, err := load(t, both)
	require.NoError(t, err)
	q := set.Queues[0]
	assert.Equal(t, "default", q.Namespace)
	assert.Equal(t, "Sidekiq", q.Spec.Format)
	assert.Equal(t, v1alpha1.ScalingSpec{MinReplicas: new(int32(1)), MaxReplicas: 10, TargetWait: "5s"}, q.Spec.Scaling)
	assert.Equal(t, v1alpha1.Command{"sh", "-c", "echo café\nexit 0\n"}, q.Spec.Worker.Handler.Exec.Command)
	found, err := set.PolicyOf(q)
	require.NoError(t, err)
	assert.InDelta(t, 3, found.Spec.Backoff.Exponential.Factor, 0)
}

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(both)
	require.NoError(t, err)
	clean, err := load(t, both)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":              strings.ReplaceAll(both, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(both, "\n", "\r"),
		"byte-order mark":   "\ufeff---\n" + both,
		"files joined":      "\ufeff" + queue + "\ufeff---\n" + policy,
		"UTF-16":            utf16,
		"no final newline":  strings.TrimSpace(both),
		"comments":          "# Mail\n--- # the queue\n" + queue + "# end\n---\n" + policy,
		"empty documents":   "---\n---\n\n---\n" + both + "---\n# nothing\n---\nnull\n---\n",
		"end markers":       queue + "...\n---\n" + policy + "...\n",
		"other kinds":       "apiVersion: v1\nkind: Secret\nkind: Secret\n---\n" + both + "---\napiVersion: rabbitmq.com/v1beta1\nkind: Queue\n---\nreplicas: 3\n",
		"JSON series":       queueJSON + "\n" + policyJSON,
		"List":              `{"apiVersion": "v1", "kind": "List", "items": [` + queueJSON + "," + policyJSON + "]}",
		"nulls":             strings.Replace(both, "spec:\n", "spec:\n  limits:\n  scaling:\n", 1),
		"a status":          queue + "status: {backlog: 7}\n---\n" + policy,
		"overridden merges": strings.Replace(both, "image: shop", "<<: {image: base}\n    image: shop", 1),
	} {
		t.Run(name, func(t *testing.T) {
			set, err := load(t, text)
			require.NoError(t, err)
			assert.Equal(t, clean.Queues, set.Queues)
			assert.Equal(t, clean.Policies, set.Policies)
		})
	}
}

func TestMistakesAreNamedWithTheirPlace(t *testing.T) {
	change := func(from, to string) string { return strings.Replace(both, from, to, 1) }
	recurring := "---\n{apiVersion: drover.dev/v1alpha1, kind: RecurringJob, metadata: {name: digest}, spec: {queueRef: {name: mail}, class: D, "
	for want, text := range map[string]string{
		`stdin:1: the Queue "mail" is invalid: unknown field "spec.worker.imgae"`:                               change("image", "imgae"),
		`stdin:17: the RetryPolicy "patient" is invalid: spec.backoff.exponential.initial: Invalid value: "1d"`: change("1s", "1d"),
		`unknown field "metadata.lables"`:                   change("{name: mail}", "{name: mail, lables: {}}"),
		`metadata.name: Invalid value: "Mail"`:              change("name: mail", "name: Mail"),
		"spec.maxRetries in body must be of type integer":   change("maxRetries: 3", "maxRetries: many"),
		"stdin: yaml: line 20: ":                            change("spec: {max", "\tspec: {max"),
		`line 16: mapping key "apiVersion" already defined`: queue + policy,
		"did not find expected <document start>":            queue + "...\n" + policy,
		`kind is "queue"`:                                   change("kind: Queue", "kind: queue"),
		`apiVersion is "drover.dev/v1"`:                     change("v1alpha1", "v1"),
		`apiVersion is "v1alpha1"`:                          change("drover.dev/", ""),
		"stdin:14: the text is not UTF-8":                   change("é", "\xe9"),
		"stdin:1: this is not a Kubernetes object":          "- a\n- b\n",
		`the Queue "mail" is already defined at stdin:1`:    both + "---\n" + queue,
		"sweepFailed applies only to the Resque format":     change("maxRetries: 3", "sweepFailed: true"),
		`unknown field "nodeSelecter"`:                      change("image: shop", "image: shop\n    template: {spec: {nodeSelecter: {}}}"),
		"(line 20 is indented with a tab":                   change("spec: {max", "\tspec: {max"),
		"(line 2 has a non-breaking space)":                 change("kind: ", "kind:\u00a0"),
		"(line 1 is a Markdown fence)":                      "```yaml\n" + both,
		"is invalid: metadata.name: Required value":         change(" {name: mail}", ""),
		"Asia/Tokio":                      both + recurring + "schedule: '@daily', timeZone: Asia/Tokio}}",
		`does not take jobs from "other"`: both + recurring + "schedule: '@daily', queue: other}}",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestSeveralFilesAndDirectoriesMakeOneSet(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "policy.yml"), []byte(policy), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "README.md"), []byte("* not: yaml: at all"), 0o600))
	set, err := Load(t.Context(), Source{Paths: []string{"-", dir, dir + "/./policy.yml"}, Stdin: strings.NewReader(queue), Namespace: "shop"})
	require.NoError(t, err)
	found, err := set.PolicyOf(set.Queues[0])
	require.NoError(t, err)
	assert.Equal(t, "shop", found.Namespace)

	_, err = Load(t.Context(), Source{Paths: []string{filepath.Join(dir, "absent.yaml")}})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestReferencesStayInTheNamespace(t *testing.T) {
	text := strings.Replace(both, "{name: mail}", "{name: mail, namespace: shop}", 1)
	set, err := load(t, text)
	require.NoError(t, err)
	_, err = set.PolicyOf(set.Queues[0])
	require.ErrorContains(t, err, `"patient", which is in none of the files`)

	_, err = Load(t.Context(), Source{Paths: []string{"-"}, Stdin: strings.NewReader(text), Namespace: "blog"})
	assert.ErrorContains(t, err, `in the namespace "shop", not "blog"`)
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := Load(t.Context(), Source{Paths: []string{"-"}, Stdin: io.MultiReader(strings.NewReader("a"), endless{})})
	assert.ErrorContains(t, err, "over the limit of 32 MiB")
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{both, queueJSON, "items: [1]", "kind: Queue\napiVersion: drover.dev/v1alpha1", "kind: Queue\napiVersion: drover.dev/v1alpha1\nmetadata: 3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		set, err := load(t, text)
		assert.NotEqual(t, set == nil, err == nil)
	})
}
