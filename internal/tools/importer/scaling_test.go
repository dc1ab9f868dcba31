package importer_test

import "testing"

func TestScalingKeepsItsBounds(t *testing.T) {
	replicas := func(n string) string {
		return deploymentWith("jobs", "replicas: "+n+",", "containers: [{name: app, image: shop, command: [sidekiq]}]")
	}
	hpa := object("HorizontalPodAutoscaler", "hpa", "spec: {scaleTargetRef: {kind: Deployment, name: jobs}, minReplicas: 2, maxReplicas: 6}")
	keda := object("ScaledObject", "keda", "spec: {scaleTargetRef: {name: jobs}, triggers: [{type: cron}, {type: redis, metadata: {listName: 'queue:low', listLength: 5}}]}")
	for name, c := range map[string]struct {
		given files
		want  string
		notes []string
	}{
		"fixed":           {files{"a.yaml": replicas("3")}, "{minReplicas: 3, maxReplicas: 3}", []string{"a fixed 3 pods", "scale this Deployment to zero"}},
		"switched off":    {files{"a.yaml": replicas("0")}, "{minReplicas: 0, maxReplicas: 1}", []string{"the Queue is paused"}},
		"an HPA":          {files{"a.yaml": replicas("3") + hpa}, "{minReplicas: 2, maxReplicas: 6}", []string{"delete the HorizontalPodAutoscaler hpa"}},
		"KEDA's defaults": {files{"a.yaml": replicas("0") + hpa + keda}, "{minReplicas: 0, maxReplicas: 100}", []string{"cron trigger", "watches the list low", "scales to zero"}},
		"a scheduler in the process": {
			files{"a.yaml": replicas("0") + keda, "schedule.yml": "Tick: {every: 1m}"}, "{minReplicas: 1, maxReplicas: 100}", []string{"keeps one pod"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := run(t, c.given)
			out.has("0.spec.scaling", c.want)
			out.says(c.notes...)
		})
	}
}
