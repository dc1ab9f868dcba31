package chaos_test

import (
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

func (r *rig) signIn(user, password string) {
	r.reach = func(address string) config.Redis {
		return config.Redis{URL: "redis://" + address, Username: user, Password: password}
	}
}

// roll replaces the fleet, as a change of Secret does.
func (r *rig) roll(stop func(*worker)) {
	for _, w := range r.healthy() {
		stop(w)
	}
	r.startFleet(3)
}

func rotatedPassword(r *rig) {
	r.startRedis()
	r.do("ACL", "SETUSER", "app", "on", ">first", "~*", "+@all")
	r.signIn("app", "first")
	r.startUnderLoad()

	// While both passwords work, nothing is repeated.
	r.do("ACL", "SETUSER", "app", ">second")
	r.signIn("app", "second")
	r.roll(r.terminate)
	r.healing.Wait()
	r.do("ACL", "SETUSER", "app", "<first")
	r.awaitWork()

	// Workers that are locked out at once are as good as dead.
	r.do("ACL", "SETUSER", "app", "resetpass", ">third")
	r.do("CLIENT", "KILL", "USER", "app")
	r.signIn("app", "third")
	r.roll(func(w *worker) {
		r.afflict(w, "locked out", func() bool {
			r.awaitRecovery(w)
			assert.Contains(r, w.output.String(), "refused the user name or password")
			assert.NotContains(r, w.output.String(), "second")
			return false
		})
	})
	r.stopLoad()
}

func overTLS(r *rig) {
	// The standard library's test certificate is for 127.0.0.1, and signs itself.
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	require.NoError(r, err)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))
	file := filepath.Join(r.TempDir(), "redis.pem")
	require.NoError(r, os.WriteFile(file, append([]byte(ca), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	r.upstream, err = testredis.FreeAddr()
	require.NoError(r, err)
	_, port, _ := net.SplitHostPort(r.upstream)
	r.startRedis("--tls-port", port, "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no")
	r.reach = func(address string) config.Redis { return config.Redis{URL: "rediss://" + address, CA: ca} }
	r.startUnderLoad()
	for range 5 {
		r.reset(r.anyWorker())
		r.awaitWork()
	}
	r.kill(r.busyWorker())
	r.stopLoad()
}

var aclCommand = regexp.MustCompile("(?s)ACL SETUSER [^`]*?(\n\n|\n```)")

// documentedACL gives workers and the operator only what the manual says that they need.
func documentedACL(r *rig) {
	r.cfg.Queue.Prefix = "shop:"
	r.serveAllLists()
	r.cfg.Settings.Limits.Concurrency, r.cfg.Settings.Limits.Rate = 100, config.Rate{Jobs: 1000, Per: time.Second}
	r.cfg.Settings.Policy.Breaker = config.Breaker{FailurePercent: 99, MinJobs: 1000, Window: time.Second, OpenFor: time.Second}
	r.cfg.Settings.Policy.SweepFailed = true
	r.startRedis()
	manual, err := os.ReadFile("../../docs/redis.md")
	require.NoError(r, err)
	commands := aclCommand.FindAllString(string(manual), -1)
	require.Len(r, commands, 2)
	grant := func(command string) {
		var words []any
		for word := range strings.FieldsSeq(strings.NewReplacer("\\\n", " ", "'", "", "`", "").Replace(command)) {
			words = append(words, word)
		}
		r.do(words...)
	}

	grant(commands[0])
	r.signIn("drover", "PASSWORD")
	r.queue = r.dial(r.reach(r.master.Load().Addr)).Queue(r.cfg.Queue)
	r.push(ledger.Plan{Ending: ledger.Refuse})
	r.startUnderLoad()
	r.flushScripts()
	r.spoil(r.anyWorker(), loseReply)
	r.kill(r.busyWorker())
	r.healing.Wait()
	r.roll(r.terminate)
	r.healing.Wait()

	grant(commands[1])
	r.operate(r.reach(r.master.Load().Addr))

	// Scripts survive some refusals, so Redis's own log is the proof.
	refusals, err := r.redis().Do(r.Context(), "ACL", "LOG").Slice()
	require.NoError(r, err)
	// The lanes try UNLINK for their large keys, and use DEL if they may not.
	assert.Empty(r, slices.DeleteFunc(refusals, func(entry any) bool { return entry.(map[any]any)["object"] == "unlink" }))
}

// operate does what the operator, the CLI and the dashboard do, changing only the jobs of a Queue of its own.
func (r *rig) operate(cfg config.Redis) {
	ctx, conn := r.Context(), r.dial(cfg)
	_, err := conn.Check(ctx)
	require.NoError(r, err)
	probe := sampling.Probe{Queue: r.cfg.Queue, Horizon: time.Minute}
	require.NoError(r, sampling.SaveLearned(ctx, conn, map[*store.Queue]sampling.Learned{conn.Queue(r.cfg.Queue): {JobTime: time.Second}}))
	require.NoError(r, sampling.NewSampler(conn).Read(ctx, []sampling.Probe{probe})[0].Err)

	inspector := inspect.New(conn.Queue(r.cfg.Queue))
	require.NoError(r, new(sampling.Observer).Observe(ctx, conn.Queue(r.cfg.Queue), health.Declared{}).Err)
	_, err = inspector.Counts(ctx)
	require.NoError(r, err)
	_, err = inspector.BusiestKeys(ctx)
	require.NoError(r, err)
	_, err = r.queue.Lanes().Survey(ctx, 10)
	require.NoError(r, err)
	_, err = inspector.Workers(ctx)
	require.NoError(r, err)
	for _, err := range inspector.Jobs(ctx, inspect.Filter{}) {
		require.NoError(r, err)
	}

	own := r.cfg.Queue
	own.Name, own.Prefix = "chaos/own", "shop:own"
	queue := conn.Queue(own)
	require.NoError(r, queue.Publish(ctx, *r.cfg.Settings))
	spec := format.Spec{List: lists[0], Class: ledger.EmptyClass, Args: "[]"}
	require.NoError(r, queue.EnqueueTick(ctx, "chaos/tick", time.Now(), spec))
	spec.At = time.Now().Add(time.Hour)
	_, err = queue.Enqueue(ctx, spec, spec)
	require.NoError(r, err)
	actOn := func(action inspect.Action, state format.State) {
		inspector, ignore := inspect.New(queue), func(inspect.Tally) {}
		bulk, err := inspector.CountFor(ctx, action, inspect.Filter{States: []format.State{state}}, ignore)
		require.NoError(r, err)
		tally, err := inspector.ApplyAll(ctx, bulk, slog.New(slog.DiscardHandler), ignore)
		require.NoError(r, err)
		assert.GreaterOrEqual(r, tally.Done, 2)
	}
	actOn(inspect.Retry, format.Scheduled)
	actOn(inspect.Delete, format.Waiting)
	_, err = queue.ReturnJobs(ctx)
	require.NoError(r, err)
}
