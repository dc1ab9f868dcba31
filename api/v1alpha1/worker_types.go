package v1alpha1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// WorkerSpec describes a Queue's pods.
// +kubebuilder:validation:XValidation:rule="has(self.image) || has(self.handler.http)",fieldPath=".image",reason=FieldValueRequired,message="every handler but http runs in your image"
// +kubebuilder:validation:XValidation:rule="!has(self.handler.native) || !has(self.jobTimeout)",fieldPath=".jobTimeout",reason=FieldValueForbidden,message="cannot apply to the native handler, whose stock process runs the jobs"
// +kubebuilder:validation:XValidation:rule="!has(self.handler.go) || !has(self.runtimeImage)",fieldPath=".runtimeImage",reason=FieldValueForbidden,message="cannot apply to the go handler, whose binary has the worker built in"
// +kubebuilder:validation:XValidation:rule="!has(self.handler.http) || !has(self.entrypoint)",fieldPath=".entrypoint",reason=FieldValueForbidden,message="cannot apply to the http handler, whose image runs as it is"
type WorkerSpec struct {
	// Image is your application's image, unchanged. The worker replaces its CMD,
	// and its ENTRYPOINT too unless entrypoint is set. With the http handler
	// the image is optional, and runs as it is beside the worker.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Image string `json:"image,omitempty"`
	// Entrypoint starts the worker through a wrapper. `{}` is the image's own ENTRYPOINT.
	// +optional
	Entrypoint *Entrypoint `json:"entrypoint,omitempty"`
	// Handler says how to run a job.
	Handler Handler `json:"handler"`
	// Concurrency is the number of jobs that one pod runs at once, or with
	// handler.ruby.processes, one process. The default is the stock worker's: 5 for Sidekiq, and otherwise 1.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`
	// JobTimeout fails a job that runs longer. The default is no limit, except
	// that the laravel handler has the 60s of `queue:work`.
	// +optional
	JobTimeout Duration `json:"jobTimeout,omitempty"`
	// DrainTimeout is how long a stopping pod lets its jobs run before it puts
	// them back. The pod exits as soon as they end.
	// +kubebuilder:default="1h"
	// +optional
	DrainTimeout Delay `json:"drainTimeout,omitempty"`
	// Env sets environment variables, as in a container.
	// +listType=atomic
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`
	// EnvFrom takes environment variables from ConfigMaps and Secrets, as in a container.
	// +listType=atomic
	// +optional
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
	// Resources are those of the container that runs your image. With
	// handler.ruby.processes they are for one process, and the pod has them for each.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// Strategy is how pods are replaced, as in a Deployment.
	// +optional
	Strategy appsv1.DeploymentStrategy `json:"strategy,omitzero"`
	// RuntimeImage is the image that supplies drover-worker. The default is the
	// operator's, as of the last change to the pods.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	RuntimeImage string `json:"runtimeImage,omitempty"`
	// Template is strategically merged over the generated pod template.
	// +optional
	Template *PodTemplate `json:"template,omitempty"`

	// DecodeError says why the fields above could not be read. It is never stored.
	DecodeError string `json:"-"`
}

// UnmarshalJSON keeps a failure in DecodeError. The schemas of the embedded
// Kubernetes types admit values that Go cannot decode, such as the quantity
// 1e1.5, and one such Queue must not stop a client from listing all the others.
func (w *WorkerSpec) UnmarshalJSON(data []byte) error {
	type plain WorkerSpec
	if err := json.Unmarshal(data, (*plain)(w)); err != nil {
		w.DecodeError = err.Error()
	}
	return nil
}

// Entrypoint is a wrapper that runs the command at the end of its arguments.
// Both fields are as in a container, so `$(NAME)` is expanded.
type Entrypoint struct {
	// Command replaces the image's ENTRYPOINT.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`
	// Args come before the worker's command, such as `[bundle, exec]`.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Args []string `json:"args,omitempty"`
}

// PodTemplate is part of a pod template.
type PodTemplate struct {
	// Metadata is added to the pods.
	// +optional
	Metadata PodMetadata `json:"metadata,omitzero"`
	// Spec is any part of a pod's spec. The main container is `worker`. With
	// the http handler, your image is the init container `app`. Other containers
	// become sidecars, which are stopped once the worker has drained.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Spec *runtime.RawExtension `json:"spec,omitempty"`
}

// PodMetadata is the metadata that a Queue can give its pods.
type PodMetadata struct {
	// Labels are added to the pods.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are added to the pods.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Handler says how to run a job. Set exactly one field.
// +kubebuilder:validation:XValidation:rule="[has(self.exec), has(self.http), has(self.go), has(self.ruby), has(self.php), has(self.laravel), has(self.native)].filter(set, set).size() == 1",message="set exactly one of exec, http, go, ruby, php, laravel and native"
type Handler struct {
	// Exec starts a command for each job, with the payload on stdin. Exit 0 is
	// success, 65 is a failure not to retry, and anything else is retried.
	// +optional
	Exec *CommandHandler `json:"exec,omitempty"`
	// HTTP posts each payload. 2xx is success, 422 is a failure not to retry,
	// and anything else is retried.
	// +optional
	HTTP *HTTPHandler `json:"http,omitempty"`
	// Go runs your binary, built on Drover's package `worker`.
	// +optional
	Go *CommandHandler `json:"go,omitempty"`
	// Ruby runs unchanged Sidekiq, ActiveJob and Resque classes in a resident process.
	// +optional
	Ruby *RubyHandler `json:"ruby,omitempty"`
	// PHP runs unchanged php-resque classes, in a fork for each job.
	// +optional
	PHP *PHPHandler `json:"php,omitempty"`
	// Laravel runs an unchanged Laravel app's jobs, in resident processes with Laravel's own worker loop.
	// +optional
	Laravel *LaravelHandler `json:"laravel,omitempty"`
	// Native runs your stock Sidekiq, Resque or Laravel worker. Drover scales it,
	// promotes due jobs and stops it; fetching and retries stay its own.
	// +optional
	Native *CommandHandler `json:"native,omitempty"`
}

// Command is a program and its arguments. No shell reads it, and `$(NAME)` is not expanded.
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=256
// +kubebuilder:validation:XValidation:rule=`self.size() == 0 || self[0] != ""`,message="must start with a program"
// +listType=atomic
type Command []string

// CommandHandler runs a program from your image.
type CommandHandler struct {
	// Command is the program and its arguments. No shell reads it.
	Command Command `json:"command"`
}

// HTTPHandler posts each job to an endpoint.
// +kubebuilder:validation:XValidation:rule="self.url.matches('^https?://[^/?# ][^ ]*$')",fieldPath=".url",message="must be an http:// or https:// URL with a host"
// +kubebuilder:validation:XValidation:rule="!self.url.matches('^https?://[^/?#]*:[^/?#]*@')",fieldPath=".url",message="must not hold a password, which anyone who can read the pods would see"
type HTTPHandler struct {
	// URL receives the jobs. If worker.image serves it, the host is localhost.
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`
}

// RubyHandler runs jobs in a resident Ruby process.
type RubyHandler struct {
	// Require is the file or Rails directory that loads the app, as for `sidekiq -r`.
	// +optional
	Require string `json:"require,omitempty"`
	// Command starts Ruby. The default is `bundle exec ruby` beside a Gemfile, else `ruby`.
	// +optional
	Command Command `json:"command,omitempty"`
	// ConfigFile is the app's sidekiq.yml, as for `sidekiq -C`.
	// +optional
	ConfigFile string `json:"configFile,omitempty"`
	// Processes boots the app once in each pod and forks it. The default is one process, and no fork.
	// +optional
	Processes *Processes `json:"processes,omitempty"`
	// MaxMemory replaces a process that uses more, once its jobs have ended. The default is no limit.
	// +optional
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`
}

// Processes bounds the number of processes in one pod, which follows the backlog.
// +kubebuilder:validation:XValidation:rule="self.min <= self.max",fieldPath=".min",message="must not be more than max"
type Processes struct {
	// Min is the number that a pod starts with, and has at rest.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +kubebuilder:default=1
	// +optional
	Min int32 `json:"min,omitempty"`
	// Max is the number that a pod can grow to.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Max int32 `json:"max"`
}

// PHPHandler runs jobs in forks of resident PHP processes.
type PHPHandler struct {
	// Require is the file that loads the app, as php-resque's APP_INCLUDE.
	// +optional
	Require string `json:"require,omitempty"`
	// Command starts PHP. The default is `php`.
	// +optional
	Command Command `json:"command,omitempty"`
}

// LaravelHandler runs jobs in one resident PHP process for each slot.
type LaravelHandler struct {
	// Connection is the one in the app's config/queue.php, as for `queue:work`. The default is the app's.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Connection string `json:"connection,omitempty"`
	// Directory is the one that holds `artisan`. The default is the working directory.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Directory string `json:"directory,omitempty"`
	// Command starts PHP. The default is `php`.
	// +optional
	Command Command `json:"command,omitempty"`
	// MaxMemory replaces a process in which PHP holds this much after a job, as `--memory` does. The default is 128Mi.
	// +optional
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`
}
