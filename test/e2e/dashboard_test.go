//go:build e2e

package e2e

import (
	"bufio"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/testbrowser"
)

// dashboard serves the tenant's dashboard until the test ends, and returns its address. The Queue's
// Redis has a name that only the cluster resolves, so the dashboard reaches it by port-forward.
func (t tenant) dashboard() string {
	t.Helper()
	cmd := t.cluster.command("drover", "dashboard", "--namespace", t.namespace, "--listen", "127.0.0.1:0")
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		assert.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.NoError(t, cmd.Wait())
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "%s", cmd)
	return strings.Fields(line)[1] // Dashboard: http://127.0.0.1:41234
}

func drivesTheDashboard(t *testing.T, c *cluster) {
	tn := c.tenant(t, "dashboard")
	tn.applyQueue(rubyWorker + onePod)
	tn.ruby(`6.times { |id| Charge.set(retry: 0).perform_async(id) }`)
	tn.awaitReply(6, "ZCARD", "dead")

	user := testbrowser.NewTab(testbrowser.Start(t), t)
	user.Visit(tn.dashboard())
	user.See(".queues .pill", "Failing")
	user.Click("a.row", "default")
	user.See(".workers", tn.pods(t)[0].Name)
	user.See("#reason", "1 of 1")

	paused := func() string { return tn.kubectl("get", "queue", "default", "--output=jsonpath={.spec.paused}") }
	user.Click("#pause", "Pause")
	user.See("#notice", "Paused")
	assert.Equal(t, "true", paused())

	tn.release()
	user.Click(".tabs a", "Failures")
	user.See(".groups", "card declined")
	user.Click(".groups a", "Retry")
	user.Click("#confirm", "Retry 6 jobs")
	user.See("h2", "Retried 6 dead jobs")
	user.Click(".tabs a", "Overview")
	user.See(".counts .waiting", "6")
	assert.Zero(t, tn.redis.HLen(t.Context(), "done").Val(), "the pause is in force")

	user.Click("#resume", "Resume")
	user.See("#notice", "Resumed")
	assert.NotEqual(t, "true", paused())
	tn.awaitLedger("done", 6)
	user.See(".heading .pill", "Ready")
}
