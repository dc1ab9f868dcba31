package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

// Enqueue pushes jobs in order and returns their ids. It pushes none if a spec is invalid. Many jobs
// take several calls; after an error, the ids are those of the jobs known to be stored.
func (k *Keyspace) Enqueue(ctx context.Context, specs ...format.Spec) ([]string, error) {
	return k.EnqueueWith(specs, ownPayload, func(pushes []Push) error {
		send := k.Client.Pipelined
		if k.Keys.TokensSuffix != "" {
			send = k.Client.TxPipelined // A job must not be taken before it has its token.
		}
		commands, err := send(ctx, func(pipe redis.Pipeliner) error {
			for _, push := range pushes {
				for _, write := range push.Writes {
					pipe.Do(ctx, script.Command(write)...)
				}
			}
			return nil
		})
		if redis.IsExecAbortError(err) {
			return cmp.Or(commands[0].Err(), err) // This says why.
		}
		return err
	})
}

func ownPayload(job *format.Job) string { return job.Payload }

// Push stores some new jobs of one list.
type Push struct {
	List   string
	IDs    []string
	Writes []format.Write
}

// EnqueueWith is Enqueue for a caller that completes each payload, and makes each call to Redis.
func (k *Keyspace) EnqueueWith(specs []format.Spec, payloadOf func(*format.Job) string, call func([]Push) error) ([]string, error) {
	for _, spec := range specs {
		if err := k.check(spec); err != nil {
			return nil, err
		}
	}
	ids := make([]string, 0, len(specs))
	for len(ids) < len(specs) {
		next, pushes := k.nextPushes(specs[len(ids):], payloadOf, time.Now())
		if err := call(pushes); err != nil {
			return ids, err
		}
		ids = append(ids, next...)
	}
	return ids, nil
}

// nextPushes builds as many of the jobs as fit in one call, with one push for each list and each scheduled job.
func (k *Keyspace) nextPushes(specs []format.Spec, payloadOf func(*format.Job) string, now time.Time) (ids []string, pushes []Push) {
	idsByList, payloadsByList := map[string][]string{}, map[string][]string{}
	var job format.Job
	for size := 0; len(ids) < min(len(specs), maxChunkJobs) && size < maxChunkBytes; {
		spec := specs[len(ids)]
		job = k.Format.New(spec, now)
		payload := payloadOf(&job)
		ids, size = append(ids, job.ID), size+len(payload)
		if spec.At.After(now) {
			pushes = append(pushes, Push{spec.List, []string{job.ID}, k.Keys.Schedule(spec.List, spec.At, payload)})
		} else {
			idsByList[spec.List], payloadsByList[spec.List] = append(idsByList[spec.List], job.ID), append(payloadsByList[spec.List], payload)
		}
	}
	for list, payloads := range payloadsByList {
		pushes = append(pushes, Push{list, idsByList[list], k.Keys.Push(list, payloads...)})
	}
	return ids, pushes
}

// envelopeBytes is room for the fields around a job's arguments.
const envelopeBytes = 1 << 10

// Validate returns why no job can be made of a spec, or nil.
func Validate(spec format.Spec) error {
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

// check is Validate with what the keyspace's format asks as well.
func (k *Keyspace) check(spec format.Spec) error {
	if err := Validate(spec); err != nil {
		return err
	}
	return k.Format.CheckSpec(spec)
}
