// Package config holds Drover's plain settings. They are resolved from the
// Kubernetes kinds once, so nothing below this package knows about Kubernetes.
package config

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Format names a wire format.
type Format string

// The supported wire formats.
const (
	Sidekiq Format = "Sidekiq"
	Resque  Format = "Resque"
)

// AllLists stands for every list that the Redis knows of, in name order.
const AllLists = "*"

// Keyspace is the part of a Redis that one family of stock clients shares.
type Keyspace struct {
	Format Format `json:"format"`
	// Prefix is the key namespace without its colon. Empty selects the format's default.
	Prefix string `json:"prefix,omitempty"`
}

// Queue says where a Queue's jobs live.
type Queue struct {
	Keyspace
	// Name is "namespace/name". It keeps this Queue's own keys apart from other Queues'.
	Name  string `json:"name"`
	Lists []List `json:"lists"`
	// ClassPath is a dotted path to the real class inside a wrapper's payload.
	ClassPath string `json:"classPath,omitempty"`
	// StockPromotion leaves due jobs in the stock sets to the stock servers.
	StockPromotion bool `json:"stockPromotion,omitempty"`
}

// List is one Redis list of waiting jobs, which the stock tools call a queue.
type List struct {
	Name string `json:"name"`
	// Weight is zero on every list for strict order. Otherwise zero counts as one.
	Weight int `json:"weight,omitempty"`
}

// Serves reports whether the Queue takes jobs from the named list.
func (q Queue) Serves(list string) bool {
	return slices.ContainsFunc(q.Lists, func(l List) bool { return l.Name == list || l.Name == AllLists })
}

// ListFor returns the list to which a job for this Queue is pushed: the one asked for, or else the first.
func (q Queue) ListFor(asked string) (string, error) {
	list := cmp.Or(asked, q.Lists[0].Name)
	if list == AllLists {
		return "", fmt.Errorf("the Queue %s takes jobs from all lists, so name a list", q.Name)
	}
	if !q.Serves(list) {
		return "", fmt.Errorf("the Queue %s does not take jobs from %q", q.Name, list)
	}
	return list, nil
}

// Wildcard reports whether the Queue's lists have to be discovered in Redis.
func (q Queue) Wildcard() bool { return q.Serves(AllLists) }

// Weighted reports whether lists are tried in weighted random order.
func (q Queue) Weighted() bool {
	return slices.ContainsFunc(q.Lists, func(l List) bool { return l.Weight > 0 })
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
