package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/kube/manifest"
	"github.com/drover-queue/drover/internal/tools/importer"
)

func newImport(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE...",
		Short: "Turn Sidekiq, Resque or Laravel Deployments and schedules into Drover's manifests",
		Long: `Print a Queue for each Deployment that runs Sidekiq, Resque, php-resque or Laravel, and a
RecurringJob for each entry of a schedule. Nothing is applied.

Give it the Deployments with their ConfigMaps, Secrets and autoscalers, sidekiq.yml,
and the file of sidekiq-cron, sidekiq-scheduler or resque-scheduler. A FILE may be a
directory, or - for stdin. What is not carried over is named on stderr: read it.`,
		Example: `  helm template shop ./chart | drover import - config/sidekiq.yml config/schedule.yml > drover.yaml
  kubectl get deployments,hpa,configmaps,secrets -o yaml | drover import - config/sidekiq.yml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths := slices.Concat(o.files, args)
			if len(paths) == 0 {
				return errors.New("name the files to import, or - for stdin")
			}
			result, err := importer.Import(cmd.Context(), manifest.Source{Paths: paths, Stdin: o.In, Namespace: o.namespace})
			// The notes come last, where a terminal leaves them in sight.
			defer o.printNotes(result.Notes)
			if err != nil {
				return err
			}
			for _, object := range result.Manifests {
				text, err := toYAML(object)
				if err != nil {
					return err
				}
				if _, err := fmt.Fprintf(o.Out, "---\n%s", text); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// printNotes groups the notes by their subjects.
func (o *options) printNotes(notes []importer.Note) {
	var subjects []string
	texts := map[string][]string{}
	for _, note := range notes {
		if texts[note.Subject] == nil {
			subjects = append(subjects, note.Subject)
		}
		texts[note.Subject] = append(texts[note.Subject], note.Text)
	}
	for _, subject := range subjects {
		o.warnf("%s", subject)
		for _, text := range texts[subject] {
			o.warnf("  - %s", text)
		}
	}
}
