package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/kube/cluster"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/tools/signin"
)

const (
	// decisionLife is how soon a change to a role takes effect.
	decisionLife = 10 * time.Second
	maxDecisions = 100_000
	apiTimeout   = 10 * time.Second
	// maxNote is the API server's limit, in bytes.
	maxNote = 1024
)

// verbs on Queues grant the permissions. Two are Drover's own, so that no role that reads every resource has them.
var verbs = []struct {
	name   string
	grants dashboard.Permission
}{{"list", dashboard.SeeCounts}, {"read-jobs", dashboard.ReadJobs}, {"act", dashboard.Act}}

// clusterAccess leaves it to the API server who may do what, and records what they do as events.
type clusterAccess struct {
	where *podSource
	// namespaces is empty for all.
	namespaces []string
	decisions  *cache.LRUExpireCache
	log        *slog.Logger
}

func newClusterAccess(where *podSource, namespaces []string, log *slog.Logger) *clusterAccess {
	return &clusterAccess{where, namespaces, cache.NewLRUExpireCache(maxDecisions), log}
}

func (a *clusterAccess) Allowed(ctx context.Context, person signin.Person, namespaces []string) (map[string]dashboard.Permission, error) {
	var mu sync.Mutex
	allowed := map[string]dashboard.Permission{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueues)
	for _, namespace := range namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 || len(a.namespaces) > 0 && !slices.Contains(a.namespaces, namespace) {
			continue
		}
		group.Go(func() error {
			permission, err := a.decision(ctx, person, namespace)
			mu.Lock()
			defer mu.Unlock()
			allowed[namespace] = permission
			return err
		})
	}
	return allowed, group.Wait()
}

// decision is never one that has grown old, even if the API server gives no other.
func (a *clusterAccess) decision(ctx context.Context, person signin.Person, namespace string) (permission dashboard.Permission, _ error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", person.Name, person.Groups, namespace))
	if known, found := a.decisions.Get(key); found {
		return known.(dashboard.Permission), nil
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	for _, verb := range verbs {
		allows, err := a.where.client.Allows(ctx, person.Name, person.Groups, verb.name, namespace)
		if err != nil {
			return 0, err
		}
		if allows {
			permission |= verb.grants
		} else if verb.grants == dashboard.SeeCounts {
			break
		}
	}
	a.decisions.Add(key, permission, decisionLife)
	return permission, nil
}

// Record also logs the action, since events last only an hour.
func (a *clusterAccess) Record(ctx context.Context, person signin.Person, queue, reason, deed string) {
	log := a.log.With("person", person.Name, "queue", queue)
	log.Info("acted", "deed", deed)
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	q, err := oneQueue(ctx, a.where, []string{queue}, "")
	if err == nil {
		pod, _ := os.Hostname()
		note := printable(fmt.Sprint(text.Clip(person.Name, 250), " ", deed))
		err = a.where.client.Record(ctx, q, cluster.Event{
			Program: "drover.dev/dashboard", Instance: cmp.Or(pod, "dashboard"), Reason: reason,
			Note: strings.ToValidUTF8(note[:min(len(note), maxNote)], ""),
		})
	}
	if err != nil {
		log.Error("cannot record an action as an event", "error", err)
	}
}
