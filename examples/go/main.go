// Command mailer is a worker built on package worker. It prints the mail that a real one would send.
package main

import (
	"context"
	"fmt"
	"log"
	"net/mail"
	"time"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/worker"
)

// welcome takes a job's positional arguments in order: ["ada@example.com", "Ada"].
type welcome struct {
	Address string
	Name    string
}

type mailer struct{ jobs *client.Client }

func (m mailer) sendWelcome(ctx context.Context, _ *worker.Job, args welcome) error {
	if _, err := mail.ParseAddress(args.Address); err != nil {
		return worker.Permanent(err) // No retry can mend the address.
	}
	fmt.Printf("to %s: Welcome, %s!\n", args.Address, args.Name)
	_, err := m.jobs.Enqueue(ctx, client.Job{Queue: "mailer", Class: "SendTips", Args: []any{args.Address}, At: time.Now().Add(time.Second)})
	return err
}

func (m mailer) sendTips(_ context.Context, _ *worker.Job, address string) error {
	fmt.Printf("to %s: Three things to try first\n", address)
	return nil
}

func run() error {
	jobs, err := client.FromWorker()
	if err != nil {
		return err
	}
	defer jobs.Close()

	m := mailer{jobs}
	var w worker.Worker
	worker.Handle(&w, "SendWelcome", m.sendWelcome)
	worker.Handle(&w, "SendTips", m.sendTips)
	return w.Run(context.Background())
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
