package retry

import (
	"github.com/drover-queue/drover/internal/core/config"
)

// Outlook is what a policy says about a class's retries before any error is known. The zero value is that it says nothing.
type Outlook struct {
	// Limited means that the policy allows only so many Retries.
	Limited bool `json:"limited"`
	Retries int  `json:"retries"`
	// Binding means that the limit is a rule's, which outranks the job's own.
	Binding bool `json:"binding"`
	// Varies means that the last attempt also depends on the error or the time.
	Varies bool `json:"varies"`
}

// OutlookFor returns the policy's outlook for a class.
func OutlookFor(policy *config.Policy, class string) Outlook {
	outlook := Outlook{Varies: policy.RetryFor != 0}
	var rule config.Rule
	for i := range policy.Rules {
		if policy.Rules[i].OnlyTimes() || !MatchesAny(policy.Rules[i].Classes, class) {
			continue
		}
		if len(policy.Rules[i].Errors) == 0 {
			rule = policy.Rules[i]
			break
		}
		outlook.Varies = true
	}
	outlook.Varies = outlook.Varies || rule.RetryFor != 0
	switch {
	case rule.Action == config.Dead || rule.Action == config.Discard:
		outlook.Limited, outlook.Binding = true, true
	case rule.MaxRetries != nil:
		outlook.Limited, outlook.Binding, outlook.Retries = true, true, *rule.MaxRetries
	case policy.MaxRetries != nil:
		outlook.Limited, outlook.Retries = true, *policy.MaxRetries
	}
	return outlook
}
