package cli

import (
	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

func newDelete(o *options) *cobra.Command {
	c := &actionCommand{selection: selection{options: o}, action: inspect.Delete, done: "deleted"}
	cmd := c.command(&cobra.Command{
		Use:   "delete",
		Short: "Delete jobs, after asking",
		Example: `  drover delete 5f2c9a
  drover delete dead --class OldReport --dry-run
  drover delete dead --queue mail --all --yes`,
	})
	cmd.Flags().BoolVarP(&c.confirmed, "yes", "y", false, "do not ask")
	return cmd
}
