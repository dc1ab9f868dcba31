package main

import "github.com/drover-queue/drover/internal/core/config"

// twoProcesses runs jobs that only compute, which threads cannot speed up, in one process and in two forks.
func twoProcesses(l *lab) []figure {
	const jobs = 600
	cfg, spec := l.rubyConfig(), numbered("Computes")
	cfg.Concurrency = 5
	one := l.drainDrover(cfg, jobs, spec).perSecond
	cfg.Handler.Ruby.Processes = config.Processes{Min: 2, Max: 2}
	two := l.drainDrover(cfg, jobs, spec).perSecond
	return []figure{{"one process", one, perSecond}, {"two processes", two, perSecond}, {"ratio", two / one, times}}
}
