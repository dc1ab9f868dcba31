package php

import (
	"embed"
	"sync"

	"github.com/drover-queue/drover/internal/worker/handler/examine"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
)

//go:embed runner/*.php
var scripts embed.FS

var program = sync.OnceValue(func() []byte { return resident.Program(scripts, "plain", "library", "checks", "runner", "main") })

// What a request can ask. The first two follow the loading of the app, and the last two answer an exception.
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

// What a reply can report, besides the events of package resident.
const (
	eventForked   = "forked"
	eventUnforked = "unforked"
	eventReturned = "returned"
	// eventEnded is the end of a fork.
	eventEnded = "ended"
)

type reply struct {
	resident.Reply
	Forks  bool   `json:"forks"`
	PID    int    `json:"pid"`
	Result string `json:"result"`
	// StartsWorker comes in place of Findings, when the app has been kept from starting the stock worker.
	StartsWorker bool `json:"startsWorker"`
}
