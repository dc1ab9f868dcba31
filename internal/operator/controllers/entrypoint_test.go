package controllers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEntrypointStartsTheWorker(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("own", `worker: {image: app, handler: {ruby: {}}, entrypoint: {}}`)
	s.createQueue("wrapped", `worker: {image: app, handler: {go: {command: [/app]}}, entrypoint: {command: [tini, --], args: [chamber, exec, --]}}`)

	own := s.deployment("own").Spec.Template.Spec.Containers[0]
	assert.Empty(t, own.Command)
	assert.Equal(t, []string{"/drover/drover-worker", "start"}, own.Args)
	assert.Equal(t, []string{"/drover/drover-worker", "stop"}, own.Lifecycle.PreStop.Exec.Command)
	assert.NotNil(t, own.StartupProbe, "the liveness probe would cut a slow entrypoint short")

	wrapped := s.deployment("wrapped").Spec.Template.Spec.Containers[0]
	assert.Equal(t, []string{"tini", "--"}, wrapped.Command)
	assert.Equal(t, []string{"chamber", "exec", "--", "/drover/drover-worker", "start"}, wrapped.Args)
}
