package store

import "context"

// Activity is what in a keyspace could need upkeep.
type Activity struct {
	// Workers means that some worker, alive or not, has a lease.
	Workers bool
	// Timed means that, with no workers, some job waits for its time.
	Timed bool
}

// Activity costs one command where there is none, besides any that Sources takes.
func (k *Keyspace) Activity(ctx context.Context) (Activity, error) {
	sources, err := k.Sources(ctx)
	if err != nil {
		return Activity{}, err
	}
	keys := append(sourceKeys(sources), k.LeasesKey())
	found, err := k.Client.Exists(ctx, keys...).Result()
	if found == 0 {
		return Activity{}, err
	}
	leases, err := k.Client.Exists(ctx, k.LeasesKey()).Result()
	return Activity{Workers: leases > 0, Timed: leases == 0 && err == nil}, err
}
