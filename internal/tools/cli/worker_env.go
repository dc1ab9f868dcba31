package cli

import (
	"os"
	"regexp"

	"github.com/drover-queue/drover/api/v1alpha1"
)

var envReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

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
		known[variable.Name] = envReference.ReplaceAllStringFunc(variable.Value, func(reference string) string {
			if reference == "$$" {
				return "$"
			}
			name := reference[2 : len(reference)-1]
			if value, found := known[name]; found {
				return value
			}
			if value, set := os.LookupEnv(name); set && len(q.Spec.Worker.EnvFrom) > 0 {
				return value
			}
			return reference
		})
		env = append(env, variable.Name+"="+known[variable.Name])
	}
	return env
}
