package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/redis/script"
)

var accessScript = script.Load(scripts, "access")

// neededCommands has the commands of docs/redis.md, by the fewest arguments that they take. The
// counts must be right, for some versions of Redis trust them. Asking at all takes EVAL and EVALSHA.
var neededCommands = []string{
	0: "ping time multi exec",
	1: "select del exists pttl get mget bitfield rpop llen hkeys hvals hgetall hlen smembers zcard",
	2: "expire pexpire set mset incrby lpush rpush blpop lindex lpos hget hmget hexists hdel sadd srem sscan zrem zscore zmscore zrank zrevrank",
	3: "lrange lset lrem ltrim hset hincrby zadd zrange zrangebyscore zremrangebyscore zremrangebyrank zcount zrevrange",
	5: "blmove",
}

// Access is what Redis's ACL keeps from Drover.
type Access struct {
	// Known is false before Redis 7, which has no way to ask.
	Known          bool
	DeniedCommands []string
	// DeniedKeys are patterns.
	DeniedKeys []string
}

// Access asks what the user may not do in the keyspace. It changes nothing.
func (k *Keyspace) Access(ctx context.Context) (Access, error) {
	var args script.Args
	for count, commands := range neededCommands {
		for command := range strings.FieldsSeq(commands) {
			args.Add(command, count)
		}
	}
	patterns := []string{k.Keys.List("*").Key, k.Keys.Lists, k.Keys.Sources([]string{"*"})[0].Key, k.Keys.Dead.Key, k.Keys.Own + "*"}
	// Redis refuses a script whose declared key is denied, so the keys are asked about one by one.
	var access Access
	for _, pattern := range patterns {
		reply, err := accessScript.Run(ctx, k.Client, []string{pattern}, args...).Result()
		switch {
		case errors.Is(err, redis.Nil):
			continue
		case IsRefusal(err) && strings.Contains(err.Error(), " key"):
			access.DeniedKeys = append(access.DeniedKeys, pattern)
		case err != nil:
			return access, err
		default:
			access.Known = true
			access.DeniedCommands = append(access.DeniedCommands, script.Texts(reply)...)
		}
	}
	slices.Sort(access.DeniedCommands)
	access.DeniedCommands = slices.Compact(access.DeniedCommands)
	return access, nil
}
