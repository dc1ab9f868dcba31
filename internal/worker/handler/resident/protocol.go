package resident

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
)

//go:embed runner/*.php
var shared embed.FS

// loader is the code on PHP's command line. The scripts follow over the request
// pipe, since a pod may have nowhere to write them. It has no space and no
// wildcard, so that it passes a wrapper script's unquoted $@.
const loader = `$droverRequests=fopen('php://fd/3','rb');` +
	`foreach(json_decode(fgets($droverRequests))as$droverScript)eval($droverScript);`

// Program returns the line that the loader reads: the shared scripts, then runner/NAME.php of the embedded ones for each name.
func Program(scripts embed.FS, names ...string) []byte {
	return line(append(sources(shared, "channel", "reply", "fatal"), sources(scripts, names...)...))
}

func sources(scripts embed.FS, names ...string) (all []string) {
	for _, name := range names {
		source, _ := fs.ReadFile(scripts, "runner/"+name+".php") // It is embedded.
		all = append(all, strings.TrimPrefix(string(source), "<?php"))
	}
	return all
}

// What any process can report.
const (
	EventFindings = "findings"
	EventReady    = "ready"
	// EventAccepted means that the process has lived to read a request.
	EventAccepted = "accepted"
	EventThrew    = "threw"
	EventFatal    = "fatal"
	// EventGone is the end of the process. It is always the last reply.
	EventGone = "gone"
)

// maxReplyBytes is above the longest reply that reply.php lets through.
const maxReplyBytes = 4 << 20

// Reply is a line of JSON, which a handler embeds in its own. Each event sets only some fields.
type Reply struct {
	Event     string            `json:"event"`
	Class     string            `json:"class"`
	Ancestors []string          `json:"ancestors"`
	Message   string            `json:"message"`
	Backtrace []string          `json:"backtrace"`
	Findings  []examine.Finding `json:"findings"`
	NotJobs   map[string]string `json:"notJobs"`
	Exit
}

func (r Reply) common() Reply { return r }

// Failure is the exception of an EventThrew.
func (r Reply) Failure() retry.Failure {
	return retry.Failure{Class: r.Class, Ancestors: r.Ancestors, Message: r.Message, Backtrace: r.Backtrace}
}

// Exit is how a process ended.
type Exit struct {
	Code   int            `json:"code"`
	Signal syscall.Signal `json:"signal"`
}

// Clean reports whether the process exited with 0.
func (e Exit) Clean() bool { return e == Exit{} }

func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("was killed by signal %d (%s)", e.Signal, unix.SignalName(e.Signal))
	}
	return fmt.Sprintf("exited with exit code %d", e.Code)
}

func exitOf(state *os.ProcessState) Exit {
	if state == nil {
		return Exit{Code: -1}
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Signal: status.Signal()}
	}
	return Exit{Code: state.ExitCode()}
}

func line(value any) []byte {
	text, _ := json.Marshal(value) // Plain data cannot fail to encode.
	return append(text, '\n')
}
