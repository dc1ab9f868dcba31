package v1alpha1

// FinishedJobs says what is kept of the jobs that have succeeded or been discarded.
type FinishedJobs struct {
	// Keep is Summary, the default, for a job's id, class, times, pod and failures. Arguments adds the first
	// 1,000 characters of those, and None keeps nothing. A change to less deletes what has been kept.
	// +kubebuilder:validation:Enum=Summary;Arguments;None
	// +optional
	Keep string `json:"keep,omitempty"`
}
