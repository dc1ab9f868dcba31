package signin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// app runs a job as the end of its class says, and puts its arguments in any error.
type app struct{ namespace string }

func (a app) Run(ctx context.Context, job *handler.Job) error {
	switch job.Class {
	case a.namespace + "::Stuck":
		<-ctx.Done()
		return ctx.Err()
	case a.namespace + "::Fails":
		return errors.New("no " + job.Args)
	default:
		return nil
	}
}

// startWork gives a namespace a worker, with running, held, failed and finished jobs whose key is their argument.
func (r *rig) startWork(t *testing.T, namespace string) {
	r.apply(r.namespace(namespace), r.queue(namespace, "work", namespace, config.Settings{
		KeepFinished: config.KeepArguments, SortedLists: []config.List{{Name: namespace}}, Fairness: config.Fairness{Key: "args.0"},
		Limits: config.Limits{Rules: []config.LimitRule{{Classes: []string{"*::Stuck"}, Key: "args.0", Concurrency: 1}}},
	}))
	queue, args := r.claims[len(r.claims)-1].Queue, fmt.Sprintf(`["%s-secret"]`, namespace)
	for _, class := range []string{"Succeeds", "Fails", "Stuck", "Stuck"} {
		_, err := r.conn.Queue(queue).Enqueue(t.Context(), format.Spec{List: namespace, Class: namespace + "::" + class, Args: args})
		require.NoError(t, err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		worker := config.Worker{Queue: queue, Redis: r.redis.Config(), Concurrency: 2}
		assert.NoError(t, engine.Run(t.Context(), worker, handler.NewPool(app{namespace}, 2, 0), slog.New(slog.DiscardHandler)))
	})
	t.Cleanup(running.Wait)
}

func (r *rig) showsWorkByRole(t *testing.T) {
	const mill, secret = "/queues/mill/work", "mill-secret"
	r.startWork(t, "mill")
	r.startWork(t, "forge")
	r.apply(binding("mill", "drover-dashboard-viewer", "User", "guest@example.com"), binding("mill", "drover-dashboard-editor", "User", "miller@example.com"))
	r.signClaims()
	viewer, editor := r.SignedIn(t, person("guest")), r.SignedIn(t, person("miller"))
	for _, shown := range []string{"Busiest keys", "mill::Succeeds", "mill::Fails"} {
		editor.Await(mill, http.StatusOK, shown)
	}
	viewed, edited := takeTour(t, viewer), takeTour(t, editor)

	for _, state := range []string{"running", "held", "retrying", "finished"} {
		address := mill + "/jobs?state=" + state
		assert.Contains(t, edited.pages[address], secret, state)
		assert.Equal(t, http.StatusForbidden, viewer.Get(address).Status, state)
	}
	assert.Contains(t, edited.pages[mill], secret, "as a key")
	assert.NotContains(t, edited.text(), "forge")
	assert.Contains(t, viewed.pages[mill], "mill::Stuck")
	assert.Contains(t, viewed.pages[mill], "mill::Succeeds")
	assert.NotContains(t, viewed.text(), secret)
	assert.NotContains(t, viewed.text(), "forge")
	assert.Empty(t, viewed.forms)
	for address := range edited.pages {
		assert.NotContains(t, viewer.Get(address).Body+viewer.Get(address, "Accept", frames).Body, secret, address)
	}
	for action := range edited.forms {
		assert.Equal(t, http.StatusForbidden, viewer.Post(action).Status, action)
	}
}
