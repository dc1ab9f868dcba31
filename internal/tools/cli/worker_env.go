package cli

import (
	"os"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// workerEnv returns q's literal variables as "name=value", with $(NAME) expanded
// as in a pod. What a pod would get from the cluster must be in this process's environment.
func (o *options) workerEnv(q *v1alpha1.Queue) []string {
	var env []string
	known := map[string]string{}
	for _, variable := range q.Spec.Worker.Env {
		if variable.ValueFrom != nil {
			if value, set := os.LookupEnv(variable.Name); set {
				known[variable.Name] = value
			} else {
				o.warnf("warning: the Queue %q takes %s from the cluster; set it in your environment if the jobs need it", q.Name, variable.Name)
			}
			continue
		}
		known[variable.Name] = resolve.Expand(variable.Value, func(name string) (string, bool) {
			if value, found := known[name]; found {
				return value, true
			}
			value, set := os.LookupEnv(name)
			return value, set && len(q.Spec.Worker.EnvFrom) > 0
		})
		env = append(env, variable.Name+"="+known[variable.Name])
	}
	return env
}
