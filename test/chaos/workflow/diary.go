package workflow

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/client"
)

// Kind is what a Note says.
type Kind string

// Those of a member's run are written before it ends. Closing is written before Redis is asked, and the others after.
const (
	Made       Kind = "made"
	Added      Kind = "added"
	Closing    Kind = "closing"
	Closed     Kind = "closed"
	CalledBack Kind = "called back"
	Succeeded  Kind = "succeeded"
	Failed     Kind = "failed"
	Died       Kind = "died"
)

// Note is one line of a diary.
type Note struct {
	Kind Kind
	// At is in epoch milliseconds. For CalledBack, it is when Redis enqueued the callback.
	At                    int64
	Batch, Parent, Member string `json:",omitempty"`
	Event                 string `json:",omitempty"`
}

// Diary is a file to which any number of goroutines and processes append.
type Diary struct{ file *os.File }

// OpenDiary returns the diary that goes with a ledger.
func OpenDiary(ledger string) (*Diary, error) {
	file, err := os.OpenFile(ledger+".batches", os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	return &Diary{file}, err
}

// write panics if it cannot, since the diary would be false.
func (d *Diary) write(note Note) {
	if note.At == 0 {
		note.At = time.Now().UnixMilli()
	}
	if err := json.NewEncoder(d.file).Encode(note); err != nil {
		panic(err)
	}
}

// Add is batch.Add.
func (d *Diary) Add(ctx context.Context, batch *client.Batch, jobs []client.Job) error {
	ids, err := batch.Add(ctx, jobs...)
	for _, id := range ids {
		d.write(Note{Kind: Added, Batch: batch.ID(), Member: id})
	}
	return err
}

// Close is batch.Close.
func (d *Diary) Close(ctx context.Context, batch *client.Batch) error {
	d.write(Note{Kind: Closing, Batch: batch.ID()})
	err := batch.Close(ctx)
	if err == nil {
		d.write(Note{Kind: Closed, Batch: batch.ID()})
	}
	return err
}

// CalledBack writes down a callback.
func (d *Diary) CalledBack(payload string) {
	status := gjson.Get(payload, "args.0")
	d.write(Note{Kind: CalledBack, At: status.Get("changed_at").Int(), Batch: status.Get("id").Str, Event: status.Get("event").Str})
}

// Read returns the notes so far, and closes the file.
func (d *Diary) Read() ([]Note, error) {
	defer d.file.Close()
	data, err := os.ReadFile(d.file.Name())
	var notes []Note
	for decoder := json.NewDecoder(bytes.NewReader(data)); err == nil && decoder.More(); {
		var note Note
		err = decoder.Decode(&note)
		notes = append(notes, note)
	}
	return notes, err
}
