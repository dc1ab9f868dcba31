package lanes

import (
	"context"

	"github.com/drover-queue/drover/internal/redis/script"
)

var (
	readScript   = script.Load(scripts, "index", "read")
	surveyScript = script.Load(scripts, "index", "survey")
)

// Job is a job in the lanes. Its ID is a field of the hash Lanes.Jobs.
type Job struct{ ID, List, Payload string }

// Read returns up to `most` jobs whose ID follows `after`, in order. It returns fewer if they are large or
// far apart, and says whether there may be more.
func (l Lanes) Read(ctx context.Context, after string, most int) (jobs []Job, more bool, err error) {
	reply, err := readScript.Run(ctx, l.Client, []string{l.Key}, after, most).Slice()
	if err != nil {
		return nil, false, err
	}
	return asJobs(script.Texts(reply[1])), script.Int(reply[0]) == 1, nil
}

// Survey returns a fair sample of up to `most` jobs, or fewer if they are large. A job may be in it twice.
func (l Lanes) Survey(ctx context.Context, most int) ([]Job, error) {
	found, err := surveyScript.Run(ctx, l.Client, []string{l.Key}, most).StringSlice()
	return asJobs(found), err
}

func asJobs(found []string) (jobs []Job) {
	for i := 0; i < len(found); i += 3 {
		jobs = append(jobs, Job{ID: found[i], List: found[i+1], Payload: found[i+2]})
	}
	return jobs
}
