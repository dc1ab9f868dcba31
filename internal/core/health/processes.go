package health

// Processes counts the forked processes of the live workers. It is zero unless they fork their app.
func (w Work) Processes() (processes int) {
	for _, worker := range w.Workers {
		if worker.Lapsed == 0 && worker.Report != nil {
			processes += worker.Report.Processes.Existing
		}
	}
	return processes
}
