package store

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/redis/script"
)

var claimScript = script.Load(scripts, "claim")

func (k *Keyspace) dutyKey(duty string) string { return k.Keys.Own + "duty:" + duty }

// Claim takes or renews a duty for the holder, and reports whether it has it.
// A life of zero gives the duty up. With insist, it is taken from any other holder.
func (k *Keyspace) Claim(ctx context.Context, duty, holder string, life time.Duration, insist bool) (bool, error) {
	return claimScript.Run(ctx, k.Client, []string{k.SpareKey(), k.dutyKey(duty)}, holder, life.Milliseconds(), insist).Bool()
}
