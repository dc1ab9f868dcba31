package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/version"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "drover", version.String()) },
	}
}
