// Package config holds Drover's plain settings. They are resolved from the
// Kubernetes kinds once, so nothing below this package knows about Kubernetes.
package config

import "time"

// Format names a wire format.
type Format string

// The supported wire formats.
const (
	Sidekiq Format = "Sidekiq"
	Resque  Format = "Resque"
	Laravel Format = "Laravel"
)

// IsKnown reports whether this release has the format. No name stands for Sidekiq.
func (f Format) IsKnown() bool { return f == "" || f == Sidekiq || f == Resque || f == Laravel }

// hasGlobs reports whether the format's patterns have ?, [a-z] and a leading !, as Ruby Resque's do.
func (f Format) hasGlobs() bool { return f == Resque }

// Keyspace is the part of a Redis that one family of stock clients shares.
type Keyspace struct {
	Format Format `json:"format"`
	// Prefix is the key namespace as the format's own libraries are given it. Empty selects the format's default.
	Prefix string `json:"prefix,omitempty"`
}

// Queue says where a Queue's jobs live.
type Queue struct {
	Keyspace
	// Name is "namespace/name". It keeps this Queue's own keys apart from other Queues'.
	Name  string `json:"name"`
	Lists []List `json:"lists"`
	// Withheld names the lists and patterns that the Queue leaves to one of another namespace. It comes with the Settings.
	Withheld []string `json:"-"`
	// ClassPath is a dotted path to the real class inside a wrapper's payload.
	ClassPath string `json:"classPath,omitempty"`
	// StockPromotion leaves due jobs in the stock sets to the stock servers.
	StockPromotion bool `json:"stockPromotion,omitempty"`
}

// Scaling bounds a Queue's fleet.
type Scaling struct {
	MinReplicas int
	MaxReplicas int
	TargetWait  time.Duration
}

// Recurring is a job that is enqueued on a schedule.
type Recurring struct {
	// Name is "namespace/name".
	Name     string
	Schedule string
	TimeZone string
	Suspend  bool
	// StartingDeadline is how late a missed tick may still be enqueued. Zero means no limit.
	StartingDeadline time.Duration
	List             string
	Class            string
	// Args is a JSON array.
	Args string
}
