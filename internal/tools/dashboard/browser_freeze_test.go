package dashboard_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// envServe has the test program serve a dashboard on the Redis that it names, so that there is a process to freeze.
const envServe = "DROVER_TEST_DASHBOARD_OF"

func TestMain(m *testing.M) {
	if url := os.Getenv(envServe); url != "" {
		panic(serveAlone(context.Background(), url))
	}
	m.Run()
}

func serveAlone(ctx context.Context, url string) error {
	conn, err := store.Dial(config.Redis{URL: url}, store.Options{})
	if err != nil {
		return err
	}
	source := &rig{conn: conn}
	source.addQueue("mail", config.Sidekiq)
	listener, err := dashboard.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("http://" + listener.Addr().String())
	return dashboard.Serve(ctx, listener, source, slog.Default())
}

func freezeDashboard(user *tab) {
	cmd := process.Command(user.Context(), os.Args[:1])
	cmd.Env, cmd.Stderr = append(os.Environ(), envServe+"="+user.redis.URL()), os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(user, err)
	require.NoError(user, cmd.Start())
	user.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(user, err)
	user.url = strings.TrimSpace(address)

	mail := user.addQueue("mail", config.Sidekiq)
	user.enqueue(mail, 77, "Send", "[]")
	for _, page := range []string{"/queues/shop/mail", "/queues/shop/mail/jobs?state=dead"} {
		user.open(page)
		user.See(".counts, .segments", "77")
		require.NoError(user, cmd.Process.Signal(syscall.SIGSTOP))
		user.See("#offline", "stopped answering")
		assert.NotRegexp(user, `\b77\b|attempts/s|Jobs are waiting`, user.Text("main"))
		require.NoError(user, cmd.Process.Signal(syscall.SIGCONT))
		user.See(".counts, .segments", "77")
		user.Until(`document.querySelector("#offline").hidden`)
	}
}

func freezeRedis(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	user.enqueue(mail, 77, "Send", "[]")
	require.NoError(user, mail.Publish(user.Context(), config.Settings{Paused: true}))
	user.serve()
	user.open("/queues/shop/mail")
	const figures = `[...document.querySelectorAll(".counts strong, .chart strong")].map((e) => e.innerText).join("")`
	user.See("#latest-throughput strong", "0")
	user.See(".counts .waiting", "77")

	require.NoError(user, user.redis.Signal(syscall.SIGSTOP))
	user.See("#heading .banner", "Redis did not answer in time")
	user.Until(`/^–+$/.test(` + figures + `)`)
	user.Until(`document.querySelector("#pause").ariaDisabled === "true" && document.querySelector("#resume").ariaDisabled === "false"`)
	require.NoError(user, user.redis.Signal(syscall.SIGCONT))
	user.See(".heading .pill", "Paused")
	user.See(".counts .waiting", "77")
}
