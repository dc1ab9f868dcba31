package main

import (
	"context"
	"errors"
	"flag"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/drover-queue/drover/internal/operator/redissetup"
)

// setUpRedis is `drover-operator setup-redis`, which only the chart runs.
func setUpRedis(ctx context.Context, args []string) error {
	var claim client.ObjectKey
	var size resource.QuantityValue
	var namespaces []string
	flags := flag.NewFlagSet("setup-redis", flag.ExitOnError)
	address := flags.String("address", "", "host and port of the chart's Redis")
	flags.Func("secret-namespaces", "comma-separated `namespaces` of the Secrets to fill, the release's own first", appendTo(&namespaces))
	flags.StringVar(&claim.Namespace, "namespace", "", "namespace of the release")
	flags.StringVar(&claim.Name, "claim", "", "name of the Redis's volume claim")
	flags.Var(&size, "size", "size to which to grow the claim")
	_ = flags.Parse(args) // It exits on an error.

	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	c, err := client.New(cluster, client.Options{})
	if err != nil {
		return err
	}
	return errors.Join(redissetup.FillSecrets(ctx, c, *address, namespaces), redissetup.GrowClaim(ctx, c, claim, size.Quantity))
}
