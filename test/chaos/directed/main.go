// Directed is the Go handler of the test of combinations, or with -listen its HTTP
// endpoint. Each job sends its payload to the test's director, and obeys the answer.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/drover-queue/drover/test/chaos/ledger"
	"github.com/drover-queue/drover/worker"
)

func main() {
	listen := flag.String("listen", "", "the endpoint's address")
	flag.Parse()
	if *listen != "" {
		log.Fatal(http.ListenAndServe(*listen, http.HandlerFunc(serve)))
	}
	var w worker.Worker
	for _, class := range []string{ledger.PlannedClass, ledger.PatientClass, ledger.FollowUpClass} {
		worker.Handle(&w, class, perform)
	}
	if err := w.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func perform(ctx context.Context, job *worker.Job, _ struct{}) error {
	switch ask(ctx, job.Payload()) {
	case "succeed":
		return nil
	case "refuse":
		return worker.Permanent(errors.New("a planned refusal"))
	case "vanish":
		return ledger.GoneError{}
	case "panic":
		panic("a planned panic")
	case "goexit":
		runtime.Goexit()
	}
	return errors.New("a planned failure")
}

func serve(w http.ResponseWriter, request *http.Request) {
	payload, err := io.ReadAll(request.Body)
	if err != nil {
		return // The worker has hung up.
	}
	switch ask(request.Context(), payload) {
	case "succeed":
	case "refuse":
		w.WriteHeader(http.StatusUnprocessableEntity)
	case "vanish":
		w.WriteHeader(http.StatusGone)
	default:
		w.WriteHeader(http.StatusInternalServerError)
	}
}

// ask returns the director's order, or "" if the job is stopped first. It carries out "kill" itself.
func ask(ctx context.Context, payload []byte) string {
	conn, err := net.Dial("tcp", "127.0.0.1:"+os.Getenv("DIRECTOR_PORT"))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	fmt.Fprintf(conn, "%d %s\n", os.Getpid(), payload)
	order, _ := bufio.NewReader(conn).ReadString('\n')
	if order == "kill\n" {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // A process may always signal itself.
		select {}
	}
	return strings.TrimSpace(order)
}
