// Package scan reads the lists and sorted sets that hold jobs, for the tools. It changes
// nothing, and no call grows with the size of a collection.
package scan

import (
	"context"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
	"github.com/drover-queue/drover/internal/redis/store"
)

var scanScript = script.Load(scripts, "reader", "scan")

// MaxMembers is the most members that one Read reads.
const MaxMembers = 500

// Position is where a member was seen in a list or sorted set.
type Position struct {
	// Score is as Redis prints it, and empty in a list.
	Score string
	// Offset counts from the head of a list, or among the members with this Score.
	Offset int
}

// Member is stored text and where it was seen.
type Member struct {
	Text string
	Position
}

// Time returns the score as a time, or zero in a list.
func (p Position) Time() time.Time {
	seconds, err := strconv.ParseFloat(p.Score, 64)
	if err != nil {
		return time.Time{}
	}
	return format.ScoreTime(seconds)
}

// Request asks for a stretch of a list or sorted set.
type Request struct {
	// Backwards reads a list from tail to head, and a sorted set from its highest score.
	// A list that is read backwards shifts no member past the scan as it is consumed.
	Backwards bool
	// From is the first member to read, or nil for the start. With its Text, it is found again if it has shifted.
	From  *Member
	Limit int
	// Needle leaves out the members that do not contain it. With Fold, it is in lower case and matches any case.
	Needle string
	Fold   bool
}

// Stretch is the result of a Read.
type Stretch struct {
	Members []Member
	// Size is that of the collection, Skipped how many members precede the stretch, and Read how many are in it.
	Size, Skipped, Read int
	// Next is nil at the end of the collection.
	Next *Member
}

// Read reads a stretch that is bounded in members and in bytes, so it never holds Redis for long.
func Read(ctx context.Context, k *store.Keyspace, in format.Collection, scan Request) (Stretch, error) {
	var from Member
	if scan.From != nil {
		from = *scan.From
	}
	reply, err := scanScript.Run(ctx, k.Client, []string{in.Key},
		string(in.Kind), scan.Backwards, headIsRight(k, in), max(1, min(scan.Limit, MaxMembers)), in.State == format.Waiting,
		scan.Needle, scan.Fold, scan.From != nil, from.Score, from.Offset, from.Text).Slice()
	if err != nil {
		return Stretch{}, err
	}
	stretch := Stretch{
		Size: int(script.Int(reply[0])), Skipped: int(script.Int(reply[1])), Read: int(script.Int(reply[2])), Members: asMembers(reply[3]),
	}
	if next := asMembers(reply[4]); len(next) > 0 {
		stretch.Next = &next[0]
	}
	return stretch, nil
}

// headIsRight is false for failure records and delayed jobs, which are always added on the right.
func headIsRight(k *store.Keyspace, list format.Collection) bool {
	return list.State == format.Waiting && k.Keys.HeadIsRight
}

// Index turns an offset from the head of a list into a store.Move's index, from whichever end is nearer.
func Index(k *store.Keyspace, list format.Collection, offset, size int) int {
	index := offset
	if headIsRight(k, list) {
		index = size - 1 - offset
	}
	if index > size/2 {
		return index - size
	}
	return index
}

func asMembers(reply any) []Member {
	flat := script.List(reply)
	members := make([]Member, len(flat)/3)
	for i := range members {
		members[i] = Member{script.Text(flat[3*i]), Position{script.Text(flat[3*i+1]), int(script.Int(flat[3*i+2]))}}
	}
	return members
}
