package chaos_test

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// oneBatch has every job of a case as a member. It is made under a prefix that nobody serves.
type oneBatch struct {
	batches.Batch
	// members has their ids by their plans'.
	members map[int]string
}

func hasBatches(c *combination) bool {
	_, has := format.For(c.cfg.Queue.Keyspace).(format.Batching)
	return has
}

func useBatch(c *combination) { c.batch.members = map[int]string{} }

func (c *combination) openBatch() {
	if c.batch.members == nil {
		return
	}
	settled := batches.Callback{Event: batches.Settled, Spec: format.Spec{List: "callbacks", Class: "Settled", Args: "[]"}}
	var err error
	c.batch.Batch, err = batches.New(c.Context(), c.queue.Conn.Keyspace(config.Keyspace{Prefix: "top"}), "", []batches.Callback{settled})
	require.NoError(c, err)
}

// enrol returns a job's payload as a member, under the id of a stand-in that is never run.
func (c *combination) enrol(plan ledger.Plan, job format.Job) string {
	if c.batch.members == nil {
		return job.Payload
	}
	ids, err := c.batch.Add(c.Context(), format.Spec{List: "stand-ins", Class: ledger.EmptyClass, Args: "[]"})
	if err != nil {
		return job.Payload
	}
	job.ID, c.batch.members[plan.ID] = ids[0], ids[0]
	return job.Enrol(c.batch.Key)
}

// auditBatch checks that each job has counted as what became of it.
func (c *combination) auditBatch() {
	if c.batch.members == nil {
		return
	}
	ids := func(state outcome.MemberState) (ids []string) {
		for some, err := range c.batch.Members(c.Context(), format.Jobs, state) {
			require.NoError(c, err)
			ids = append(ids, some...)
		}
		return ids
	}
	live, dead := slices.Concat(ids(outcome.MemberUnrun), ids(outcome.MemberFailing)), ids(outcome.MemberDead)
	all, _ := c.histories()
	for _, job := range c.load.jobs {
		if id, h := c.batch.members[job.ID], all.of(job.ID); id != "" && !job.confirmed.IsZero() {
			died := len(h.deaths) > 0 || slices.ContainsFunc(h.attempts, func(r runs) bool { return r.have(ledger.Discarded) })
			assert.NotContains(c, live, id, "job %+v was never counted in its batch: %s", job.Plan, h)
			assert.Equal(c, died, slices.Contains(dead, id), "whether job %+v is dead in its batch: %s", job.Plan, h)
		}
	}
	// The rest are those that a fault kept out of Redis.
	require.NoError(c, c.batch.Count(c.Context(), format.Jobs, outcome.MemberDead, live))
	require.NoError(c, c.batch.Close(c.Context()))
	assert.EqualValues(c, 1, c.redis().LLen(c.Context(), c.batch.Space.Keys.List("callbacks").Key).Val())
}
