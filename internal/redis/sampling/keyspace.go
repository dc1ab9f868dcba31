package sampling

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

// upcomingEvery is the time between two reads of a keyspace's scheduled jobs and retries.
const upcomingEvery = time.Second

// sampledSpace is what the Queues of one keyspace share.
type sampledSpace struct {
	*store.Keyspace
	round    int
	horizon  time.Duration
	wildcard bool
	// probed are the Queues of this round, in a format whose lists have sources of their own.
	probed []*config.Queue

	// names are those of every list, sorted. They are read only for a wildcard.
	names    []string
	namesErr error
	// changed means that the last pipeline was built on facts that are out of date.
	changed bool

	upcoming     []upcomingJob
	nextUpcoming time.Time
	// sources are those last asked about, and reserved counts by list the jobs in them that stock workers are running.
	sources  []format.Source
	reserved map[string]int

	namesCmd    *redis.StringSliceCmd
	upcomingCmd *redis.Cmd
}

type upcomingJob struct {
	at   time.Time
	list string
	// weight is the number of jobs that this one stands for.
	weight float64
}

func (s *sampledSpace) ask(ctx context.Context, pipe redis.Pipeliner, sent sentScripts) {
	s.namesCmd, s.upcomingCmd = nil, nil
	if s.wildcard {
		s.namesCmd = pipe.SMembers(ctx, s.Keys.Lists)
	}
	if s.horizon == 0 || time.Now().Before(s.nextUpcoming) {
		return
	}
	var lists []string
	for _, queue := range s.probed {
		lists = append(lists, queue.Names()...)
	}
	slices.Sort(lists)
	s.sources = s.Keys.Sources(slices.Compact(lists))
	keys, args := make([]string, len(s.sources)), []any{(s.horizon + upcomingEvery).Seconds(), s.Keys.Bucket("").Key, s.horizon == OverdueOnly}
	for i, source := range s.sources {
		keys[i], args = source.Key, append(args, contentOf(source))
	}
	s.upcomingCmd = sent.run(ctx, pipe, upcomingScript, keys, args...)
}

func contentOf(source format.Source) string {
	switch {
	case source.Buckets:
		return "buckets"
	case source.State == format.Running:
		return "running"
	default:
		return "jobs"
	}
}

func (s *sampledSpace) take() {
	s.changed = false
	if s.namesCmd != nil {
		names := s.namesCmd.Val()
		slices.Sort(names)
		s.names, s.namesErr, s.changed = names, s.namesCmd.Err(), !slices.Equal(names, s.names)
	}
	if s.upcomingCmd != nil && !isUnknownScript(s.upcomingCmd) {
		s.takeUpcoming()
	}
}

func (s *sampledSpace) takeUpcoming() {
	clear(s.reserved)
	s.upcoming, s.nextUpcoming = s.upcoming[:0], time.Now().Add(upcomingEvery)
	reply, err := s.upcomingCmd.Slice()
	if err != nil {
		return // These jobs only start pods early, so a failure to read them fails no Queue.
	}
	for _, entry := range script.List(reply[1]) {
		fields := script.List(entry)
		score, _ := strconv.ParseFloat(script.Text(fields[0]), 64) // Redis wrote both numbers.
		weight, _ := strconv.ParseFloat(script.Text(fields[1]), 64)
		list := s.sources[script.Int(fields[3])].ListOf(readExcerpt(fields[2]))
		s.upcoming = append(s.upcoming, upcomingJob{format.ScoreTime(score), strings.Clone(list), weight})
	}
	for i, running := range script.List(reply[2]) {
		if jobs := int(script.Int(running)); jobs > 0 {
			if s.reserved == nil {
				s.reserved = map[string]int{}
			}
			s.reserved[s.sources[i].List] = jobs
		}
	}
	slices.SortFunc(s.upcoming, func(a, b upcomingJob) int { return a.at.Compare(b.at) })
	s.nextUpcoming = time.Now().Add(max(upcomingEvery, readPause(reply[0])))
}

// reservedOf counts the Queue's jobs that stock workers are running.
func (s *sampledSpace) reservedOf(queue config.Queue) (jobs int) {
	for list, running := range s.reserved {
		if queue.Serves(list) {
			jobs += running
		}
	}
	return jobs
}

// due picks out one Queue's jobs.
func (s *sampledSpace) due(queue config.Queue, now time.Time) []Due {
	var due []Due
	var total, counted float64
	for _, job := range s.upcoming {
		if queue.Serves(job.list) {
			total += job.weight
			due = append(due, Due{In: job.at.Sub(now), Jobs: int(math.Round(total) - counted)})
			counted = math.Round(total)
		}
	}
	return due
}
