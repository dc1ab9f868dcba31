package controllers_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/internal/operator/manager"
)

func TestAnotherReleasesLeaderIsNoStandby(t *testing.T) {
	s := newSite(t)
	require.NoError(t, admin.Create(t.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: operatorName},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("another release")},
	}))
	leader := s.startOperator(func(o *manager.Options) {
		o.LeaderElect, o.LeaseName, o.LeaseDuration = true, "shop-drover-operator", 10*time.Second
	})
	s.createQueue("mail")
	s.awaitReady("mail")

	leader.stop(syscall.SIGTERM)
	s.awaitCondition("mail", "Serving=Unknown/OperatorDown")
}
