package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// TrialLabel is on the one pod of a trial. Its value is the trial's id.
	TrialLabel = "drover.dev/trial"
	// PromoteAnnotation on a Queue names a trial whose revision is to replace the old one whatever its outcomes.
	PromoteAnnotation = "drover.dev/promote"
)

// RolloutSpec says how a new revision of the pods replaces the old one.
type RolloutSpec struct {
	// Trial is how long one new pod works beside the old ones. The rollout is halted
	// if it fails jobs that they do not. With 0s, or the strategy Recreate, there
	// is no such pod, and the old ones are replaced as soon as new ones are ready.
	// +kubebuilder:default="30s"
	// +optional
	Trial Delay `json:"trial,omitempty"`
}

// RolloutPhase is how far a rollout has come.
type RolloutPhase string

// The phases.
const (
	// RolloutStarting waits for the revision's first pod to boot and reach Redis.
	RolloutStarting RolloutPhase = "Starting"
	// RolloutTrial has that pod work beside the old ones.
	RolloutTrial RolloutPhase = "Trial"
	// RolloutHalted leaves the old revision serving, until another is deployed or the new one is promoted.
	RolloutHalted RolloutPhase = "Halted"
	// RolloutReplacing still has pods of another revision.
	RolloutReplacing RolloutPhase = "Replacing"
	// RolloutComplete has none, but for those that are draining.
	RolloutComplete RolloutPhase = "Complete"
)

// RolloutStatus is how the newest revision of the pods stands.
type RolloutStatus struct {
	// Revision names the newest pod template.
	Revision string `json:"revision"`
	// Phase is Starting, Trial, Halted, Replacing or Complete.
	Phase RolloutPhase `json:"phase"`
	// Message says the same to a person.
	// +optional
	Message string `json:"message,omitempty"`
	// Trial is the id of the revision's trial, if it has had one.
	// +optional
	Trial string `json:"trial,omitempty"`
	// TrialStarted is when the pod on trial was let take jobs.
	// +optional
	TrialStarted *metav1.Time `json:"trialStarted,omitempty"`
	// Outcomes are those of the trial: first of all classes together, and then
	// of up to ten, starting with those that the new revision failed most.
	// +listType=atomic
	// +optional
	Outcomes []ClassOutcomes `json:"outcomes,omitempty"`
}

// ClassOutcomes is what both revisions made of one class of job.
type ClassOutcomes struct {
	// Class is empty for all classes together.
	// +optional
	Class string `json:"class,omitempty"`
	// Old counts the old revision's runs. Workers of release 0.1.0 count none by class.
	Old RunCount `json:"old"`
	// New counts the new revision's.
	New RunCount `json:"new"`
	// Error is the class of the new revision's commonest error.
	// +optional
	Error string `json:"error,omitempty"`
}

// RunCount is a number of runs of jobs.
type RunCount struct {
	// Ran counts those that have ended.
	Ran int64 `json:"ran"`
	// Failed counts those of them that failed.
	Failed int64 `json:"failed"`
}
