package sampling

import (
	"cmp"
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// StoredSettings is what Redis holds of a Queue's settings. Version is empty if it holds none.
type StoredSettings struct {
	Version, JSON string
	Err           error
}

// ReadSettings reads, in one pipeline, the settings of some Queues of a Redis.
func ReadSettings(ctx context.Context, conn *store.Conn, queues []*store.Queue, withJSON bool) []StoredSettings {
	fields := []string{"version"}
	if withJSON {
		fields = append(fields, "json")
	}
	pipe, cmds := conn.Client.Pipeline(), make([]*redis.SliceCmd, len(queues))
	for i, q := range queues {
		cmds[i] = pipe.HMGet(ctx, q.Key(store.SettingsPart), fields...)
	}
	_, err := pipe.Exec(ctx)
	found := make([]StoredSettings, len(queues))
	for i, cmd := range cmds {
		values := script.Texts(cmd.Val())
		if len(values) != len(fields) {
			found[i].Err = cmp.Or(cmd.Err(), err)
			continue
		}
		found[i].Version = values[0]
		if withJSON {
			found[i].JSON = values[1]
		}
	}
	return found
}
