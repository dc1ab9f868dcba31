package sampling

import (
	"context"
	"encoding/json"
	"regexp"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// SignEvery is how often an operator signs in.
	SignEvery = 5 * time.Second
	// OperatorSilence is how long it may fail to. A standby takes over within it.
	OperatorSilence = 20 * time.Second
)

// queueName is all that a Queue's name can be. Nothing else from the roster may reach a status.
var queueName = regexp.MustCompile(`^[a-z0-9-]{1,63}/[a-z0-9.-]{1,63}$`)

// Roster is what operators have said of the Queues of one keyspace.
type Roster struct {
	// Claims is by Queue. Attended has those whose operator has not gone silent.
	Claims   map[string]health.Claim
	Attended map[string]bool
}

func rosterKeys(k *store.Keyspace) (operators, claims string) {
	return k.Keys.Own + "operators", k.Keys.Own + "claims"
}

// Sign signs an operator in with its Queues' claims, or out if it has none. With dropSilent, the claims
// of silent operators are dropped. One that has just started leaves them, for it may not know all its Queues yet.
func Sign(ctx context.Context, k *store.Keyspace, operator string, claims []health.Claim, dropSilent bool) error {
	var text string
	if len(claims) > 0 {
		text = store.ToJSON(claims)
	}
	var silence time.Duration
	if dropSilent {
		silence = OperatorSilence
	}
	operatorsKey, claimsKey := rosterKeys(k)
	return signScript.Run(ctx, k.Client, []string{k.SpareKey(), operatorsKey, claimsKey}, operator, text, silence.Milliseconds()).Err()
}

// ReadRoster leaves out the claims of the operator with the id `without`.
func ReadRoster(ctx context.Context, k *store.Keyspace, without string) (Roster, error) {
	operatorsKey, claimsKey := rosterKeys(k)
	pipe := k.Client.Pipeline()
	now, operators := pipe.Time(ctx), pipe.ZRangeWithScores(ctx, operatorsKey, 0, -1)
	if _, err := pipe.Exec(ctx); err != nil {
		return Roster{}, err
	}
	var others []redis.Z
	var ids []string
	for _, operator := range operators.Val() {
		if id, _ := operator.Member.(string); id != without {
			others, ids = append(others, operator), append(ids, id)
		}
	}
	roster := Roster{Claims: map[string]health.Claim{}, Attended: map[string]bool{}}
	if len(ids) == 0 {
		return roster, nil
	}
	texts, err := k.Client.HMGet(ctx, claimsKey, ids...).Result()
	// The operator that signed last comes last, and has the last word.
	for i, reply := range texts {
		var claims []health.Claim
		text, _ := reply.(string)
		_ = json.Unmarshal([]byte(text), &claims) // What no operator could have written claims nothing.
		for _, claim := range claims {
			if name := claim.Queue.Name; queueName.MatchString(name) {
				roster.Claims[name] = claim
				roster.Attended[name] = now.Val().Sub(time.UnixMilli(int64(others[i].Score))) < OperatorSilence
			}
		}
	}
	return roster, err
}
