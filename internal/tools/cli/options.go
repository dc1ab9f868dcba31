package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/cluster"
	"github.com/drover-queue/drover/internal/kube/manifest"
)

// options are the flags that say where the Queues are.
type options struct {
	Streams
	files         []string
	redisURL      string
	namespace     string
	allNamespaces bool
	kubeconfig    string
	context       string
}

func (o *options) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "file or directory of manifests to use in place of a cluster, or - for stdin; may be repeated")
	flags.StringVar(&o.redisURL, "redis", "", "URL of the Redis to use in place of the Queue's own; with -f, the default is $"+config.EnvRedisURL)
	flags.StringVarP(&o.namespace, "namespace", "n", "", "namespace of the Queues")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "path to the kubeconfig file")
	flags.StringVar(&o.context, "context", "", "kubeconfig context to use")
	// These fail only for a flag that does not exist.
	_ = root.MarkPersistentFlagFilename("filename", "yaml", "yml", "json")
	_ = root.RegisterFlagCompletionFunc("context", o.completeContexts)
}

func (o *options) addAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "use the Queues of all namespaces")
}

func (o *options) addQueueFlag(cmd *cobra.Command, names *[]string, usage string) {
	// A slice flag would read an unset shell variable as "all Queues".
	cmd.Flags().StringArrayVarP(names, "queue", "q", nil, usage)
	_ = cmd.RegisterFlagCompletionFunc("queue", o.completeQueues) // The flag exists.
}

// source is the files if there are any, and otherwise the cluster.
func (o *options) source(ctx context.Context) (source, error) {
	if len(o.files) > 0 {
		return o.fileSource(ctx)
	}
	kubeconfig := o.loadKubeconfig()
	rest, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or use -f FILE --redis URL to work without one")
	}
	if err != nil {
		return nil, err
	}
	namespace, _, err := kubeconfig.Namespace()
	if err != nil {
		return nil, err
	}
	client, err := cluster.New(rest)
	return &clusterSource{client: client, namespace: namespace, allNamespaces: o.allNamespaces, redisURL: o.redisURL}, err
}

func (o *options) loadKubeconfig() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.context}
	overrides.Context.Namespace = o.namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func (o *options) fileSource(ctx context.Context) (*fileSource, error) {
	if len(o.files) == 0 {
		return nil, errors.New("name the manifests with -f FILE")
	}
	set, err := manifest.Load(ctx, manifest.Source{Paths: o.files, Stdin: o.In, Namespace: o.namespace})
	if err != nil {
		return nil, err
	}
	files := &fileSource{Set: set, paths: strings.Join(o.files, ", ")}
	if url := cmp.Or(o.redisURL, os.Getenv(config.EnvRedisURL)); url != "" {
		files.server = new(redisAt(url))
	}
	return files, nil
}

// connect returns the source with connections to its Queues, which the caller closes.
func (o *options) connect(ctx context.Context) (*connections, error) {
	where, err := o.source(ctx)
	return newConnections(where), err
}

// withNamespace returns a table's row, which starts with the namespace only under -A.
func (o *options) withNamespace(namespace string, cells ...string) []string {
	if o.allNamespaces {
		return append([]string{namespace}, cells...)
	}
	return cells
}

func (o *options) queueName(q *v1alpha1.Queue) string {
	return strings.Join(o.withNamespace(q.Namespace, q.Name), "/")
}

func (o *options) completeContexts(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	kubeconfig, _ := o.loadKubeconfig().RawConfig() // A shell has no place for an error.
	for name := range kubeconfig.Contexts {
		names = append(names, name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (o *options) completeQueues(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if source, err := o.source(cmd.Context()); err == nil {
		queues, _ := source.queues(cmd.Context(), nil)
		for _, q := range queues {
			names = append(names, q.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// warnf writes to stderr, which keeps stdout for results.
func (o *options) warnf(format string, args ...any) {
	fmt.Fprintln(o.Err, printable(fmt.Sprintf(format, args...)))
}

// logger writes to stderr too.
func (o *options) logger() *slog.Logger { return newLogger(o.Err) }

// newLogger uses the text format, which escapes all that a terminal would act on.
func newLogger(out io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(out, nil)) }
