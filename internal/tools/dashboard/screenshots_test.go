//go:build screenshots

package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testbrowser"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/handler"
)

var (
	shotsDir  = flag.String("shots", os.TempDir(), "directory for the screenshots")
	shotsWarm = flag.Duration("warm", 75*time.Second, "how long the Queues run first")
)

// TestScreenshots photographs every page, light, dark and on a phone, while real workers and the autoscaler run.
func TestScreenshots(t *testing.T) {
	r := newRig(t)
	mail, billing := r.addQueue("mail", config.Sidekiq), r.addQueue("billing", config.Resque)
	r.addQueue("exports", config.Sidekiq)
	r.change(func() {
		r.queues = append(r.queues, dashboard.Queue{Declared: health.Declared{Name: "staging/mail"}, Err: fmt.Errorf("the Secret %q was not found", "redis")})
	})
	r.recordPast(mail, 24*time.Hour, 25*time.Second, 900)
	loop := autoscaler.NewLoop(sampling.NewSampler(r.conn), slog.New(slog.DiscardHandler))
	for i, queue := range []*store.Queue{mail, billing} {
		loop.Set(r.target(i, queue))
	}
	r.background(func(ctx context.Context) error { loop.Run(ctx); return nil })
	r.background(func(ctx context.Context) error {
		return traffic(ctx, mail, 40, "OrderMailer", "OrderMailer", "Newsletter::Deliver", "PasswordReset")
	})
	r.background(func(ctx context.Context) error { return traffic(ctx, billing, 3, `Billing\ChargeCard`) })
	workflow := r.addWorkflow(mail, "Nightly import", 30, "OrderMailer", "SyncContact")
	r.serve()
	time.Sleep(*shotsWarm)

	var dead inspect.FoundJob
	for job, err := range inspect.New(mail).Jobs(t.Context(), inspect.Filter{States: []format.State{format.Dead}, Error: "Busy"}) {
		require.NoError(t, err)
		dead = job
	}
	var done inspect.FoundJob
	for job, err := range inspect.New(mail).Jobs(t.Context(), inspect.Filter{States: []format.State{inspect.Finished}}) {
		require.NoError(t, err)
		if job.Failures >= done.Failures {
			done = job
		}
	}
	user := newTab(testbrowser.Start(t), r)
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"light", "light", 1200}, {"dark", "dark", 1200}, {"phone", "light", 390}} {
		_, err := chromedp.Call(user.Browser, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		require.NoError(t, err)
		user.Do(chromedp.EmulateViewport(screen.width, 600))
		for _, page := range [][2]string{
			{"overview", "/queues/shop/mail"}, {"queues", "/"}, {"failures", "/queues/shop/mail/failures"},
			{"jobs", "/queues/shop/mail/jobs?state=dead&class=Order*"}, {"job", "/queues/shop/mail/job?id=" + dead.ID},
			{"day", "/queues/shop/mail?span=24h"}, {"finished", "/queues/shop/mail/jobs?state=finished"}, {"finished-job", "/queues/shop/mail/job?id=" + done.ID},
			{"bulk", "/queues/shop/mail/jobs/delete?state=dead&error=busy"}, {"idle", "/queues/shop/exports"},
			{"batches", "/queues/shop/mail/batches"}, {"batch", "/queues/shop/mail/batch?id=" + workflow.ID()},
			{"empty", "/queues/shop/exports/jobs"}, {"error", "/queues/staging/mail/jobs"},
		} {
			user.open(page[1])
			user.Until(`!document.querySelector("[aria-busy], .stale") && !document.querySelector(".counts")?.innerText.includes("–")`)
			image, err := chromedp.Run(user.Browser, chromedp.FullScreenshot(100))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(*shotsDir, page[0]+"-"+screen.name+".png"), image, 0o600))
		}
	}
}

// traffic grows slowly around a mean number of jobs a second, with one rush.
func traffic(ctx context.Context, queue *store.Queue, mean float64, classes ...string) error {
	for start, next := time.Now(), time.Now(); ctx.Err() == nil; {
		spec := format.Spec{
			List: queue.Config.Lists[0].Name, Class: classes[rand.IntN(len(classes))],
			Args: fmt.Sprintf(`[%d,{"locale":"en","template":"receipt"}]`, 48000+rand.IntN(9000)),
		}
		if rand.IntN(25) == 0 {
			spec.At = time.Now().Add(time.Hour)
		}
		if _, err := queue.Enqueue(context.WithoutCancel(ctx), spec); err != nil {
			return err
		}
		age := time.Since(start).Seconds()
		rate := mean * (0.4 + age/150 + 4.5*math.Exp(-(age-45)*(age-45)/36) + 0.2*math.Sin(age/4))
		next = next.Add(time.Duration(rand.ExpFloat64() / rate * float64(time.Second)))
		time.Sleep(time.Until(next))
	}
	return nil
}

func shopJob(_ context.Context, job *handler.Job) error {
	time.Sleep(time.Duration(150+rand.IntN(250)) * time.Millisecond)
	switch {
	case job.ID[:2] < "04":
		return &retry.Failure{Class: "Net::SMTPServerBusy", Message: "451 4.3.0 Mail server temporarily rejected the message"}
	case job.ID[:2] == "04":
		return &retry.Failure{Class: "ActiveRecord::RecordNotFound", Message: "Couldn't find Order with 'id'=" + job.Args[1:6], Permanent: true}
	default:
		return nil
	}
}

func (r *rig) target(index int, queue *store.Queue) autoscaler.Target {
	target := autoscaler.Target{Queue: queue.Config, Fleet: &localFleet{rig: r, queue: queue}}
	target.Scaling, target.Slots, target.DrainTimeout = r.queues[index].Scaling, 5, time.Minute
	var settings config.Settings
	settings.Policy.MaxRetries = new(3)
	settings.Policy.Backoff = &config.Backoff{Linear: new(2 * time.Second), JitterPercent: new(30)}
	require.NoError(r, queue.Publish(r.Context(), settings))
	target.Report = func(report autoscaler.Report) {
		r.change(func() {
			r.queues[index].Fleet = &health.Fleet{
				Replicas: report.Fleet.Desired, Starting: max(0, report.Fleet.Desired-len(report.Fleet.Workers)), Ready: len(report.Fleet.Workers), Reason: report.Decision.Reason,
			}
		})
	}
	return target
}

// localFleet runs workers in this process.
type localFleet struct {
	*rig
	queue   *store.Queue
	workers []autoscaler.Worker
	stops   []func()
}

func (f *localFleet) Observe(context.Context) (autoscaler.FleetState, error) {
	return autoscaler.FleetState{Desired: len(f.workers), Workers: f.workers}, nil
}

func (f *localFleet) Reserve(context.Context, string, int) error { return nil }

func (f *localFleet) Resize(_ context.Context, resize autoscaler.Resize) error {
	for len(f.workers) < resize.To {
		name := fmt.Sprintf("%s-%d", f.queue.Config.Lists[0].Name, len(f.workers)+1)
		// A worker reads its name from the environment as it starts.
		f.change(func() {
			_ = os.Setenv(config.EnvWorkerName, name)
			f.stops = append(f.stops, f.work(f.queue, nil, shopJob))
			time.Sleep(100 * time.Millisecond)
		})
		f.workers = append(f.workers, autoscaler.Worker{Name: name, Phase: autoscaler.Ready})
	}
	for _, stop := range f.stops[resize.To:] {
		stop()
	}
	f.workers, f.stops = f.workers[:resize.To:resize.To], f.stops[:resize.To]
	return nil
}
