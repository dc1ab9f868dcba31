package manager

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/drover-queue/drover/internal/operator/controllers"
)

// handoverTimeout keeps within a pod's default grace period.
const handoverTimeout = 20 * time.Second

// handOver follows a leader's orderly stop. If no standby takes the lease, the
// statuses say so, since they would otherwise go on saying that all is well.
func handOver(ctx context.Context, mgr manager.Manager, opts Options) error {
	select {
	case <-mgr.Elected():
	default:
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handoverTimeout)
	defer cancel()
	api, err := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: operatorName})
	if err != nil {
		return err
	}
	// A standby asks at least twice in this time.
	err = wait.PollUntilContextTimeout(ctx, opts.LeaseDuration/60, opts.LeaseDuration/2, true, func(ctx context.Context) (bool, error) {
		var lease coordinationv1.Lease
		err := api.Get(ctx, client.ObjectKey{Namespace: opts.LeaseNamespace, Name: opts.LeaseName}, &lease)
		return err == nil && ptr.Deref(lease.Spec.HolderIdentity, "") != "", nil
	})
	if err == nil {
		return nil
	}
	if len(opts.Namespaces) == 0 {
		return controllers.MarkUnattended(ctx, api, "")
	}
	var failures []error
	for _, namespace := range opts.Namespaces {
		failures = append(failures, controllers.MarkUnattended(ctx, api, namespace))
	}
	return errors.Join(failures...)
}
