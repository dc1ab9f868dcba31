package dashboard_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
)

func TestNoTextReordersAPage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.enqueue(r.addQueue("mail", config.Sidekiq), 1, "Pay\u2067", "[\"a\u202egnp.exe\", \"می\u200cشود\"]")[0]
	r.serve()
	for _, path := range []string{"/jobs", "/job?id=" + id} {
		r.awaitPage("/queues/shop/mail"+path, `a\u202egnp.exe`)
		_, _, body := r.request(http.MethodGet, "/queues/shop/mail"+path, "Accept", "application/x-ndjson")
		frame := lastFrame(t, body)
		assert.NotRegexp(t, "[\u202e\u2067]", frame)
		assert.Contains(t, frame, "می\u200cشود", "a joiner is part of the word")
	}
	_, _, body := r.request(http.MethodGet, "/queues/shop/mail/jobs?q=%E2%80%AE")
	assert.Contains(t, body, `Contains “\u202e”`)
	assert.Contains(t, body, "value=\"\u202e\"", "the form searches for the same text again")
}
