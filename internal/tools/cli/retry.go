package cli

import (
	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

func newRetry(o *options) *cobra.Command {
	c := &actionCommand{selection: selection{options: o}, action: inspect.Retry, done: "retried", confirmed: true}
	cmd := c.command(&cobra.Command{
		Use:   "retry",
		Short: "Run dead, retrying or scheduled jobs now",
		Example: `  drover retry 5f2c9a
  drover retry dead --class 'Billing::*' --error Timeout --dry-run
  drover retry dead --queue mail --all`,
	})
	cmd.Flags().BoolVar(&c.again, "again", false, "also retry failures that Resque's web UI has already retried")
	return cmd
}
