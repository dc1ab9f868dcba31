package process

import (
	"strings"
	"sync"
)

// TailBytes is how much of a child's output a failure keeps.
const TailBytes = 4 << 10

// Tail is a writer that keeps only the end of what it is given.
type Tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[max(0, len(p)-TailBytes):]...)
	t.kept = t.kept[max(0, len(t.kept)-TailBytes):]
	return len(p), nil
}

// String returns the end of the output, without surrounding space.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.kept))
}
