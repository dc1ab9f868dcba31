// Package testlaravel installs a small Laravel app for a test, on each version of Laravel that is at hand.
package testlaravel

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/debian13"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// EnvCommand names another PHP to test against. Its include_path leads to an Illuminate/autoload.php that loads Laravel.
const EnvCommand = "DROVER_TEST_LARAVEL"

// Prefix is the app's REDIS_PREFIX.
const Prefix = "shop_database_"

//go:embed testdata/app
var files embed.FS

// PHP is a command that starts a PHP which can find Laravel.
type PHP []string

// Default is the PHP that EnvCommand names, or else the system's. On Debian 12 that has Laravel 8.
func Default() PHP {
	if command := strings.Fields(os.Getenv(EnvCommand)); len(command) > 0 {
		return command
	}
	return PHP{"php"}
}

// ForEach runs a test with Default and with Debian 13's Laravel 10, in parallel.
func ForEach(t *testing.T, test func(t *testing.T, php PHP)) {
	for name, php := range map[string]PHP{"Default": Default(), "Debian13": {debian13.Command("php")}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, php)
		})
	}
}

// App is an installed copy of the app. It keeps failed jobs and batches in SQLite, and its queues and cache in Redis.
type App struct {
	PHP PHP
	Dir string
}

// Install writes the app into dir. env has more lines for its .env, which outrank the others.
func (p PHP) Install(ctx context.Context, dir, redisAddr string, env ...string) (App, error) {
	app := App{PHP: p, Dir: dir}
	source, _ := fs.Sub(files, "testdata/app") // It is embedded.
	if err := os.CopyFS(dir, source); err != nil {
		return app, err
	}
	host, port, _ := net.SplitHostPort(redisAddr) // The app says if it cannot connect.
	env = append([]string{"REDIS_HOST=" + host, "REDIS_PORT=" + port, "REDIS_PREFIX=" + Prefix}, env...)
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte(strings.Join(env, "\n")), 0o600); err != nil {
		return app, err
	}
	if out, err := app.Cmd(ctx, "install.php").CombinedOutput(); err != nil {
		return app, fmt.Errorf("this needs PHP with Laravel and SQLite, which `make test-deps` gets: %w: %s", err, out)
	}
	return app, nil
}

// NewApp is Install in a directory that goes with the test.
func (p PHP) NewApp(t testing.TB, redisAddr string, env ...string) App {
	t.Helper()
	app, err := p.Install(t.Context(), t.TempDir(), redisAddr, env...)
	require.NoError(t, err)
	return app
}

// Cmd prepares PHP in the app's directory, as in Cmd(ctx, "artisan", "queue:work").
func (a App) Cmd(ctx context.Context, args ...string) *exec.Cmd {
	cmd := process.Command(ctx, slices.Concat(a.PHP, args))
	cmd.Dir = a.Dir
	return cmd
}

// Artisan runs a command to its end and returns what it printed.
func (a App) Artisan(t testing.TB, args ...string) string {
	t.Helper()
	out, err := a.Cmd(t.Context(), append([]string{"artisan"}, args...)...).CombinedOutput()
	require.NoError(t, err, string(out))
	return strings.TrimSpace(string(out))
}

// Eval runs PHP in the app's namespace of jobs, as in `dispatch(new Script('a', 'sleep(1);', ['tries' => 3]));`.
func (a App) Eval(t testing.TB, code string) string {
	t.Helper()
	return a.Artisan(t, "eval", code)
}

// Notes lists what the app has passed to note(), in order. A Script notes "NAME run ATTEMPT" and "NAME failed CLASS: MESSAGE".
func (a App) Notes() []string { return a.lines("notes") }

// Events lists the queue's events as "NAME EVENT ATTEMPT", if the app has NOTE_EVENTS set.
func (a App) Events() []string { return a.lines("events") }

func (a App) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(a.Dir, "storage", name)) // There is no file before the first line.
	return strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })
}
