package launch

import (
	"os/exec"
	"syscall"
	"time"
)

// SidecarGrace is the grace period that Kubernetes gives a pod by default.
const SidecarGrace = 30 * time.Second

// Sidecar runs the command of a container beside the worker, and kills it if it is still there some time after it
// was told to stop. The kubelet would wait out the pod's grace period, which is as long as a drain may take.
func Sidecar(argv []string, grace time.Duration) (int, error) {
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return 1, err
	}
	return supervise(program, argv, func(child int) {
		time.AfterFunc(grace, func() { _ = syscall.Kill(child, syscall.SIGKILL) }) // It may just have exited.
	})
}
