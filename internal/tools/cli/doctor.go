package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/doctor"
	"github.com/drover-queue/drover/internal/worker/engine"
)

func newDoctor(o *options) *cobra.Command {
	var output outputFormat
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "doctor [QUEUE...] -f FILE [--redis URL]",
		Short: "Load the app as a worker would, and list what would break or differ",
		Long: `Load the app as each Queue's worker would, in the current directory and environment,
and list what would break or differ. It runs no job, starts no scheduler, and changes nothing in Redis.

The exit code is 1 if anything would break.`,
		Example: `  drover doctor -f drover.yaml
  drover doctor mail -f k8s/ --redis redis://localhost:6379`,
		ValidArgsFunction: o.completeQueues,
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx, stop := engine.UntilStopped(cmd.Context())
			defer stop()
			if timeout <= 0 {
				return errors.New("--timeout must be more than zero")
			}
			files, err := o.fileSource(ctx)
			if err != nil {
				return err
			}
			queues, err := someQueues(ctx, files, names)
			if err != nil {
				return err
			}
			findings, err := doctor.Examine(ctx, doctor.Options{
				Manifests: files.Set, Queues: queues, BootTimeout: timeout,
				Redis: func(q *v1alpha1.Queue) (config.Redis, error) {
					redis, _, err := files.redis(ctx, q)
					return redis, err
				},
				Env:      o.workerEnv,
				Starting: func(q *v1alpha1.Queue) { o.warnf("Examining the Queue %s", q.Name) },
			})
			if err != nil {
				return err
			}
			return writeFindings(o.Out, &output, findings)
		},
	}
	output.addFlag(cmd)
	cmd.Flags().DurationVar(&timeout, "timeout", 3*time.Minute, "how long the app may take to load")
	return cmd
}

// writeFindings fails if anything would break.
func writeFindings(out io.Writer, output *outputFormat, findings []doctor.Finding) error {
	with := func(severity doctor.Severity) []doctor.Finding {
		return slices.DeleteFunc(slices.Clone(findings), func(f doctor.Finding) bool { return f.Severity != severity })
	}
	breaks, differs, unchecked := with(doctor.Breaks), with(doctor.Differs), with(doctor.Unchecked)
	if output.structured() {
		if err := output.write(out, append(breaks, slices.Concat(differs, unchecked)...)); err != nil {
			return err
		}
	} else {
		writeSection(out, "Would break", breaks)
		writeSection(out, "Worth knowing", differs)
		writeSection(out, "Not checked", unchecked)
		if len(breaks) == 0 {
			fmt.Fprintln(out, "Found nothing that would break.")
		}
	}
	if len(breaks) > 0 {
		return fmt.Errorf("%s would break", text.Count(len(breaks), "thing"))
	}
	return nil
}

func writeSection(out io.Writer, title string, findings []doctor.Finding) {
	if len(findings) > 0 {
		fmt.Fprintf(out, "%s:\n", title)
	}
	indented := func(text, indent string) string {
		return printableLines(strings.NewReplacer("\n", "\n"+indent, "\t", "  ").Replace(text))
	}
	for _, f := range findings {
		fmt.Fprintf(out, "  %s: %s\n    %s\n\n",
			strings.Join(f.Queues, ", "), indented(f.Cause, "      "), indented(f.Remedy, "    "))
	}
}
