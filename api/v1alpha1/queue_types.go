package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Queue runs autoscaled workers for one or more Sidekiq, Resque or Laravel queues.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=dq,categories=drover
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Serving",type=string,JSONPath=`.status.conditions[?(@.type=="Serving")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Serving")].reason`
// +kubebuilder:printcolumn:name="Warning",type=string,JSONPath=`.status.conditions[?(@.type=="Warning")].reason`
// +kubebuilder:printcolumn:name="Backlog",type=integer,JSONPath=`.status.backlog`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.running`
// +kubebuilder:printcolumn:name="Wait",type=string,JSONPath=`.status.oldestWait`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Processes",type=integer,JSONPath=`.status.processes`
// +kubebuilder:printcolumn:name="Updated",type=date,JSONPath=`.status.updatedAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Held",type=integer,JSONPath=`.status.held`,priority=1
// +kubebuilder:printcolumn:name="Format",type=string,JSONPath=`.spec.format`,priority=1
// +kubebuilder:printcolumn:name="Cause",type=string,JSONPath=`.status.conditions[?(@.type=="Serving")].message`,priority=1
// +kubebuilder:printcolumn:name="Why",type=string,JSONPath=`.status.replicasReason`,priority=1
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name must be at most 63 characters, because it labels the pods"
type Queue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says where the jobs are and how to run them.
	Spec QueueSpec `json:"spec"`
	// Status is what the operator last saw.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status QueueStatus `json:"status,omitzero"`
}

// QueueSpec says where a Queue's jobs are and how to run them.
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.php) || self.format == 'Resque'",fieldPath=".format",message="the php handler runs php-resque classes, so format must be Resque"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.laravel) || self.format == 'Laravel'",fieldPath=".format",message="the laravel handler runs Laravel's jobs, so format must be Laravel"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.native) || !has(self.limits)",fieldPath=".limits",reason=FieldValueForbidden,message="cannot apply to the native handler, whose stock process does the fetching"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.native) || !has(self.fairness)",fieldPath=".fairness",reason=FieldValueForbidden,message="cannot apply to the native handler, whose stock process does the fetching"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.native) || !has(self.paused) || !self.paused",fieldPath=".paused",reason=FieldValueForbidden,message="cannot apply to the native handler, whose stock process does the fetching"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.native) || self.format == 'Resque' || !has(self.retryPolicyRef)",fieldPath=".retryPolicyRef",reason=FieldValueForbidden,message="cannot apply to native Sidekiq or Laravel, which do their own retries"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.native) || !has(self.queues) || self.format != 'Sidekiq' || self.queues.all(q, !q.name.contains('*'))",fieldPath=".queues",message="native Sidekiq cannot fetch from *; name each list"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.native) || !has(self.queues) || self.format == 'Sidekiq' || self.queues.all(q, !has(q.weight))",fieldPath=".queues",message="native Resque and Laravel fetch in strict order, so they take no weights"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.native) || !has(self.queues) || self.queues.all(q, !q.name.contains(','))",fieldPath=".queues",message="a stock process cannot fetch from a list whose name has a comma"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.ruby) || self.format != 'Laravel'",fieldPath=".format",message="the ruby handler runs Sidekiq and Resque classes, so format cannot be Laravel"
// +kubebuilder:validation:XValidation:rule="!has(self.queues) || self.format != 'Laravel' || self.queues.all(q, !q.name.contains('*'))",fieldPath=".queues",message="Laravel keeps no set of its lists for a pattern to match; name each list"
// +kubebuilder:validation:XValidation:rule="!has(self.queues) || self.format != 'Laravel' || self.queues.all(q, !q.name.endsWith(':delayed') && !q.name.endsWith(':reserved') && !q.name.endsWith(':notify'))",fieldPath=".queues",message="a name that ends in :delayed, :reserved or :notify is the key of another of Laravel's lists"
// +kubebuilder:validation:XValidation:rule="!has(self.worker.handler.native) || !has(self.finishedJobs)",fieldPath=".finishedJobs",reason=FieldValueForbidden,message="cannot apply to the native handler, whose stock process tells of no finished job"
type QueueSpec struct {
	// Format is the layout of keys and payloads in Redis.
	// +kubebuilder:validation:Enum=Sidekiq;Resque;Laravel
	// +kubebuilder:default=Sidekiq
	// +optional
	Format string `json:"format,omitempty"`
	// Redis says how to reach the server. With no address, the URL comes from
	// the key `url` of the Secret `drover-redis` in the Queue's namespace.
	// +optional
	Redis RedisSpec `json:"redis,omitzero"`
	// Queues are the Redis lists to take jobs from. With no weights they are
	// tried in strict order. The default is one list named after the Queue.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	// +listType=map
	// +listMapKey=name
	// +optional
	Queues []JobList `json:"queues,omitempty"`
	// ClassPath is a dotted path to the real class in a wrapper's payload, such
	// as `args.0.task`. Retry rules match that class. ActiveJob needs none.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	ClassPath string `json:"classPath,omitempty"`
	// RetryPolicyRef names a RetryPolicy. Without one, Sidekiq jobs get
	// Sidekiq's 25 retries, Resque jobs get none, and Laravel jobs get their own tries.
	// +optional
	RetryPolicyRef *LocalRef `json:"retryPolicyRef,omitempty"`
	// Paused stops fetching. Running jobs finish, and the fleet shrinks to minReplicas.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Worker describes the pods. A change here rolls them.
	Worker WorkerSpec `json:"worker"`
	// Rollout says how a change to the pods is tried before it replaces them.
	// +kubebuilder:default={}
	// +optional
	Rollout RolloutSpec `json:"rollout,omitzero"`
	// Scaling bounds the number of pods.
	// +kubebuilder:default={}
	// +optional
	Scaling ScalingSpec `json:"scaling,omitzero"`
	// Limits hold across all pods. A change restarts none.
	// +optional
	Limits *Limits `json:"limits,omitempty"`
	// Fairness keeps one tenant's jobs from holding up the others'. A change restarts no pod.
	// +optional
	Fairness *Fairness `json:"fairness,omitempty"`
	// FinishedJobs says what is kept of jobs that have succeeded or been discarded. A change restarts no pod.
	// +optional
	FinishedJobs FinishedJobs `json:"finishedJobs,omitzero"`
}

// JobList is one Redis list of waiting jobs, which Sidekiq, Resque and Laravel call a queue.
type JobList struct {
	// Name is the name that producers enqueue to. `*` in it matches any text, so
	// `*` alone is every list. The Resque format also has Ruby Resque's `?` and
	// `[a-z]`, and a leading `!` for lists to leave out. The Laravel format has no patterns.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name"`
	// Weight is how often this list is tried first, relative to the others.
	// Once any list has a weight, a missing one is 1.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Weight int32 `json:"weight,omitempty"`
	// Shared says that an earlier Queue is meant to serve this list too. Without it there is
	// a warning, and if that Queue is in another namespace, this one takes nothing from the list.
	// +optional
	Shared bool `json:"shared,omitempty"`
}

// ScalingSpec bounds a Queue's fleet.
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",fieldPath=".minReplicas",message="must not exceed maxReplicas, whose default is 10"
type ScalingSpec struct {
	// MinReplicas is the fewest pods. 0 scales to zero, which also stops any
	// scheduler that the app runs in its worker process.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=1
	// +optional
	MinReplicas *int32 `json:"minReplicas,omitempty"`
	// MaxReplicas is the most pods.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	// +kubebuilder:default=10
	// +optional
	MaxReplicas int32 `json:"maxReplicas,omitempty"`
	// TargetWait is how long a job may wait for a worker. The autoscaler asks
	// for the fewest pods that keep the wait under it.
	// +kubebuilder:default="5s"
	// +optional
	TargetWait Duration `json:"targetWait,omitempty"`
}

// QueueStatus is what the operator last saw. The figures of a busy Queue are a few seconds old.
type QueueStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Ready, Serving, Warning, RedisReachable, PolicyResolved, WorkersHealthy,
	// EvictionSafe, Paused, CircuitOpen, ResizeRefused and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// UpdatedAt is when the figures were read. It stands still while none changes, and while Redis or the operator is away.
	// +optional
	UpdatedAt *metav1.Time `json:"updatedAt,omitempty"`
	// Backlog is the number of jobs that wait only for a slot. Like running, it is left out until Redis has been read.
	// +optional
	Backlog int64 `json:"backlog"`
	// Held is the number of jobs that a limit rule keeps back.
	// +optional
	Held int64 `json:"held,omitempty"`
	// Running is the number of jobs that are with workers.
	// +optional
	Running int64 `json:"running"`
	// OldestWait is the age of the oldest waiting job. Where payloads carry no time, it is a lower bound such as `>45s`.
	// +optional
	OldestWait string `json:"oldestWait,omitempty"`
	// Replicas is the number of pods asked for.
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas is the number of pods whose handler has booted.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// StartingReplicas is the number of pods asked for that have yet to boot.
	// +optional
	StartingReplicas int32 `json:"startingReplicas,omitempty"`
	// Processes is the number that the pods run in all, if they have handler.ruby.processes.
	// +optional
	Processes int64 `json:"processes,omitempty"`
	// ReplicasReason says why there are that many pods and processes.
	// +optional
	ReplicasReason string `json:"replicasReason,omitempty"`
	// Revision names the pod template that serves. During a trial, and after a halt, it is the old one.
	// +optional
	Revision string `json:"revision,omitempty"`
	// RuntimeImage is the image that supplies drover-worker to those pods.
	// +optional
	RuntimeImage string `json:"runtimeImage,omitempty"`
	// Rollout is how the newest revision stands.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`
}

// MarshalJSON leaves out the figures that have never been read, which would pass for zero.
func (s QueueStatus) MarshalJSON() ([]byte, error) {
	type plain QueueStatus
	if s.UpdatedAt != nil || s.Backlog+s.Running > 0 {
		return json.Marshal(plain(s))
	}
	return json.Marshal(struct {
		plain   `json:",inline"`
		Backlog int64 `json:"backlog,omitempty"`
		Running int64 `json:"running,omitempty"`
	}{plain: plain(s)})
}

// QueueList is a list of Queues.
// +kubebuilder:object:root=true
type QueueList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Queue `json:"items"`
}
