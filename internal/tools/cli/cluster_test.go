package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// apiServer is a real one, with the CRDs and no operator.
type apiServer struct {
	env   *envtest.Environment
	admin client.Client
}

func TestCluster(t *testing.T) {
	t.Parallel()
	require.NotEmpty(t, os.Getenv("KUBEBUILDER_ASSETS"), "this test needs etcd and kube-apiserver: set KUBEBUILDER_ASSETS, or run `make test`")
	env := &envtest.Environment{
		CRDDirectoryPaths: []string{"../../../config/crd/bases"}, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: patience},
		UseExistingCluster: new(false), ControlPlaneStartTimeout: 3 * patience, ControlPlaneStopTimeout: patience,
	}
	config, err := env.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, env.Stop()) })
	admin, err := client.New(config, client.Options{FieldValidation: metav1.FieldValidationStrict})
	require.NoError(t, err)
	server := apiServer{env, admin}

	t.Run("files get the same errors and defaults", server.agreesWithFiles)
	t.Run("commands use the objects and Secrets", server.servesCommands)
	t.Run("rollouts are followed and promoted", server.followsRollouts)
	t.Run("commands have only the user's rights", server.limitsUsers)
}

func (s apiServer) create(t *testing.T, namespace, text string, options ...client.CreateOption) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), object))
	object.SetNamespace(namespace)
	return object, s.admin.Create(t.Context(), object, options...)
}

// fill makes a namespace, with objects in it.
func (s apiServer) fill(t *testing.T, namespace string, objects ...string) {
	for _, text := range append([]string{"{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}"}, objects...) {
		_, err := s.create(t, namespace, text)
		require.NoError(t, err)
	}
}

func (s apiServer) user(t *testing.T, name string, groups ...string) user {
	account, err := s.env.AddUser(envtest.User{Name: name, Groups: groups}, nil)
	require.NoError(t, err)
	kubeconfig, err := account.KubeConfig()
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, kubeconfig, 0o600))
	return user{T: t, flags: []string{"--kubeconfig", path}}
}

// echoedValue differs between versions of Kubernetes: older ones give the value's type.
var echoedValue = regexp.MustCompile(`(Invalid value: )"[^"]*": `)

func (s apiServer) agreesWithFiles(t *testing.T) {
	for _, text := range []string{
		queueWith("mail", "true", "scalling: {}", "concurrency: 3"),
		queueWith("mail", "true", "  jobTimeout: 5 minutes"),
		queueWith("mail", "true", "  jobTimeout: 300"),
		queueWith("mail", "true", "  resources: {limits: {memory: 1GB}}"),
		queueWith("mail", "true", "format: sidekiq", "scaling: {targetWait: soon}"),
		queueWith("mail", "true", "paused: 'yes'"),
		queueWith("mail", "true", "scaling: {minReplicas: 11}", "redis: {url: 'redis://:secret@redis'}"),
		queueWith("mail", "true", "queues: [{name: a}, {name: a}]"),
		queueWith("mail", "true", "queues: [{name: no}]"),
		queueWith("Mail_1", "true"),
		queueWith(strings.Repeat("m", 64), "true"),
		strings.Replace(queueWith("mail", "true"), "{exec:", "{http: {url: 'http://a'}, exec:", 1),
		strings.Replace(queueWith("mail", "true"), "    image: app\n", "", 1),
		"{apiVersion: drover.dev/v1alpha1, kind: Queue, metadata: {name: mail}}",
		policyWith("p", "{backoff: {linear: {step: 1s}, steps: [1d]}}"),
		policyWith("p", "{maxRetries: -1, rules: [{action: Drop}]}"),
		"{apiVersion: drover.dev/v1alpha1, kind: RecurringJob, metadata: {name: r}, spec: {queueRef: {name: q}, class: C, schedule: 'TZ=UTC @daily'}}",
	} {
		_, err := s.create(t, "default", text, client.DryRunAll)
		refusal, refused := errors.AsType[*apierrors.StatusError](err)
		require.True(t, refused, "%s: %v", text, err)
		var want []string
		if _, unknown, strict := strings.Cut(refusal.Error(), "strict decoding error: "); strict {
			want = strings.Split(unknown, ", ")
		} else {
			for _, cause := range refusal.Status().Details.Causes {
				if !strings.Contains(cause.Message, "some validation rules were not checked") {
					want = append(want, echoedValue.ReplaceAllString(strings.TrimPrefix(cause.Field+": "+cause.Message, "<nil>: "), "$1"))
				}
			}
		}
		_, got, _ := strings.Cut(user{T: t}.typing(text, "validate", "-").err, "is invalid:")
		assert.NotContains(t, got, ":secret@")
		got = echoedValue.ReplaceAllString(strings.Trim(got, " *\n"), "$1")
		assert.ElementsMatch(t, want, strings.Split(got, "\n* "), text)
	}

	text := queueWith("mail", "true", "limits: {rate: {jobs: 5}}")
	stored, err := s.create(t, "default", text, client.DryRunAll)
	require.NoError(t, err)
	set, err := manifest.Load(t.Context(), manifest.Source{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
	require.NoError(t, err)
	want, _ := json.Marshal(stored.Object["spec"])
	got, _ := json.Marshal(set.Queues[0].Spec)
	assert.JSONEq(t, string(want), string(got))
}

func redisSecret(url string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: drover-redis}, stringData: {url: '" + url + "'}}"
}

func (s apiServer) servesCommands(t *testing.T) {
	redis := testredis.Start(t, "--requirepass", "sesame")
	s.fill(t, "shop", redisSecret("redis://:sesame@"+redis.Addr), queueWith("mail", "true"), policyWith("twice", "{maxRetries: 2}"))
	s.fill(t, "blog", queueWith("mail", "true"))
	anywhere := s.user(t, "root", "system:masters")
	u := anywhere.with("-n", "shop")
	mail := &unstructured.Unstructured{}
	mail.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Queue"))
	reload := func() {
		require.NoError(t, s.admin.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "mail"}, mail))
	}
	report := func(status string) {
		reload()
		patch := `{"status": {"replicasReason": "One job waits.", "conditions": [{"type": "Ready", "lastTransitionTime": "2030-01-01T00:00:00Z", ` + status + `}]}}`
		require.NoError(t, s.admin.Status().Patch(t.Context(), mail, client.RawPatch(types.MergePatchType, []byte(patch))))
	}

	waiting := figures{Backlog: 1}
	id := strings.TrimSpace(u.ok("enqueue", "Send"))
	assert.Equal(t, "Pending", u.status().Status)
	report(`"status": "False", "reason": "CrashLoop", "message": "Pods keep exiting."`)
	assert.Equal(t, row{"CrashLoop", "Pods keep exiting.", waiting}, withoutWait(u.status("mail")))
	report(`"status": "True", "reason": "Ready", "message": ""`)
	assert.Equal(t, row{"WorkersStarting", "No worker can run jobs yet, and one is being started.", waiting}, withoutWait(u.status()))

	assert.Regexp(t, `^NAMESPACE +NAME .*\nblog +mail +Unknown .*Secrets "drover-redis" not found\.\nshop +mail +WorkersStarting `, anywhere.typing("", "status", "-A").out)
	assert.Contains(t, anywhere.typing("", "status").err, `No Queue found in the namespace "default"`)
	assert.Contains(t, anywhere.ok("explain", id, "-A"), "waiting")
	assert.Equal(t, []string{id}, anywhere.ids("-n", "blog", "--redis", "redis://:sesame@"+redis.Addr))
	assert.Contains(t, u.ok("explain", "twice"), "gets 2 retries")
	assert.Contains(t, u.fails("status", "post"), `no Queue "post" found in the namespace "shop"`)
	assert.Contains(t, u.fails("status", "--context", "absent"), `"absent" does not exist`)

	for _, command := range []string{"pause", "resume"} {
		assert.Contains(t, u.fails(command, "mail", "--timeout", "0s"), "no operator has taken up the change")
		reload()
		assert.Equal(t, command == "pause", mail.Object["spec"].(map[string]any)["paused"] == true)
	}

	dashboard := u.start("dashboard", "--listen", anyPort)
	address := u.prints(dashboard, "Dashboard: ") + "/queues/shop/mail"
	u.await("the Queue on the dashboard", func() bool { return strings.Contains(u.page(http.MethodGet, address), "One job waits.") })
	// This is what an operator would say of the next generation, for which the button waits.
	inForce := fmt.Sprintf(`{"status": {"conditions": [{"type": "Paused", "status": "True", "reason": "Paused", "message": "",
		"lastTransitionTime": "2030-01-01T00:00:00Z", "observedGeneration": %d}]}}`, mail.GetGeneration()+1)
	require.NoError(t, s.admin.Status().Patch(t.Context(), mail, client.RawPatch(types.MergePatchType, []byte(inForce))))
	u.page(http.MethodPost, address+"/pause")
	reload()
	assert.Equal(t, true, mail.Object["spec"].(map[string]any)["paused"])
	u.stop(dashboard)
}

func (s apiServer) limitsUsers(t *testing.T) {
	rbac := "{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: viewer}, "
	s.fill(t, "bank", redisSecret("redis://:sesame@redis"), queueWith("pay", "true"),
		rbac+"kind: Role, rules: [{apiGroups: [drover.dev], resources: [queues], verbs: [get, list]}]}",
		rbac+"kind: RoleBinding, roleRef: {kind: Role, name: viewer}, subjects: [{kind: User, name: viewer}]}",
		"{apiVersion: v1, kind: Service, metadata: {name: redis}, spec: {ports: [{port: 6379}]}}")
	u := s.user(t, "viewer").with("-n", "bank")
	u.await("the role to apply", func() bool { return strings.Contains(u.fails("jobs"), `secrets "drover-redis" is forbidden`) })
	assert.Contains(t, u.fails("pause", "pay"), `cannot patch resource "queues"`)

	complaint := s.user(t, "root", "system:masters").fails("jobs", "-n", "bank")
	assert.Contains(t, complaint, "the Service bank/redis has no ready pod for port 6379")
	assert.NotContains(t, complaint, "sesame")
}
