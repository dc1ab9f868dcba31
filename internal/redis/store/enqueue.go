package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

// Enqueue pushes jobs in order and returns their ids. It pushes none if a spec is
// invalid. Many jobs go in several batches; after an error, the ids are
// those of the batches known to be stored.
func (k *Keyspace) Enqueue(ctx context.Context, specs ...format.Spec) ([]string, error) {
	for _, spec := range specs {
		if err := validate(spec); err != nil {
			return nil, err
		}
	}
	ids := make([]string, 0, len(specs))
	for len(ids) < len(specs) {
		batch, writes := k.nextBatch(specs[len(ids):], time.Now())
		_, err := k.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			for _, write := range writes {
				pipe.Do(ctx, script.Command(write)...)
			}
			return nil
		})
		if err != nil {
			return ids, err
		}
		ids = append(ids, batch...)
	}
	return ids, nil
}

// nextBatch builds as many of the jobs as fit in one call, with one push for each list.
func (k *Keyspace) nextBatch(specs []format.Spec, now time.Time) (ids []string, writes []format.Write) {
	byList := map[string][]string{}
	for size := 0; len(ids) < min(len(specs), maxBatchJobs) && size < maxBatchBytes; {
		spec := specs[len(ids)]
		job := k.Format.New(spec, now)
		ids, size = append(ids, job.ID), size+len(job.Payload)
		if spec.At.After(now) {
			writes = append(writes, k.Keys.Scheduled.Add(spec.At, job.Payload))
		} else {
			byList[spec.List] = append(byList[spec.List], job.Payload)
		}
	}
	for list, payloads := range byList {
		writes = append(writes, k.Keys.Push(list, payloads...)...)
	}
	return ids, writes
}

// envelopeBytes is room for the fields around a job's arguments.
const envelopeBytes = 1 << 10

func validate(spec format.Spec) error {
	switch size := len(spec.Args) + len(spec.Class) + len(spec.List) + envelopeBytes; {
	case spec.Class == "":
		return errors.New("a job needs a class")
	case spec.List == "":
		return errors.New("a job needs a queue")
	case size > format.MaxPayloadBytes:
		return fmt.Errorf("a %s job has about %d bytes, and the limit is %d", spec.Class, size, format.MaxPayloadBytes)
	case !strings.HasPrefix(strings.TrimSpace(spec.Args), "["):
		return fmt.Errorf("the arguments of a %s job must be a JSON array", spec.Class)
	}
	if err := format.Check(spec.Args); err != nil {
		return fmt.Errorf("the arguments of a %s job: %w", spec.Class, err)
	}
	return nil
}
