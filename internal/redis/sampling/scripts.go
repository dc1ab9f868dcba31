package sampling

import (
	"context"
	"embed"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/redis/lanes"
	"github.com/drover-queue/drover/internal/redis/script"
)

//go:embed lua
var scripts embed.FS

var (
	sampleScript   = script.New(lanes.SampleLibrary, script.Read(scripts, "excerpt", "sample"))
	upcomingScript = script.Load(scripts, "excerpt", "upcoming")
	recordScript   = script.Load(scripts, "record")
	signScript     = script.Load(scripts, "sign")
)

// sentScripts has the scripts that a Redis should know by now. In a pipeline, go-redis cannot find that out.
type sentScripts map[*redis.Script]bool

func (sent sentScripts) run(ctx context.Context, pipe redis.Pipeliner, s *redis.Script, keys []string, args ...any) *redis.Cmd {
	if sent[s] {
		return s.EvalSha(ctx, pipe, keys, args...)
	}
	sent[s] = true
	return s.Eval(ctx, pipe, keys, args...)
}

func isUnknownScript(cmd redis.Cmder) bool { return redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT") }
