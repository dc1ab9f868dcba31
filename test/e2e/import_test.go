//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func runsAnImportedDeployment(t *testing.T, c *cluster) {
	tn := c.tenant(t, "import")
	manifests := output(t, c.command("drover", "import", "testdata/stock"))
	tn.apply(strings.ReplaceAll(manifests, "suspend: true", ""))
	tn.awaitReply("hello, ada", "GET", "greeting")

	// The image's entrypoint passes no signal on, and the pod must drain all the same.
	tn.push(3, "Hold", "")
	tn.awaitLedger("started", 3)
	draining := tn.pods(t)[0].Name
	tn.kubectl("delete", "pod", draining, "--wait=false")
	eventually(t, "the drain to begin", func(c *assert.CollectT) { assert.Contains(c, tn.kubectl("logs", draining), "worker stops fetching") })
	tn.release()
	tn.awaitEachRanOnce(3)
	tn.kubectl("wait", "--for=delete", "pod/"+draining, "--timeout="+patience.String())
	assert.NotContains(t, tn.kubectl("events"), "FailedPreStopHook")
}
