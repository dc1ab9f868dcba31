package laravel_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHorizonHearsOfEachJobAndIsTrimmed(t *testing.T) {
	r := once(t)
	standIn, err := os.ReadFile("testdata/horizon.php")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(r.Dir, "config/horizon.php"), standIn, 0o600))
	r.dispatch(`dispatch(new Script('job', 'if ($this->attempts() == 1) throw new \Exception;', ['tries' => 2]));`)
	r.work(`EXTRA_PROVIDER=Laravel\Horizon\Provider`)

	r.awaitNotes("horizon", "JobReserved redis:default 1", "JobReleased redis:default 1", "JobReserved redis:default 2", "JobDeleted redis:default 2")
	require.Subset(t, r.notesOf("repository"), []string{"trimRecentJobs", "trimFailedJobs", "trimMonitoredJobs"})
}
