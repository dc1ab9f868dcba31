package ruby

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// strictHost fails a test that finishes a job twice, or as failed with no verdict.
type strictHost struct {
	handler.Host
	t        *testing.T
	finished bool
}

func (h *strictHost) Decide(_ *handler.Job, failure retry.Failure) *format.Report {
	return &format.Report{Failure: failure}
}

func (h *strictHost) SetSlots(capacity.Slots) {}

func (h *strictHost) Finish(job *handler.Job) {
	require.False(h.t, h.finished)
	require.True(h.t, job.Outcome != outcome.Failed && job.Outcome != outcome.Rescued || job.Report != nil)
	h.finished = true
}

// An app can write to the runner's descriptors by mistake.
func FuzzNoJournalBreaksTheExecutorsContract(f *testing.F) {
	for _, seed := range []string{
		"started 1\nsucceeded 1 20\nsucceeded 1 20\n", "failed 1 5\n", "ready 0 {\"deadSeconds\":1e300}\nready 0 {}\n",
		"failure 1 {\"delay\":-1,\"ask\":true}\nfailed 1 5\n", "\n \n1\n", "rescued 1 5\n", "ready 0 {}\nstarted 1\nexiting 0\ninterrupted 1 5\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, journal []byte) {
		cfg := config.Worker{Handler: config.Handler{Ruby: &config.Ruby{}}}
		d := newDispatcher(cfg, nil, slog.New(slog.DiscardHandler))
		host := &strictHost{t: t}
		r := newRunner(d, newProcess(nil, nil, nil))
		d.host, d.runners = host, []*runner{r}
		r.sent.add(&task{job: &handler.Job{Host: host}})
		r.onJournal(append(journal, '\n'), time.Now())
	})
}
