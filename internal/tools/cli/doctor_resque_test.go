package cli

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDoctorFindsFailuresThatTheSweepWouldMiss(t *testing.T) {
	t.Parallel()
	const stock = "handler: {native: {command: [sh]}}"
	u, redis := withFiles(t, appQueue("swept", stock, "format: Resque, retryPolicyRef: {name: sweep}")+appQueue("plain", stock, "format: Resque")+
		"---\n{apiVersion: drover.dev/v1alpha1, kind: RetryPolicy, metadata: {name: sweep}, spec: {maxRetries: 1, sweepFailed: true}}\n")
	require.NoError(t, redis.Client.SAdd(t.Context(), "resque:queues", "swept", "plain").Err())
	require.NoError(t, redis.Client.SAdd(t.Context(), "resque:failed_queues", "swept_failed", "plain_failed").Err())
	u.doctor(nil, `Breaks swept: keeps the failures of "swept" apart`, "Unchecked swept,plain: was not started")
}

func TestDoctorWarnsOfLocksThatADeletionLeaves(t *testing.T) {
	t.Parallel()
	standIn, err := filepath.Abs("../../worker/handler/ruby/testdata/stand-in")
	require.NoError(t, err)
	u, redis := withFiles(t, appQueue("ruby", rubyHandler, "format: Resque"))
	u.save("app.rb", "module ResqueSolo; end")
	defer waitingJob(t, redis, "resque:", "ruby")()
	u.doctor([]string{"RUBYLIB=" + standIn}, "Differs ruby: leaves resque_solo's lock")
}
