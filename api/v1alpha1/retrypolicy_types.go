package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RetryPolicy decides what becomes of failed jobs. A change reaches running
// workers within seconds and restarts none.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=drover
// +kubebuilder:printcolumn:name="Retries",type=integer,JSONPath=`.status.retries`
// +kubebuilder:printcolumn:name="Span",type=string,JSONPath=`.status.span`
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.status.schedule`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RetryPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says when to retry and when to give up.
	Spec RetryPolicySpec `json:"spec"`
	// Status spells out the schedule.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status RetryPolicyStatus `json:"status,omitzero"`
}

// RetryPolicySpec says when to retry and when to give up. A matching rule comes
// first, then the job's own settings, then these, then the format's defaults.
type RetryPolicySpec struct {
	Retries `json:",inline"`
	// Rules override the policy for some classes or errors. The first match wins.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Rules []RetryRule `json:"rules,omitempty"`
	// OnExhausted acts when a job has no retries left.
	// +optional
	OnExhausted *OnExhausted `json:"onExhausted,omitempty"`
	// CircuitBreaker stops the whole fleet from fetching while too many jobs fail.
	// +optional
	CircuitBreaker *CircuitBreaker `json:"circuitBreaker,omitempty"`
	// SweepFailed retries what stock Resque workers leave in the `failed` list
	// for the Queue's lists, from the time at which it is turned on. It applies
	// to the Resque format only.
	// +optional
	SweepFailed bool `json:"sweepFailed,omitempty"`
	// DeadJobs limits the dead set, in place of the app's own limits and the
	// defaults. Queues that share a dead set get the most generous of their
	// limits. It applies to the Sidekiq and Laravel formats.
	// +optional
	DeadJobs *DeadJobs `json:"deadJobs,omitempty"`
}

// DeadJobs limits the dead set. The oldest jobs are deleted first.
// +kubebuilder:validation:XValidation:rule="has(self.maxJobs) || has(self.maxAge)",message="set maxJobs, maxAge or both"
type DeadJobs struct {
	// MaxJobs is how many dead jobs are kept, however recent. The default is
	// 10,000, and besides those every job that died in the last seven days.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxJobs int32 `json:"maxJobs,omitempty"`
	// MaxAge is how long a dead job is kept. The default is 180 days.
	// +optional
	MaxAge Duration `json:"maxAge,omitempty"`
}

// Retries are the settings that a policy and its rules share.
type Retries struct {
	// MaxRetries is the most retries, so a job runs at most once more than this.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	MaxRetries *int32 `json:"maxRetries,omitempty"`
	// RetryFor is how long after its first failure a job may be retried. With
	// maxRetries, whichever ends first applies.
	// +optional
	RetryFor Duration `json:"retryFor,omitempty"`
	// Backoff is the delay before each retry. The default is Sidekiq's curve and jitter.
	// +optional
	Backoff *Backoff `json:"backoff,omitempty"`
	// ExpireAfter is how long a job may wait in its list. One that has waited
	// longer is not run, and goes to the dead set.
	// +optional
	ExpireAfter Duration `json:"expireAfter,omitempty"`
}

// RetryRule overrides the policy for the jobs that it matches.
// +kubebuilder:validation:XValidation:rule="has(self.classes) || has(self.errors)",message="set classes, errors or both"
// +kubebuilder:validation:XValidation:rule="!has(self.action) || self.action == 'Retry' || !(has(self.maxRetries) || has(self.retryFor) || has(self.backoff))",message="maxRetries, retryFor and backoff apply only to the action Retry"
// +kubebuilder:validation:XValidation:rule="!has(self.expireAfter) || !has(self.errors)",fieldPath=".expireAfter",reason=FieldValueForbidden,message="applies before a job runs, so its rule cannot match on errors"
// +kubebuilder:validation:XValidation:rule="!has(self.timeout) || !has(self.errors)",fieldPath=".timeout",reason=FieldValueForbidden,message="applies before a job fails, so its rule cannot match on errors"
type RetryRule struct {
	// Classes are the job classes to match. `*` matches any text.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=255
	// +listType=atomic
	// +optional
	Classes []string `json:"classes,omitempty"`
	// Errors are the error classes to match, ancestors included. `*` matches any text.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=255
	// +listType=atomic
	// +optional
	Errors []string `json:"errors,omitempty"`
	// Action is Retry (the default), Dead to keep the job without retrying it, or Discard to drop it.
	// +kubebuilder:validation:Enum=Retry;Dead;Discard
	// +optional
	Action string `json:"action,omitempty"`
	// Timeout is how long a job of these classes may run, in place of the Queue's
	// jobTimeout. A rule that sets nothing else has no say in what becomes of a failure.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	Retries `json:",inline"`
}

// Backoff is the delay before each retry. Set at most one curve; with none, it is Sidekiq's.
// +kubebuilder:validation:XValidation:rule="[has(self.constant), has(self.linear), has(self.exponential), has(self.steps)].filter(set, set).size() <= 1",message="set only one of constant, linear, exponential and steps"
type Backoff struct {
	// Constant waits the same time before every retry.
	// +optional
	Constant *ConstantBackoff `json:"constant,omitempty"`
	// Linear waits one step, then two, then three.
	// +optional
	Linear *LinearBackoff `json:"linear,omitempty"`
	// Exponential multiplies the delay at each retry.
	// +optional
	Exponential *ExponentialBackoff `json:"exponential,omitempty"`
	// Steps lists the delays. The last one repeats.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Steps []Delay `json:"steps,omitempty"`
	// Max caps the delay.
	// +optional
	Max Duration `json:"max,omitempty"`
	// JitterPercent adds up to this share of the delay, at random. The default
	// is none on a curve that you declare, and Sidekiq's own jitter on Sidekiq's.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	JitterPercent *int32 `json:"jitterPercent,omitempty"`
}

// ConstantBackoff waits the same time before every retry.
type ConstantBackoff struct {
	// Delay is the wait.
	Delay Delay `json:"delay"`
}

// LinearBackoff waits one step longer at each retry.
type LinearBackoff struct {
	// Step is the first delay, and what each later one adds.
	Step Duration `json:"step"`
}

// ExponentialBackoff multiplies the delay at each retry.
type ExponentialBackoff struct {
	// Initial is the first delay.
	Initial Duration `json:"initial"`
	// Factor multiplies each delay to give the next.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +kubebuilder:default=2
	// +optional
	Factor float64 `json:"factor,omitempty"`
}

// OnExhausted acts when a job has no retries left.
type OnExhausted struct {
	// Enqueue pushes a job whose one argument is the dead job.
	Enqueue Enqueue `json:"enqueue"`
}

// Enqueue names a job to push.
type Enqueue struct {
	// Class is the job's class.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Class string `json:"class"`
	// Queue is the list to push to. The default is the dead job's own.
	// +optional
	Queue ListName `json:"queue,omitempty"`
}

// CircuitBreaker stops fetching while too many jobs fail, then tries single jobs until one succeeds.
type CircuitBreaker struct {
	// FailurePercent is the share of failed jobs that opens the breaker.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +kubebuilder:default=50
	// +optional
	FailurePercent int32 `json:"failurePercent,omitempty"`
	// MinJobs is how many jobs must have ended in the window before it can open.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	// +kubebuilder:default=20
	// +optional
	MinJobs int32 `json:"minJobs,omitempty"`
	// Window is the time over which failures are counted.
	// +kubebuilder:default="30s"
	// +optional
	Window Duration `json:"window,omitempty"`
	// OpenFor is how long to wait before trying a job.
	// +kubebuilder:default="1m"
	// +optional
	OpenFor Duration `json:"openFor,omitempty"`
}

// RetryPolicyStatus spells out what happens to a job that always fails, matches
// no rule and has no retry settings of its own.
type RetryPolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions holds Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Retries is how many times the job is retried.
	// +optional
	Retries int32 `json:"retries"`
	// Schedule lists the delays, without jitter. The middle of a long one is left out.
	// +optional
	Schedule string `json:"schedule,omitempty"`
	// Span is the time from the first failure to the last retry.
	// +optional
	Span string `json:"span,omitempty"`
}

// RetryPolicyList is a list of RetryPolicies.
// +kubebuilder:object:root=true
type RetryPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RetryPolicy `json:"items"`
}
