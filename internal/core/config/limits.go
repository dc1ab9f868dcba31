package config

import "time"

// Limits hold across all of a Queue's workers. Zero means no limit.
type Limits struct {
	Concurrency int         `json:"concurrency,omitempty"`
	Rate        Rate        `json:"rate,omitzero"`
	Rules       []LimitRule `json:"rules,omitempty"`
}

// LimitRule limits the jobs of some classes, for each value of a key. An empty list matches all, and without a key they share one limit.
type LimitRule struct {
	Classes     []string `json:"classes,omitempty"`
	Key         string   `json:"key,omitempty"`
	Concurrency int      `json:"concurrency,omitempty"`
	Rate        Rate     `json:"rate,omitzero"`
}

// Fairness shares slot time between the values of a key. It is off without one.
type Fairness struct {
	Key     string         `json:"key"`
	Weights map[string]int `json:"weights,omitempty"`
}

// UsesLanes reports whether jobs have to be sorted by their class and keys before they are taken.
func (s Settings) UsesLanes() bool { return s.Fairness.Key != "" || len(s.Limits.Rules) > 0 }

// Rate allows Jobs starts in each Per, evenly spaced.
type Rate struct {
	Jobs int           `json:"jobs"`
	Per  time.Duration `json:"per"`
}

// Interval is the time between two starts, or zero for no limit.
func (r Rate) Interval() time.Duration {
	if r.Jobs <= 0 {
		return 0
	}
	return r.Per / time.Duration(r.Jobs)
}
