package engine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

func TestATerminationLogIsReplacedButNeverMade(t *testing.T) {
	path := filepath.Join(t.TempDir(), "termination-log")
	terminationLog(path).set("outside a pod")
	assert.NoFileExists(t, path)

	require.NoError(t, os.WriteFile(path, []byte("an earlier id"), 0o600))
	terminationLog(path).set("an id")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "an id", string(text))
}

func TestAWorkerWhoseJobsMayOutliveItIsNotNamed(t *testing.T) {
	assert.Empty(t, terminationLogFor(config.Handler{HTTP: &config.HTTP{}}))
	assert.NotEmpty(t, terminationLogFor(config.Handler{Ruby: &config.Ruby{}}))
}
