// Command invoices is an ordinary web server that runs jobs. It imports nothing of Drover's.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"
)

// The body is the job's payload, as its producer wrote it.
type payload struct {
	Class string `json:"class"`
	Args  []int  `json:"args"`
}

func runJob(w http.ResponseWriter, r *http.Request) {
	var job payload
	switch err := json.NewDecoder(r.Body).Decode(&job); {
	case err != nil || job.Class != "RenderInvoice" || len(job.Args) != 1:
		// 422 sends the job to the dead set, with this text as its error.
		http.Error(w, "expected RenderInvoice with one order number", http.StatusUnprocessableEntity)
	case job.Args[0]%2 == 1 && r.Header.Get("Drover-Attempt") == "1":
		// Odd orders play a busy service. Any other failure is retried too, by the policy's backoff.
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the ledger is busy", http.StatusServiceUnavailable)
	default:
		fmt.Printf("rendered the invoice of order %d on attempt %q\n", job.Args[0], r.Header.Get("Drover-Attempt"))
	}
}

func main() {
	address := flag.String("listen", "127.0.0.1:8000", "address to serve on")
	flag.Parse()
	http.HandleFunc("POST /jobs", runJob)
	server := http.Server{Addr: *address, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
