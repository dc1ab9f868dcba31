package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

func newValidate(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "validate {-f FILE | FILE...}",
		Short: "Check manifests as the API server and the operator would",
		Example: `  drover validate -f queue.yaml
  kustomize build . | drover validate -f -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.files = append(o.files, args...)
			files, err := o.fileSource(cmd.Context())
			if err != nil {
				return err
			}
			if len(files.Queues)+len(files.Policies)+len(files.RecurringJobs) == 0 {
				return fmt.Errorf("no Queue, RetryPolicy or RecurringJob found in %s", files)
			}
			valid := func(kind, name string, dangling error) {
				fmt.Fprintf(o.Out, "%s.drover.dev/%s is valid\n", kind, name)
				if dangling != nil {
					o.warnf("warning: %v", dangling)
				}
			}
			for i, declared := range resolve.Declared(files.Queues) {
				q := files.Queues[i]
				_, dangling := files.PolicyOf(q)
				valid("queue", q.Name, dangling)
				o.warnOfSharedLists(declared)
			}
			for _, policy := range files.Policies {
				valid("retrypolicy", policy.Name, nil)
			}
			for _, job := range files.RecurringJobs {
				_, dangling := files.QueueOf(job)
				valid("recurringjob", job.Name, dangling)
			}
			return nil
		},
	}
}

// warnOfSharedLists warns once for each overlap, at its later Queue.
func (o *options) warnOfSharedLists(q health.Declared) {
	for _, overlap := range health.NewClaims(q.Peers).Overlaps()[q.Name] {
		if overlap.Later.Queue == q.Name {
			o.warnf("warning: the Queue %s: %s", q.Name, overlap.Warning(q.Name).Cause)
		}
	}
}
