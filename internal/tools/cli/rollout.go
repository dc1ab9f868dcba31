package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
)

func newRollout(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Follow a new revision's trial, or override it",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newRolloutStatus(o), newRolloutPromote(o))
	return cmd
}

// queueInCluster returns the named Queue, or the only one.
func (o *options) queueInCluster(ctx context.Context, names []string) (*clusterSource, *v1alpha1.Queue, error) {
	where, err := o.source(ctx)
	if err != nil {
		return nil, nil, err
	}
	cluster, found := where.(*clusterSource)
	if !found {
		return nil, nil, errors.New("only a Queue in a cluster has rollouts, so leave out -f")
	}
	q, err := oneQueue(ctx, cluster, names, "as an argument")
	return cluster, q, err
}

type rolloutStatusCommand struct {
	*options
	watch   bool
	timeout time.Duration
}

func newRolloutStatus(o *options) *cobra.Command {
	c := &rolloutStatusCommand{options: o}
	cmd := &cobra.Command{
		Use:   "status [QUEUE]",
		Short: "Wait for a rollout to end, and show both revisions' outcomes",
		Long: `Wait for a rollout to end, and show both revisions' outcomes.

It fails if the rollout is halted, or if the new revision cannot start.`,
		Example: "  kubectl apply -f queue.yaml && drover rollout status mail --timeout 10m",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: o.completeQueues,
		RunE: func(cmd *cobra.Command, names []string) error { return c.run(cmd.Context(), names) },
	}
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", true, "wait; with --watch=false, only show how it stands")
	cmd.Flags().DurationVar(&c.timeout, "timeout", 0, "fail after waiting this long (default no limit)")
	return cmd
}

func (c *rolloutStatusCommand) run(ctx context.Context, names []string) error {
	cluster, q, err := c.queueInCluster(ctx, names)
	if err != nil {
		return err
	}
	var timeout <-chan time.Time
	if c.timeout > 0 {
		timeout = time.After(c.timeout)
	}
	for shown := ""; ; {
		message, ended, failure := rolloutProgress(q)
		if failure == nil && message != shown {
			fmt.Fprintln(c.Out, printable(message))
		}
		shown = message
		if ended || !c.watch {
			return errors.Join(c.printOutcomes(q.Status.Rollout), failure)
		}
		select {
		case <-time.After(watchEvery):
		case <-timeout:
			return errors.Join(c.printOutcomes(q.Status.Rollout), fmt.Errorf("the rollout has not ended after %s: %s", c.timeout, message))
		case <-ctx.Done():
			return errors.New("interrupted before the rollout ended")
		}
		q, err = cluster.client.Queue(ctx, q.Namespace, q.Name)
		if err != nil {
			return err
		}
	}
}

// rolloutProgress goes by Ready too, since a spec that is refused never becomes a revision.
func rolloutProgress(q *v1alpha1.Queue) (message string, ended bool, failure error) {
	ready, rollout := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionReady), q.Status.Rollout
	switch {
	case ready == nil || ready.ObservedGeneration != q.Generation:
		return "Waiting for the operator to see the change.", false, nil
	case rollout != nil && rollout.Phase == v1alpha1.RolloutHalted && q.Annotations[v1alpha1.PromoteAnnotation] == rollout.Trial:
		return "Waiting for the operator to promote the revision.", false, nil
	case ready.Status == metav1.ConditionFalse && health.State(ready.Reason).Severity() == health.Alarm:
		return ready.Message, true, fmt.Errorf("%s: %s", ready.Reason, ready.Message)
	case ready.Status != metav1.ConditionTrue:
		return ready.Message, false, nil
	case rollout == nil:
		return "", true, errors.New("the operator reports no rollouts, so it is too old for this command")
	default:
		return rollout.Message, rollout.Phase == v1alpha1.RolloutComplete, nil
	}
}

func (c *rolloutStatusCommand) printOutcomes(rollout *v1alpha1.RolloutStatus) error {
	if rollout == nil {
		return nil
	}
	rows := &table{out: c.Out, header: []string{"CLASS", "OLD RAN", "OLD FAILED", "NEW RAN", "NEW FAILED", "NEW ERROR"}}
	for _, row := range rollout.Outcomes {
		rows.add(cmp.Or(row.Class, "(all)"), fmt.Sprint(row.Old.Ran), fmt.Sprint(row.Old.Failed), fmt.Sprint(row.New.Ran), fmt.Sprint(row.New.Failed), row.Error)
	}
	return rows.flush()
}

func newRolloutPromote(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "promote [QUEUE]",
		Short: "Replace the old pods now, though the new revision is on trial or halted",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: o.completeQueues,
		RunE: func(cmd *cobra.Command, names []string) error {
			cluster, q, err := o.queueInCluster(cmd.Context(), names)
			if err != nil {
				return err
			}
			rollout := q.Status.Rollout
			if q.Status.ObservedGeneration != q.Generation {
				return fmt.Errorf("the operator has yet to see the last change to the Queue %q; try again once it has", q.Name)
			}
			if rollout == nil || rollout.Revision == q.Status.Revision {
				return fmt.Errorf("the Queue %q has no revision on trial, and none that is halted", q.Name)
			}
			if err := cluster.client.Promote(cmd.Context(), q, rollout.Trial); err != nil {
				return err
			}
			fmt.Fprintf(o.Out, "%s is to be promoted; follow it with: drover rollout status -n %s %s\n", q.Name, q.Namespace, q.Name)
			return nil
		},
	}
}
