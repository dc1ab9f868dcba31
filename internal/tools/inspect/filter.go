package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

// Filter selects jobs. An empty field selects all.
type Filter struct {
	// States are read in the order given. Finished is read only if it is named.
	States []format.State
	// Handle is a FoundJob.Handle, or the start of one.
	Handle string
	// Class is the whole class name, in which `*` matches any text.
	Class string
	// Error is looked for in "ErrorClass: message", in any case.
	Error string
	// Text is looked for anywhere in the stored job, in any case.
	Text string
	// Group selects exactly the jobs of one of Failures' groups.
	Group *GroupKey

	members *members
}

// Narrow reports whether the filter asks for less than whole states.
func (f Filter) Narrow() bool {
	return f.Handle != "" || f.Class != "" || f.Error != "" || f.Text != "" || f.Group != nil || f.members != nil
}

func (f Filter) states() []format.State {
	if len(f.States) == 0 {
		return storedStates
	}
	return f.States
}

func (f Filter) matches(job *FoundJob) bool {
	return (f.Group == nil || *f.Group == job.groupKey()) &&
		(f.members == nil || f.members.has(job)) &&
		(f.Class == "" || retry.Matches(f.Class, job.Class)) &&
		(f.Handle == "" || strings.HasPrefix(job.Handle(), f.Handle)) &&
		(f.Error == "" || job.Failure.Class+job.Failure.Message != "" && containsFold(job.Failure.Error(), f.Error)) &&
		(f.Text == "" || mentions(job, f.Text))
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// mentions also looks behind JSON's escapes, which each client writes in its own way.
func mentions(job *FoundJob, text string) bool {
	return containsFold(job.Member, text) || strings.HasPrefix(text, handlePrefix) && job.Handle() == text ||
		!job.Unreadable && strings.Contains(job.Member, `\`) && mentionsDecoded(gjson.Parse(job.Member), text)
}

func mentionsDecoded(value gjson.Result, text string) bool {
	if value.Type != gjson.JSON {
		return containsFold(value.Str, text)
	}
	found := false
	value.ForEach(func(key, item gjson.Result) bool {
		found = containsFold(key.Str, text) || mentionsDecoded(item, text)
		return !found
	})
	return found
}

// needle returns text that every matching member contains, so that Redis need not send the others.
func (f Filter) needle() (needle string, fold bool) {
	exact := longestPlainRun(f.Class)
	if f.members != nil {
		exact = f.members.needle()
	}
	if f.Group != nil {
		exact = longestPlainRun(f.Group.Class)
	}
	if !strings.HasPrefix(f.Handle, handlePrefix) && !strings.HasPrefix(handlePrefix, f.Handle) {
		exact = longestPlainRun(f.Handle)
	}
	if text := longestPlainRun(f.Text); len(text) > len(exact) && !strings.HasPrefix(f.Text, handlePrefix) {
		return strings.ToLower(text), true
	}
	return exact, false
}

// longestPlainRun returns the longest part of text that no JSON encoder escapes.
func longestPlainRun(text string) string {
	runs := strings.FieldsFunc(text, func(r rune) bool {
		plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-:.@ ", r)
		return !plain
	})
	return slices.MaxFunc(append(runs, ""), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
}
