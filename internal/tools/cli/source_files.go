package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// fileSource is manifests and a Redis, with no cluster.
type fileSource struct {
	*manifest.Set
	paths string
	// server, if set, takes the place of the Redis that the manifests name.
	server *config.Redis
}

func (s *fileSource) String() string { return s.paths }

func (s *fileSource) queues(_ context.Context, names []string) ([]*v1alpha1.Queue, error) {
	return named(s.Queues, names, s)
}

func (s *fileSource) policy(_ context.Context, name string) (*v1alpha1.RetryPolicy, error) {
	for _, policy := range s.Policies {
		if policy.Name == name {
			return policy, nil
		}
	}
	return nil, nil
}

// redis takes what a pod would get from Secrets from the same environment variables.
func (s *fileSource) redis(_ context.Context, q *v1alpha1.Queue) (config.Redis, store.Dialer, error) {
	if s.server != nil {
		return resolve.WithVerification(q, *s.server), nil, nil
	}
	refs := resolve.SecretRefs(q)
	if _, secret := refs[config.EnvRedisURL]; secret {
		return config.Redis{}, nil, fmt.Errorf("the Queue %q takes its Redis URL from a Secret: give one with --redis URL", q.Name)
	}
	redis, err := resolve.Redis(q, func(wanted v1alpha1.SecretKeyRef) (string, error) {
		var missing []error
		for name, ref := range refs {
			if ref != wanted {
				continue
			}
			if value := os.Getenv(name); value != "" {
				return value, nil
			}
			missing = append(missing, fmt.Errorf("the Queue %q reads the Secret %q: set %s to its %s", q.Name, ref.Name, name, ref.Key))
		}
		return "", errors.Join(missing...)
	})
	return redis, nil, err
}

// redisAt lets the password stay off the command line, where other users can see it.
func redisAt(url string) config.Redis {
	return config.Redis{
		URL: url, Password: os.Getenv(config.EnvRedisPassword),
		CA: os.Getenv(config.EnvRedisCA), Cert: os.Getenv(config.EnvRedisCert), Key: os.Getenv(config.EnvRedisKey),
	}
}

func (s *fileSource) settings(q *v1alpha1.Queue) (config.Settings, error) {
	policy, err := s.PolicyOf(q)
	return resolve.Settings(q, policy), err
}

// setPaused changes the published settings, as the operator would.
func (s *fileSource) setPaused(ctx context.Context, q *v1alpha1.Queue, paused bool) error {
	if q.Spec.Worker.Handler.Native != nil {
		return errors.New("pausing cannot apply to the native handler, whose stock process does the fetching")
	}
	conns := newConnections(s)
	defer conns.close()
	queue, err := conns.open(ctx, q)
	if err != nil {
		return err
	}
	if err := checkNoOperator(ctx, queue); err != nil {
		return err
	}
	settings, err := inspect.New(queue).Settings(ctx)
	if errors.Is(err, config.ErrNotUnderstood) {
		// Publishing would drop whatever a later release has set.
		return fmt.Errorf("nothing was changed, since %w", err)
	}
	if err != nil {
		return inPlainWords(err)
	}
	if settings == nil {
		return errors.New("no worker has run this Queue on this Redis; to start one paused, set spec.paused")
	}
	// After pause --return-jobs, the workers would go on with no rules.
	if declared := resolve.Settings(q, nil); !paused && !settings.UsesLanes() {
		settings.Limits.Rules, settings.Fairness, settings.SortedLists = declared.Limits.Rules, declared.Fairness, declared.SortedLists
	}
	settings.Paused = paused
	return inPlainWords(queue.Publish(ctx, *settings))
}

// checkNoOperator refuses a change to the settings in Redis that an operator would undo.
func checkNoOperator(ctx context.Context, queue *store.Queue) error {
	roster, err := sampling.ReadRoster(ctx, queue.Keyspace, "")
	if name := queue.Config.Name; roster.Attended[name] && roster.Claims[name].InCluster {
		return errors.New("nothing was changed, since an operator manages this Queue and would undo it: leave out -f, or set spec.paused in the cluster")
	}
	return inPlainWords(err)
}
