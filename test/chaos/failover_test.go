package chaos_test

import (
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

const masterName = "jobs"

// replicated is a master's replica, and the link over which it follows.
type replicated struct {
	replica *testredis.Server
	link    *link
}

func (r *rig) startReplicated() replicated {
	r.startRedis("--repl-diskless-sync", "no")
	master := r.master.Load().Addr
	link := newLink(r.T, func() string { return master })
	host, port, _ := net.SplitHostPort(link.address())
	pair := replicated{testredis.Start(r, "--replicaof", host, port), link}
	r.awaitReplica()
	return pair
}

// awaitReplica returns once the replica has everything that the master had at the call.
func (r *rig) awaitReplica() {
	conn := r.redis().Conn()
	defer conn.Close()
	r.until("the replica catches up", func() bool {
		return conn.Incr(r.Context(), "mark").Err() == nil && conn.Wait(r.Context(), 1, time.Second).Val() == 1
	})
}

// startSentinel returns once a Sentinel is ready to promote the replica. Workers and the producer go through it.
func (r *rig) startSentinel() {
	sentinel := testredis.StartSentinel(r, masterName, r.master.Load())
	r.until("the Sentinel knows the replica", func() bool {
		return strings.Contains(sentinel.Client.Do(r.Context(), "SENTINEL", "REPLICAS", masterName).String(), "master-link-status:ok")
	})
	cfg := config.Redis{Sentinel: &config.Sentinel{MasterName: masterName, Addresses: []string{sentinel.Addr}}}
	r.reach = func(string) config.Redis { return cfg }
	r.queue = r.dial(cfg).Queue(r.cfg.Queue)
}

// failOver kills or freezes the master, after its replica has heard nothing for a while.
func (r *rig) failOver(pair replicated, lag time.Duration, signal syscall.Signal) {
	r.note("failover")
	r.record.unreplicated.from = time.Now()
	for _, w := range r.fleet {
		r.excuse(w)
	}
	r.awaitReplica()
	if lag > 0 {
		defer pair.link.partition()()
		time.Sleep(lag)
	}
	require.NoError(r, r.master.Load().Signal(signal))
	killed := time.Now()
	r.until("the replica is promoted", func() bool {
		return slices.Contains(strings.Fields(pair.replica.Client.Info(r.Context(), "replication").Val()), "role:master")
	})
	r.record.unreplicated.to = time.Now()
	r.master.Store(pair.replica)

	confirmed := r.load.confirmed.Load()
	r.until("jobs are accepted again", func() bool { return r.load.confirmed.Load() > confirmed })
	r.awaitWork()
	r.Logf("at work again %.1f s after the master died", time.Since(killed).Seconds())
}

func sentinelFailover(signal syscall.Signal) scenario {
	return func(r *rig) {
		pair := r.startReplicated()
		r.startSentinel()
		r.startUnderLoad()
		r.failOver(pair, 500*time.Millisecond, signal)
	}
}

// demotedMaster is a hosted Redis's failover: the address leads to the new
// master, while open connections stay with the old one, now a replica.
func demotedMaster(r *rig) {
	pair := r.startReplicated()
	r.startUnderLoad()
	r.stopLoad()

	r.note("failover")
	old := r.redis()
	r.do("FAILOVER")
	r.until("the roles are swapped", func() bool {
		info := strings.Fields(old.Info(r.Context(), "replication").Val())
		return slices.Contains(info, "role:slave") && slices.Contains(info, "master_failover_state:no-failover")
	})
	r.use(pair.replica)
	r.startLoad(trickle)
	r.awaitWork()
}
