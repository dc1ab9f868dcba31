// Package testruby starts the Ruby, and so chooses the Sidekiq, that tests run against.
package testruby

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// EnvCommand names another Ruby to test against, such as
// "env BUNDLE_GEMFILE=/srv/sidekiq8/Gemfile bundle exec ruby".
const EnvCommand = "DROVER_TEST_RUBY"

// Command returns the command that starts Ruby, followed by args.
func Command(args ...string) []string {
	return slices.Concat(strings.Fields(cmp.Or(os.Getenv(EnvCommand), "ruby")), args)
}

// Cmd prepares a Ruby process that uses the given Redis and ends with the test.
func Cmd(t testing.TB, redisURL string, args ...string) *exec.Cmd {
	cmd := process.Command(t.Context(), Command(args...))
	cmd.Env = append(os.Environ(), "REDIS_URL="+redisURL)
	return cmd
}

// Run runs Ruby to its end and returns what it printed.
func Run(t testing.TB, redisURL string, args ...string) string {
	t.Helper()
	var stderr process.Tail
	cmd := Cmd(t, redisURL, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "the tests need Ruby with Sidekiq, which `make test` installs: %s", stderr.String())
	return strings.TrimSpace(string(out))
}
