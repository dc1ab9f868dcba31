package inspect

import (
	"cmp"
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/lane"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/lanes"
)

// shownKey is the most characters of a key in a sentence or a table.
const shownKey = 60

// Key is one value of the key of a rule, or of fairness.
type Key struct {
	// Rule is the rule's place in the Queue's spec, from 1. It is zero for fairness.
	Rule int `json:"rule,omitempty"`
	// Path is empty for a rule whose jobs share one limit.
	Path string `json:"keyPath,omitempty"`
	// Value comes from a job, and is clipped. It is empty for jobs that lack the key.
	Value string `json:"key"`
}

func ruleKey(rule *lane.Rule, job *FoundJob) Key {
	return Key{Rule: rule.Number, Path: rule.Key, Value: excerpt(rule.KeyOf(job.sorted()))}
}

// Limit names the rule, or fairness.
func (k Key) Limit() string {
	if k.Rule == 0 {
		return "fairness"
	}
	return fmt.Sprint("rule ", k.Rule)
}

// Name is the Value for people. It still has to be escaped.
func (k Key) Name() string {
	if k.Path == "" {
		return "(all)"
	}
	return cmp.Or(text.Clip(k.Value, shownKey), "(none)")
}

// Hold says which rule keeps a job back, and why.
type Hold struct {
	Key
	WaitsFor lanes.Cause `json:"waitsFor"`
	// Until is a rate's next start, which may go to an earlier job.
	Until time.Time `json:"until,omitzero"`

	limit config.LimitRule
}

// Describe completes "held by ...". It has to be escaped.
func (h *Hold) Describe(now time.Time) string {
	if h.Path == "" {
		return h.Limit() + ": " + h.Cause(now)
	}
	return fmt.Sprintf("%s for %s: %s", h.Limit(), h.Name(), h.Cause(now))
}

// Cause says what the job waits for.
func (h *Hold) Cause(now time.Time) string {
	switch h.WaitsFor {
	case lanes.Concurrency:
		return fmt.Sprintf("its concurrency of %d is in use", h.limit.Concurrency)
	case lanes.Rate:
		return fmt.Sprintf("its rate of %d per %s allows the next start in %s",
			h.limit.Rate.Jobs, text.Duration(h.limit.Rate.Per), text.RoughDuration(max(h.Until.Sub(now), 0)))
	default:
		return "an earlier job goes first"
	}
}
