package v1alpha1

// Limits hold across all of a Queue's pods. A limited job keeps its place in its list.
type Limits struct {
	// Concurrency is the most jobs that run at once.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`
	// Rate is the most jobs that start in a period.
	// +optional
	Rate *Rate `json:"rate,omitempty"`
	// Rules limit the jobs of some classes, or of each key. Every rule that matches a job applies.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Rules []LimitRule `json:"rules,omitempty"`
}

// LimitRule limits the jobs that it matches. A job that it holds back delays only those that must keep order with it.
// +kubebuilder:validation:XValidation:rule="has(self.concurrency) || has(self.rate)",message="set concurrency, rate or both"
type LimitRule struct {
	// Classes are the job classes to match. `*` matches any text. The default is every class.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=255
	// +kubebuilder:validation:items:Pattern=`^[^,]*$`
	// +listType=atomic
	// +optional
	Classes []string `json:"classes,omitempty"`
	// Key gives each of its values a limit of its own. Without it, the matching jobs share one.
	// +optional
	Key KeyPath `json:"key,omitempty"`
	// Concurrency is the most jobs that run at once. At 1, they run in strict order.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`
	// Rate is the most jobs that start in a period.
	// +optional
	Rate *Rate `json:"rate,omitempty"`
}

// Fairness shares slot time between keys, such as tenants, and lends what one leaves idle.
type Fairness struct {
	// Key says whose job it is.
	Key KeyPath `json:"key"`
	// Weights give some values of the key a larger share. Any other has a weight of 1.
	// +kubebuilder:validation:MaxProperties=1000
	// +optional
	Weights map[string]Weight `json:"weights,omitempty"`
}

// Weight is a key's share of slot time, relative to the others.
// +kubebuilder:validation:Minimum=1
// +kubebuilder:validation:Maximum=1000000
type Weight int32

// KeyPath is a dotted path into a payload, such as `args.0.account_id`. `args` is the
// job's own arguments, behind ActiveJob's wrapper too. Jobs without the key share one.
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:XValidation:rule=`self.matches('^[^][.$ ]+([.][^][. ]+)*$')`,message="must be names and numbers with a dot between them, such as args.0.account_id"
// +kubebuilder:validation:XValidation:rule=`!self.matches('^(args?|arguments)[.]') || self.matches('^args[.][0-9]+([.]|$)')`,message="must have an argument's number after args, counted from 0, as in args.0.account_id"
type KeyPath string

// Rate allows a number of job starts in each period, evenly spaced.
type Rate struct {
	// Jobs is the number of starts.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	Jobs int32 `json:"jobs"`
	// Per is the period.
	// +kubebuilder:default="1s"
	// +optional
	Per Duration `json:"per,omitempty"`
}
