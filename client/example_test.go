package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func Example() {
	redis, err := testredis.Run(os.TempDir()) // Any Redis will do.
	if err != nil {
		log.Fatal(err)
	}
	defer redis.Close()

	c, _ := client.New(client.Options{URL: redis.URL()})
	defer c.Close()
	ctx := context.Background()

	ids, err := c.EnqueueBulk(ctx, []client.Job{
		{Class: "WelcomeMail", Args: []any{42, "fr"}},
		{Class: "Reminder", Args: []any{42}, Queue: "mail", At: time.Now().Add(24 * time.Hour)},
	})
	fmt.Println(len(ids), err)

	digest := client.Job{Class: "Digest", Args: []any{42}, Unique: client.Unique{Key: "digest:42", Period: time.Hour}}
	for range 2 {
		_, err = c.Enqueue(ctx, digest)
		fmt.Println("duplicate:", errors.Is(err, client.ErrDuplicate))
	}
	// Output:
	// 2 <nil>
	// duplicate: false
	// duplicate: true
}
