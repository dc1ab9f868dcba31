package cli

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/cluster"
	"github.com/drover-queue/drover/internal/kube/dialpolicy"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/tools/signin"
	"github.com/drover-queue/drover/internal/worker/engine"
)

// dashboardServer is the dashboard that the chart runs. The chart's values are its public face.
type dashboardServer struct {
	*options
	address           string
	namespaces, hosts []string
	signIn            signin.Config
}

func newServeDashboard(o *options) *cobra.Command {
	c := &dashboardServer{options: o}
	cmd := &cobra.Command{
		Use: "serve-dashboard", Short: "Serve the web dashboard in a cluster, with sign-in", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&c.address, "listen", ":8080", "address to serve plain HTTP on, behind a proxy that ends TLS")
	flags.StringSliceVar(&c.namespaces, "watch-namespaces", nil, "namespaces to show (default all)")
	flags.StringSliceVar(&c.hosts, "allowed-redis-hosts", nil, "hosts, *.suffix patterns and CIDR ranges to dial (default any)")
	flags.StringVar(&c.signIn.URL, "url", "", "the dashboard as browsers reach it")
	flags.DurationVar(&c.signIn.SessionLife, "session-life", 8*time.Hour, "how long a sign-in lasts")
	flags.StringVar(&c.signIn.Issuer, "oidc-issuer-url", "", "URL of the OpenID provider")
	flags.StringVar(&c.signIn.ClientID, "oidc-client-id", "", "the dashboard's id at the provider")
	flags.StringVar(&c.signIn.ClientSecretFile, "oidc-client-secret-file", "", "file that holds the client secret")
	flags.StringVar(&c.signIn.CAFile, "oidc-ca-file", "", "file that holds the provider's CA (default the system's)")
	flags.StringSliceVar(&c.signIn.Scopes, "oidc-scopes", []string{"email"}, "scopes to ask for besides openid")
	flags.StringVar(&c.signIn.Claims.Username, "oidc-username-claim", "email", "claim that names the user")
	flags.StringVar(&c.signIn.Claims.UsernamePrefix, "oidc-username-prefix", "", "as the API server's flag")
	flags.StringVar(&c.signIn.Claims.Groups, "oidc-groups-claim", "", "claim that names the user's groups")
	flags.StringVar(&c.signIn.Claims.GroupsPrefix, "oidc-groups-prefix", "", "as the API server's flag")
	return cmd
}

func (c *dashboardServer) run(ctx context.Context) error {
	ctx, stop := engine.UntilStopped(ctx)
	defer stop()
	hosts, err := dialpolicy.ParseAllowList(c.hosts)
	if err != nil {
		return err
	}
	gate, err := signin.New(ctx, c.signIn)
	if err != nil {
		return err
	}
	rest, err := c.loadKubeconfig().ClientConfig()
	if err != nil {
		return err
	}
	client, err := cluster.New(rest)
	if err != nil {
		return err
	}
	watched, err := client.WatchQueues(ctx, c.namespaces)
	if err != nil {
		return err
	}
	where := &podSource{&clusterSource{client: client, allNamespaces: true}, watched, hosts}
	conns := newConnections(where)
	defer conns.close()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.address)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.Out, "Dashboard: %s, on %s\n", gate.Origin(), listener.Addr())
	log := c.logger()
	return dashboard.NewWithSignIn(dashboardSource{conns: conns}, gate, newClusterAccess(where, c.namespaces, log), log).Serve(ctx, listener)
}

// podSource is a cluster as a program in it sees it. Tenants write the Queues, so it dials by the operator's rules.
type podSource struct {
	*clusterSource
	watched cluster.WatchedQueues
	hosts   dialpolicy.AllowList
}

func (s *podSource) queues(_ context.Context, names []string) ([]*v1alpha1.Queue, error) {
	return named(s.watched.List(), names, s)
}

func (s *podSource) redis(ctx context.Context, q *v1alpha1.Queue) (config.Redis, store.Dialer, error) {
	redis, err := s.client.Redis(ctx, q)
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("the dashboard may read only the Secrets in the chart's dashboard.redisSecrets: %w", err)
	}
	return redis, s.hosts.Endpoint(redis, q.Namespace).Options.Dialer, err
}
