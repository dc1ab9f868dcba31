package cli

import (
	"context"
	"fmt"
	osuser "os/user"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const stockOutOfReach = "a job that a stock worker is running, as under the native handler, cannot be cancelled"

func newCancel(o *options) *cobra.Command {
	c := &actionCommand{selection: selection{options: o}, action: inspect.Cancel, done: "cancelled"}
	cmd := c.command(&cobra.Command{
		Use:   "cancel",
		Short: "Stop jobs or keep them from starting, and keep them as dead, after asking",
		Example: `  drover cancel 5f2c9a
  drover cancel running --class Export --dry-run
  drover cancel running waiting scheduled retrying --grep acme --yes`,
	})
	cmd.Flags().BoolVarP(&c.confirmed, "yes", "y", false, "do not ask")
	c.output.addFlag(cmd)
	return cmd
}

// whoIsAsking returns the user's name in the cluster, or else on this machine.
func whoIsAsking(ctx context.Context, where source) string {
	if cluster, isCluster := where.(*clusterSource); isCluster {
		if name, _ := cluster.client.User(ctx); name != "" { // A cluster need not say.
			return name
		}
	}
	if account, err := osuser.Current(); err == nil {
		return account.Username
	}
	return "a user of the CLI"
}

// as returns a target that cancels and deletes in a person's name.
func (t target) as(person string) target {
	t.Inspector = t.Cancelling(store.Cancellation{By: person, NoHooks: resolve.NoHooks(t.queue)})
	return t
}

// warnIfNative is for a Queue whose running jobs no search finds.
func (c *actionCommand) warnIfNative(t target) {
	if c.action == inspect.Cancel && t.queue.Spec.Worker.Handler.Native != nil && slices.Contains(c.filter.States, format.Running) {
		c.warnf("%s: %s", c.queueName(t.queue), stockOutOfReach)
	}
}

// cancelled is the structured output, for one Queue or for one job that was named.
type cancelled struct {
	Namespace string `json:"namespace"`
	Queue     string `json:"queue"`
	ID        string `json:"id,omitempty"`
	DryRun    bool   `json:"dryRun,omitempty"`

	Cancelled   int `json:"cancelled"`
	MovedOn     int `json:"movedOn"`
	OutOfReach  int `json:"outOfReach"`
	Unreadable  int `json:"unreadable"`
	Unconfirmed int `json:"unconfirmed"`
	// Running has each job that was with a worker.
	Running []inspect.Stop `json:"running"`
}

// noteCancelled reports whether the result belongs in structured output, and so is not to be printed.
func (c *actionCommand) noteCancelled(t target, id string, bulk *inspect.Bulk, tally inspect.Tally) bool {
	if c.output.structured() {
		c.results = append(c.results, cancelled{
			Namespace: t.queue.Namespace, Queue: t.queue.Name, ID: id, DryRun: c.dryRun,
			Cancelled: tally.Done, MovedOn: tally.Gone, OutOfReach: bulk.OutOfReach, Unreadable: bulk.Skipped, Unconfirmed: tally.Unconfirmed,
			Running: append([]inspect.Stop{}, tally.Stops...),
		})
	}
	return c.output.structured()
}

func (c *actionCommand) printStops(stops []inspect.Stop) {
	for _, stop := range stops {
		fmt.Fprintln(c.Out, printable(fmt.Sprintf("job %s (%s on %s) %s", stop.ID, stop.Class, stop.Worker, stop.Fate.Describe())))
	}
}
