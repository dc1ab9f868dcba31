package resolve

import (
	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
)

func limits(l *v1alpha1.Limits) config.Limits {
	resolved := config.Limits{Concurrency: int(l.Concurrency), Rate: rate(l.Rate)}
	for _, rule := range l.Rules {
		resolved.Rules = append(resolved.Rules, config.LimitRule{
			Classes: rule.Classes, Key: string(rule.Key), Concurrency: int(rule.Concurrency), Rate: rate(rule.Rate),
		})
	}
	return resolved
}

func rate(r *v1alpha1.Rate) config.Rate {
	if r == nil {
		return config.Rate{}
	}
	return config.Rate{Jobs: int(r.Jobs), Per: r.Per.Value()}
}

func fairness(f *v1alpha1.Fairness) config.Fairness {
	resolved := config.Fairness{Key: string(f.Key), Weights: map[string]int{}}
	for key, weight := range f.Weights {
		resolved.Weights[key] = int(weight)
	}
	return resolved
}
