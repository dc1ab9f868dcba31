package php

import (
	"embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drover-queue/drover/internal/worker/handler/examine"
)

//go:embed runner/*.php
var scripts embed.FS

// loader is the code on PHP's command line. The scripts follow over the request
// pipe, since a pod may have nowhere to write them. It has no space and no
// wildcard, so that it passes a wrapper script's unquoted $@.
const loader = `$droverRequests=fopen('php://fd/3','rb');` +
	`foreach(json_decode(fgets($droverRequests))as$droverScript)eval($droverScript);`

// program is the line that the loader reads.
var program = sync.OnceValue(func() []byte {
	var sources []string
	for _, name := range []string{"channel", "reply", "plain", "library", "checks", "runner", "main"} {
		source, _ := scripts.ReadFile("runner/" + name + ".php") // It is embedded.
		sources = append(sources, strings.TrimPrefix(string(source), "<?php"))
	}
	return line(sources)
})

// What a request can ask. The first two follow the loading of the app, and the last two answer eventThrew.
const (
	doExamine = "examine"
	doServe   = "serve"
	doRun     = "run"
	// doFailureHooks is for a job that left no exception behind.
	doFailureHooks = "failureHooks"
	doRetry        = "retry"
	doFail         = "fail"
)

// request is a line of JSON, followed by Bytes of payload.
type request struct {
	Do      string `json:"do"`
	Queue   string `json:"queue"`
	Message string `json:"message"`
	Bytes   int    `json:"bytes"`
	// Request goes with doExamine.
	Request examine.Request `json:"examine,omitzero"`
}

// What a reply can report.
const (
	eventFindings = "findings"
	eventReady    = "ready"
	eventAccepted = "accepted"
	eventForked   = "forked"
	eventUnforked = "unforked"
	eventReturned = "returned"
	eventThrew    = "threw"
	eventFatal    = "fatal"
	// eventEnded is the end of a fork.
	eventEnded = "ended"
	// eventGone is the end of the PHP process itself. It is always the last reply.
	eventGone = "gone"
)

// maxReplyBytes is above the longest reply that reply.php lets through.
const maxReplyBytes = 4 << 20

// reply is a line of JSON. Each event sets only some fields.
type reply struct {
	Event     string   `json:"event"`
	Forks     bool     `json:"forks"`
	PID       int      `json:"pid"`
	Result    string   `json:"result"`
	Class     string   `json:"class"`
	Ancestors []string `json:"ancestors"`
	Message   string   `json:"message"`
	Backtrace []string `json:"backtrace"`
	// StartsWorker comes in place of Findings, when the app has been kept from starting the stock worker.
	StartsWorker bool              `json:"startsWorker"`
	Findings     []examine.Finding `json:"findings"`
	NotJobs      map[string]string `json:"notJobs"`
	exit
}

// exit is how a process ended.
type exit struct {
	Code   int            `json:"code"`
	Signal syscall.Signal `json:"signal"`
}

func (e exit) clean() bool { return e == exit{} }

func (e exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("was killed by signal %d (%s)", e.Signal, unix.SignalName(e.Signal))
	}
	return fmt.Sprintf("exited with exit code %d", e.Code)
}

func line(value any) []byte {
	text, _ := json.Marshal(value) // Plain data cannot fail to encode.
	return append(text, '\n')
}
