package retry

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
)

// matchingRule returns the first rule that matches and its name, or zero values.
func (c Case) matchingRule() (config.Rule, string) {
	errorClasses := append([]string{c.Failure.Class}, c.Failure.Ancestors...)
	for i, rule := range c.Policy.Rules {
		if !rule.OnlyTimes() && MatchesAny(rule.Classes, c.Job.Class) && MatchesAny(rule.Errors, errorClasses...) {
			return rule, "rule " + strconv.Itoa(i+1)
		}
	}
	return config.Rule{}, ""
}

// ExpireAfter is how long a job of this class may wait and still be run. Zero means for ever.
func ExpireAfter(policy *config.Policy, class string) time.Duration {
	for i := range policy.Rules {
		// A job that has not run has no error for a rule to match.
		if rule := &policy.Rules[i]; rule.ExpireAfter != 0 && len(rule.Errors) == 0 && MatchesAny(rule.Classes, class) {
			return rule.ExpireAfter
		}
	}
	return policy.ExpireAfter
}

// Timeout is how long a job of this class may run, and the number of the rule that says so. Zero leaves it to the Queue's jobTimeout.
func Timeout(policy *config.Policy, class string) (limit time.Duration, rule int) {
	for i := range policy.Rules {
		if r := &policy.Rules[i]; r.Timeout != 0 && MatchesAny(r.Classes, class) {
			return r.Timeout, i + 1
		}
	}
	return 0, 0
}

// MatchesAny reports whether a name fits one of the patterns. With no patterns, every name does.
func MatchesAny(patterns []string, names ...string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return Matches(unrooted(pattern), unrooted(name)) })
	})
}

// unrooted drops what PHP and Ruby allow in front of a class's full name.
func unrooted(class string) string { return strings.TrimLeft(class, `\:`) }

// Matches reports whether name fits pattern, in which only `*` is special.
// Glob libraries read the backslashes of PHP class names as escapes.
func Matches(pattern, name string) bool {
	part, pattern, starred := strings.Cut(pattern, "*")
	if !starred {
		return part == name
	}
	name, found := strings.CutPrefix(name, part)
	for found {
		part, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return strings.HasSuffix(name, part)
		}
		_, name, found = strings.Cut(name, part)
	}
	return false
}
