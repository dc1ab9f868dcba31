package ruby

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

const (
	// maxCopiedBytes is the longest text that is copied to share a write with its neighbours.
	maxCopiedBytes = pipeBytes
	// keptBufferBytes is the largest buffer that outlives the batch that it grew for.
	keptBufferBytes = 1 << 20
)

// commands is the queue of what a runner has yet to be sent.
type commands struct {
	// list is the one to which the runner attributes the jobs that follow.
	list string
	// outlook is what it believes the policy to say about them.
	outlook retry.Outlook
	flushes chan struct{}

	mu sync.Mutex
	// long is to be written before buffer.
	long   []longText
	buffer []byte
}

// longText is a text that is written from its own memory, and the bytes that come before it.
type longText struct {
	before []byte
	text   string
}

func newCommands(greeting []byte) *commands {
	return &commands{buffer: greeting, flushes: make(chan struct{}, 1)}
}

func (c *commands) addTask(t *task, outlook retry.Outlook) {
	if outlook != c.outlook {
		c.outlook = outlook
		text, _ := json.Marshal(outlook) //nolint:errchkjson // Numbers cannot fail to encode.
		c.add("outlook", 0, string(text))
	}
	if t.job.List != c.list {
		c.list = t.job.List
		c.add("list", 0, strings.ReplaceAll(c.list, "\x00", "\uFFFD"))
	}
	if t.failure == nil {
		c.add("run", t.id, t.job.Payload)
		return
	}
	text, _ := json.Marshal(map[string]string{"class": t.failure.Class, "message": t.failure.Message}) //nolint:errchkjson // Strings cannot fail to encode.
	c.add("error", 0, string(text))
	c.add("hooks", t.id, t.job.Payload)
}

func (c *commands) addVerdict(id uint64, verdict *format.Report, payload string) {
	c.add("verdict", id, string(verdict.Action), ",", strconv.FormatBool(verdict.Exhausted), ",", payload)
}

// add queues a command until flush. Its text is the parts, joined.
func (c *commands) add(verb string, id uint64, parts ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.buffer = append(append(c.buffer, verb...), 0)
	c.buffer = append(strconv.AppendUint(c.buffer, id, 10), 0)
	for _, part := range parts {
		if len(part) > maxCopiedBytes {
			c.long, c.buffer = append(c.long, longText{before: c.buffer, text: part}), nil
		} else {
			c.buffer = append(c.buffer, part...)
		}
	}
	c.buffer = append(c.buffer, 0)
}

func (c *commands) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.buffer) > 0 {
		notify(c.flushes)
	}
}

// writeTo needs a goroutine of its own, since a busy runner may leave the pipe full.
func (c *commands) writeTo(pipe io.Writer, exited <-chan struct{}) {
	var spare []byte
	for {
		select {
		case <-exited:
			return
		case <-c.flushes:
		}
		c.mu.Lock()
		long, buffer := c.long, c.buffer
		c.long, c.buffer = nil, spare
		c.mu.Unlock()

		// A write fails only if the runner is gone, which its exit reports.
		for _, l := range long {
			_, _ = pipe.Write(l.before)
			_, _ = io.WriteString(pipe, l.text)
		}
		_, _ = pipe.Write(buffer)

		spare = buffer[:0]
		if cap(spare) > keptBufferBytes {
			spare = nil
		}
	}
}
