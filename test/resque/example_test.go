package resque_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

func TestExample(t *testing.T) {
	t.Chdir("../../examples/php-resque")
	// The stock worker takes every attempt for the last, and so alerts for each.
	for file, alerts := range map[string]string{"queue.yaml": "2", "native.yaml": "8"} {
		t.Run(file, func(t *testing.T) {
			ctx := t.Context()
			set, err := manifest.Load(ctx, manifest.Source{Paths: []string{file}})
			require.NoError(t, err)
			queue := set.Queues[0]
			for _, variable := range queue.Spec.Worker.Env {
				t.Setenv(variable.Name, variable.Value)
			}
			cfg := resolve.Worker(queue)
			cfg.Settings = new(resolve.Settings(queue, set.Policies[0]))

			r := newRig(t)
			redis := r.redis.Client
			const charge = `{"class":"ChargeCard","args":[{"order":2}]}`
			redis.RPush(ctx, "resque:queue:"+queue.Name, `{"class":"SendReceipt","args":[{"order":1}],"id":"r1"}`, charge, charge)
			redis.Set(ctx, "resque:job:r1:status", `{"status":1}`, 0)
			stop := r.run(cfg)
			r.awaitLastRecords(2, 3)
			stop()

			assert.Equal(t, []string{"1"}, redis.LRange(ctx, "resque:shop:receipts", 0, -1).Val())
			assert.Equal(t, "8", redis.Get(ctx, "resque:shop:charges:2").Val())
			assert.Equal(t, alerts, redis.Get(ctx, "resque:shop:alerts").Val())
			assert.EqualValues(t, 2, redis.LLen(ctx, "resque:failed").Val())
			if cfg.Handler.PHP != nil {
				assert.Equal(t, `[4,"sent"]`, gjson.Get(redis.Get(ctx, "resque:job:r1:status").Val(), "[status,result]").Raw)
			}
		})
	}
}
