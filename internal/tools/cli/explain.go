package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/api/v1alpha1"
)

type explainCommand struct {
	selection
	output outputFormat
}

func newExplain(o *options) *cobra.Command {
	c := &explainCommand{selection: selection{options: o}}
	cmd := &cobra.Command{
		Use:   "explain {JOB_ID | policy/NAME}",
		Short: "Show why a job ran when it did, or a RetryPolicy's schedule",
		Long: `Show why a job ran when it did, or a RetryPolicy's schedule.

A job's timeline splits each gap into backoff, jitter and wait in the queue. The first six characters of a random id are enough.`,
		Example: `  drover explain 5f2c9a
  drover explain policy/patient
  drover explain -f policy.yaml`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), append(args, "")[0]) },
	}
	c.addQueueFlags(cmd)
	c.output.addFlag(cmd)
	return cmd
}

func (c *explainCommand) run(ctx context.Context, subject string) error {
	conns, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conns.close()
	policy, err := policyNamed(ctx, conns.source, subject)
	if err != nil {
		return err
	}
	if policy != nil {
		return c.explainPolicy(policy)
	}
	job, err := c.find(ctx, conns, subject)
	if err != nil {
		return err
	}
	return c.explainJob(ctx, job)
}

// policyNamed returns nil, and no error, if the subject must be a job.
func policyNamed(ctx context.Context, where source, subject string) (*v1alpha1.RetryPolicy, error) {
	kind, name, _ := strings.Cut(subject, "/")
	switch files, _ := where.(*fileSource); {
	case subject == "" && files != nil && len(files.Policies) == 1:
		return files.Policies[0], nil
	case subject == "":
		return nil, errors.New("name a job by its id, or a RetryPolicy as policy/NAME")
	case name != "" && (kind == "policy" || strings.HasPrefix(strings.ToLower(kind), "retrypolic")):
		policy, err := where.policy(ctx, name)
		if policy == nil && err == nil {
			err = fmt.Errorf("no RetryPolicy %q found in %s", name, where)
		}
		return policy, err
	}
	policy, err := where.policy(ctx, subject)
	if err != nil {
		return nil, nil //nolint:nilerr // Explaining a job takes no right to read policies.
	}
	return policy, nil
}
