package dashboard_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
)

func TestTheOverviewShowsBothRevisionsOutcomes(t *testing.T) {
	r := newRig(t)
	r.addQueue("mail", config.Sidekiq)
	r.change(func() {
		r.queues[0].Fleet = &health.Fleet{}
		r.queues[0].Rollout = &v1alpha1.RolloutStatus{Phase: v1alpha1.RolloutHalted, Outcomes: []v1alpha1.ClassOutcomes{
			{Class: "Charge", Old: v1alpha1.RunCount{Ran: 90, Failed: 1}, New: v1alpha1.RunCount{Ran: 5, Failed: 4}, Error: "NoMethodError"},
		}}
	})
	r.serve()
	r.awaitPage("/queues/shop/mail", "Halted")
	_, _, body := r.request(http.MethodGet, "/queues/shop/mail")
	assert.Regexp(t, `(?s)Charge.*>90<.*>1<.*>5<.*>4<.*NoMethodError`, body)
}
