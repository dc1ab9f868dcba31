package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RecurringJob enqueues a job on a schedule, once for each tick, even while its Queue has no pods.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=drover
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Queue",type=string,JSONPath=`.spec.queueRef.name`
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="Timezone",type=string,JSONPath=`.spec.timeZone`
// +kubebuilder:printcolumn:name="Suspend",type=boolean,JSONPath=`.spec.suspend`
// +kubebuilder:printcolumn:name="Last",type=date,JSONPath=`.status.lastScheduleTime`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextScheduleTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RecurringJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to enqueue and when.
	Spec RecurringJobSpec `json:"spec"`
	// Status has the last and next run.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status RecurringJobStatus `json:"status,omitzero"`
}

// RecurringJobSpec says what to enqueue and when.
type RecurringJobSpec struct {
	// QueueRef names the Queue whose Redis and format the job uses.
	QueueRef LocalRef `json:"queueRef"`
	// Queue is the list to push to, which the Queue must serve. The default is the Queue's first list.
	// +optional
	Queue ListName `json:"queue,omitempty"`
	// Schedule is a cron line as sidekiq-cron takes it, or a descriptor such as `@daily` or `@every 10s`.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="!self.contains('TZ=')",message="set the zone in timeZone"
	Schedule string `json:"schedule"`
	// TimeZone is the IANA name of the zone in which the schedule is read.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:default=UTC
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
	// Suspend stops new ticks. On resuming, the latest missed one is enqueued, as in a CronJob.
	// +kubebuilder:default=false
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// StartingDeadlineSeconds is how late a missed tick may still be enqueued. The default is no limit.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	// +optional
	StartingDeadlineSeconds int64 `json:"startingDeadlineSeconds,omitempty"`
	// Class is the job's class.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Class string `json:"class"`
	// Args are the job's arguments, each any JSON value.
	// +listType=atomic
	// +optional
	Args []apiextensionsv1.JSON `json:"args,omitempty"`
}

// RecurringJobStatus has the last and next run.
type RecurringJobStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions holds Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// LastScheduleTime is the last tick that was enqueued.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
	// NextScheduleTime is the next tick. It is unset while suspended.
	// +optional
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`
}

// RecurringJobList is a list of RecurringJobs.
// +kubebuilder:object:root=true
type RecurringJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RecurringJob `json:"items"`
}
