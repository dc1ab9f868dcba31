package php

// PID implements handler.Resident.
func (r *Runner) PID(slot int) int {
	if php := r.residents[slot].Load(); php.alive() {
		return php.PID
	}
	return 0
}

// Stop implements handler.Resident.
func (r *Runner) Stop(slot int) {
	if php := r.residents[slot].Load(); php != nil {
		php.Stop()
	}
}
