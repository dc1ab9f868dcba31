package chaos_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
)

// Each job has two keys, which follow from its id. Every account belongs to one tenant.
const (
	tenantKey, accountKey = "args.7", "args.8"
	tenants, accounts     = 3, 9
)

func keyOf(path string, id int) int {
	switch {
	case path == "" || id >= followUpIDs:
		return -1
	case path == tenantKey:
		return id % tenants
	default:
		return id % accounts
	}
}

var (
	byTenant = config.Fairness{Key: tenantKey, Weights: map[string]int{"0": 3}}
	// usualRules let through about as many jobs as a trickle brings, so each of them holds some back.
	usualRules = []config.LimitRule{
		{Key: tenantKey, Concurrency: 2, Rate: config.Rate{Jobs: 20, Per: time.Second}},
		{Key: accountKey, Classes: []string{"Plan*"}, Concurrency: 1},
	}
)

// sortBy changes the settings, and leaves it to the caller to publish them.
func (r *rig) sortBy(fairness config.Fairness, rules []config.LimitRule) {
	r.settings.Fairness, r.settings.Limits.Rules, r.settings.SortedLists = fairness, rules, nil
	if r.settings.UsesLanes() {
		r.settings.SortedLists = r.cfg.Queue.Lists
	}
}

// changeKeys publishes fairness and rules, as the operator does.
func (r *rig) changeKeys(fairness config.Fairness, rules []config.LimitRule) {
	r.note("new rules")
	r.expectRules(nil)
	r.sortBy(fairness, rules)
	require.NoError(r, r.queue.Publish(r.Context(), *r.settings))
	r.expectRules(rules)
}

// withKeys plays a scenario under fairness and rules.
func withKeys(play scenario) scenario {
	return func(r *rig) {
		r.sortBy(byTenant, usualRules)
		r.expectRules(usualRules)
		play(r)
	}
}

// changingRules goes through each kind of change while jobs run, and while a dead worker has permits.
func changingRules(r *rig) {
	r.cfg.Settings = nil
	r.startRedis()
	r.changeKeys(config.Fairness{}, nil)
	r.startUnderLoad()
	for _, fairness := range []config.Fairness{{}, byTenant} {
		for _, rules := range [][]config.LimitRule{usualRules, {{Key: accountKey, Concurrency: 2}, {Concurrency: 6}}, nil} {
			r.changeKeys(fairness, rules)
			r.awaitWork()
		}
	}
	r.kill(r.busyWorker())
	r.changeKeys(config.Fairness{}, usualRules)
	r.awaitWork()
}

// awaitIdleLanes needs workers that are staying, since one that leaves has the permits counted afresh.
func (r *rig) awaitIdleLanes() {
	lanes := r.queue.Lanes()
	r.until("the lanes keep nothing of their jobs", func() bool {
		keys, err := r.redis().Keys(r.Context(), lanes.Key+":*").Result()
		return err == nil && !slices.ContainsFunc(keys, func(key string) bool { return key != lanes.Key+":workers" && key != lanes.WeightsKey() })
	})
}

// cutOffWorkers come back with permits that have gone to others.
func cutOffWorkers(r *rig) {
	r.startRedis()
	r.startUnderLoad()
	r.freeze(r.busyWorker())
	r.isolate(r.anyWorker())
	r.stopLoad()
}
