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

	"github.com/drover-queue/drover/internal/testing/debian13"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// EnvCommand names another Ruby to test against, such as
// "env BUNDLE_GEMFILE=/srv/sidekiq8/Gemfile bundle exec ruby".
const EnvCommand = "DROVER_TEST_RUBY"

// Ruby is a command that starts Ruby.
type Ruby []string

// Default is the Ruby that EnvCommand names, or else the system's. On Debian 12 that has Sidekiq 6.4.
func Default() Ruby { return strings.Fields(cmp.Or(os.Getenv(EnvCommand), "ruby")) }

// Debian13 has Sidekiq 7.3 and Rails 7.2.
func Debian13() Ruby { return Ruby{debian13.Command("ruby")} }

// ForEach runs a test that depends on Sidekiq's version with Default and with Debian13, in parallel.
func ForEach(t *testing.T, test func(t *testing.T, ruby Ruby)) {
	for name, ruby := range map[string]Ruby{"Default": Default(), "Debian13": Debian13()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := exec.LookPath(ruby[0])
			require.NoError(t, err, "`make test-deps` gets this Ruby")
			test(t, ruby)
		})
	}
}

// Command returns the command, followed by args.
func (r Ruby) Command(args ...string) []string { return slices.Concat(r, args) }

// Cmd prepares a Ruby process that uses the given Redis and ends with the test.
func (r Ruby) Cmd(t testing.TB, redisURL string, args ...string) *exec.Cmd {
	cmd := process.Command(t.Context(), r.Command(args...))
	cmd.Env = append(os.Environ(), "REDIS_URL="+redisURL)
	return cmd
}

// Run runs Ruby to its end and returns what it printed.
func (r Ruby) Run(t testing.TB, redisURL string, args ...string) string {
	t.Helper()
	var stderr process.Tail
	cmd := r.Cmd(t, redisURL, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "the tests need Ruby with Sidekiq, which `make test` installs: %s", stderr.String())
	return strings.TrimSpace(string(out))
}

// Command is Default's.
func Command(args ...string) []string { return Default().Command(args...) }

// Run is Default's.
func Run(t testing.TB, redisURL string, args ...string) string {
	t.Helper()
	return Default().Run(t, redisURL, args...)
}
