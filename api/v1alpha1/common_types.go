package v1alpha1

import "time"

// Durations are strings in Go too, so that no stored value can fail to decode
// and stop a client from listing the rest. The digit counts rule out overflow.

// Duration is a length of time above zero, such as 500ms, 30s, 5m or 1h30m.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$') && self != "" && duration(self) >= duration('1ms')`,message="must be a duration above zero in h, m, s or ms, such as 30s or 1h30m"
type Duration string

// Value returns the duration, or zero if it is unset.
func (d Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(d)) // The schema admits only what parses.
	return value
}

// Delay is a length of time that may be zero, such as 0s, 30s, 5m or 1h30m.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule=`self.matches('^([0-9]{1,5}([.][0-9]+)?h)?([0-9]{1,7}([.][0-9]+)?m)?([0-9]{1,9}([.][0-9]+)?s)?([0-9]{1,12}ms)?$') && self != ""`,message="must be a duration in h, m, s or ms, such as 30s or 1h30m"
type Delay string

// Value returns the delay, or zero if it is unset.
func (d Delay) Value() time.Duration { return Duration(d).Value() }

// ListName is the name of one Redis list of jobs, which Sidekiq, Resque and Laravel call a queue.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:XValidation:rule=`!self.contains('*')`,message="must name one list, without *"
type ListName string

// LocalRef names an object in the same namespace.
type LocalRef struct {
	// Name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
}

// SecretKeyRef names one key of a Secret in the same namespace.
type SecretKeyRef struct {
	// Name is the Secret's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Key is the entry of the Secret that holds the value.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
}
