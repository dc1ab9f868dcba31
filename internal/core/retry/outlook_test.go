package retry_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
)

func TestOutlook(t *testing.T) {
	assert.Zero(t, retry.OutlookFor(&config.Policy{}, "Any"))
	policy := &config.Policy{
		Retries: config.Retries{MaxRetries: new(5)},
		Rules: []config.Rule{
			{Classes: []string{"Dropped"}, Action: config.Discard},
			{Classes: []string{"Picky"}, Errors: []string{"NotFound"}, Action: config.Dead},
			{Classes: []string{"Timed"}, Retries: config.Retries{RetryFor: time.Hour}},
			{Classes: []string{"Picky", "Short", "Dropped"}, Retries: config.Retries{MaxRetries: new(2)}},
		},
	}
	for class, want := range map[string]retry.Outlook{
		"Other":   {Limited: true, Retries: 5},
		"Dropped": {Limited: true, Binding: true},
		"Short":   {Limited: true, Binding: true, Retries: 2},
		"Picky":   {Limited: true, Binding: true, Retries: 2, Varies: true},
		"Timed":   {Limited: true, Retries: 5, Varies: true},
	} {
		assert.Equal(t, want, retry.OutlookFor(policy, class), class)
	}
}

func TestRetryForMeansWhatTheAppsSidekiqMeans(t *testing.T) {
	now := time.Unix(1_700_000_000, 0)
	for name, c := range map[string]struct {
		rule retry.WindowRule
		job  retry.Job
		want config.Action
	}{
		"the default count applies":    {retry.WindowAndCount, retry.Job{Failures: 25}, config.Dead},
		"below it, the window does":    {retry.WindowAndCount, retry.Job{Failures: 24}, config.Retry},
		"the window replaces it":       {retry.WindowAlone, retry.Job{Failures: 25}, config.Retry},
		"and the job's own count":      {retry.WindowAlone, retry.Job{Failures: 3, MaxRetries: new(0)}, config.Retry},
		"but it ends":                  {retry.WindowAlone, retry.Job{FirstFailure: now.Add(-2 * time.Hour)}, config.Dead},
		"and retry: false still holds": {retry.WindowAlone, retry.Job{NoRetry: true}, config.Discard},
	} {
		c.job.RetryFor = time.Hour
		decision := retry.Decide(retry.Case{StockRetries: 25, Job: c.job, Failure: retry.Failure{RetryFor: c.rule}, Now: now})
		assert.Equal(t, c.want, decision.Action, name)
	}
}
