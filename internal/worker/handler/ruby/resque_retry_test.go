package ruby_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

func TestResqueRetryDecidesEachJobByItself(t *testing.T) {
	h := startResqueWith(t, `require "./testdata/resque_retry"; Resque.after_fork {}`)
	// Each ends its fork, so its hooks run in the runner.
	for _, args := range []string{`["a"]`, `["b"]`, `["a"]`} {
		require.Equal(t, outcome.Failed, h.run("Retried", args).Outcome)
	}
	waiting := h.job("Retried", `["waiting"]`)
	waiting.Unrun = retry.Cancelled("kim")
	h.finish(waiting)
	h.finish(h.expired("Retried", `["late"]`))
	h.cancelOnce("began running", "Retried", `["running"]`)
	assert.Subset(t, h.notes(), []string{"again a", "again b", "given up a", "given up running", "given up waiting", "given up late"})
}
