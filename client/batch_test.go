package client_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/client"
)

func TestABatchCallsBackOnceItIsClosed(t *testing.T) {
	c, server := connect(t, client.Options{})
	ctx := t.Context()
	batch, err := c.NewBatch(ctx, client.BatchOptions{Description: "Nightly", OnSuccess: &client.Job{Class: "Done", Queue: "ends", Args: []any{7}}})
	require.NoError(t, err)
	assert.Zero(t, server.Client.LLen(ctx, "queue:ends").Val())

	require.NoError(t, c.Batch(batch.ID()).Close(ctx))
	require.NoError(t, batch.Close(ctx))
	callbacks := server.Client.LRange(ctx, "queue:ends", 0, -1).Val()
	require.Len(t, callbacks, 1)
	var given client.BatchStatus
	require.NoError(t, json.Unmarshal([]byte(gjson.Get(callbacks[0], "args.0").Raw), &given))
	status, err := batch.Status(ctx)
	require.NoError(t, err)
	assert.Equal(t, *status, given)
	assert.Equal(t, []any{"succeeded", "Nightly", 7.0}, gjson.Get(callbacks[0], "[args.0.state,args.0.description,args.1]").Value())

	_, err = batch.Add(ctx, client.Job{Class: "Late"})
	require.ErrorIs(t, err, client.ErrBatchFinished)
	_, err = batch.NewChild(ctx, client.BatchOptions{})
	require.ErrorIs(t, err, client.ErrBatchFinished)
	require.NoError(t, batch.Close(ctx))
	_, err = c.BatchOf(json.RawMessage(callbacks[0]))
	require.ErrorIs(t, err, client.ErrNoBatch, "the batch has no parent")
}

func TestAMemberInAnotherFormatAddsToItsBatch(t *testing.T) {
	c, server := connect(t, client.Options{})
	ctx := t.Context()
	resque, err := client.New(client.Options{URL: server.URL(), Format: client.Resque})
	require.NoError(t, err)
	defer resque.Close()
	batch, err := c.NewBatch(ctx, client.BatchOptions{})
	require.NoError(t, err)
	_, err = batch.Using(resque).Add(ctx, client.Job{Class: "Fetch"})
	require.NoError(t, err)
	require.NoError(t, batch.Close(ctx))

	own, err := resque.BatchOf(json.RawMessage(server.Client.LPop(ctx, "resque:queue:default").Val()))
	require.NoError(t, err)
	assert.Equal(t, batch.ID(), own.ID())
	_, err = own.Add(ctx, client.Job{Class: "More"}, client.Job{Class: "Later", At: time.Now().Add(time.Hour)})
	require.NoError(t, err)
	child, err := own.NewChild(ctx, client.BatchOptions{OnSettled: &client.Job{Class: "Next", Queue: "ends"}})
	require.NoError(t, err)
	require.NoError(t, child.Close(ctx))

	status, err := batch.Status(ctx)
	require.NoError(t, err)
	assert.Equal(t, []int{3, 1, 1}, []int{status.Jobs.Unrun, status.Children.Succeeded, status.Callbacks.Unrun})
	parent, err := resque.BatchOf(json.RawMessage(server.Client.LPop(ctx, "resque:queue:ends").Val()))
	require.NoError(t, err)
	assert.Equal(t, batch.ID(), parent.ID())
}

func TestABadBatchIsRefusedAndStoresNothing(t *testing.T) {
	c, server := connect(t, client.Options{})
	ctx := t.Context()
	unique := client.Job{Class: "A", Unique: client.Unique{Key: "k", Period: time.Hour}}
	for want, bad := range map[string]client.BatchOptions{
		"the success callback cannot be unique": {OnSuccess: &unique},
		"or have a time":                        {OnDeath: &client.Job{Class: "A", At: time.Now()}},
		"needs a class":                         {OnComplete: &client.Job{}},
		"only 1,000 bytes":                      {Description: strings.Repeat("x", 1001)},
		"must be UTF-8":                         {Description: "\xff"},
	} {
		_, err := c.NewBatch(ctx, bad)
		require.ErrorContains(t, err, want)
	}
	for _, id := range []string{"0123abcd", "a:b", ""} {
		_, err := c.Batch(id).Add(ctx, client.Job{Class: "A"})
		require.ErrorIs(t, err, client.ErrNoBatch)
		_, err = c.Batch(id).Status(ctx)
		require.ErrorIs(t, err, client.ErrNoBatch)
		require.ErrorIs(t, c.Batch(id).Close(ctx), client.ErrNoBatch)
	}
	_, err := c.Batch("0123abcd").Add(ctx, unique)
	require.ErrorContains(t, err, "a unique job cannot be in a batch")

	laravel, err := client.New(client.Options{URL: server.URL(), Format: client.Laravel})
	require.NoError(t, err)
	defer laravel.Close()
	_, err = laravel.NewBatch(ctx, client.BatchOptions{})
	require.ErrorContains(t, err, "Laravel format cannot be in a batch")
	assert.Zero(t, server.Client.DBSize(ctx).Val())
}
