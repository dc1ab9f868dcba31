package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/config"
)

// Claim is a Queue's word that it serves its lists. It is stored as JSON.
type Claim struct {
	Queue config.Queue `json:"queue"`
	// Since is when the Queue first declared each entry of its Lists, in epoch seconds.
	Since map[string]int64 `json:"since,omitempty"`
	// Shared names the entries that it is meant to serve beside other Queues.
	Shared []string `json:"shared,omitempty"`
	// InCluster means that the Queue is an object in a cluster, whose operator keeps its settings as the spec has them.
	InCluster bool `json:"inCluster,omitempty"`
}

// Claims finds the Queues of one keyspace by the lists that they serve.
type Claims struct {
	byList   map[string][]*Claim
	patterns []*Claim
}

// NewClaims takes one Claim for each Queue.
func NewClaims(claims []Claim) Claims {
	index := Claims{byList: map[string][]*Claim{}}
	for i := range claims {
		claim := &claims[i]
		if claim.Queue.Wildcard() {
			index.patterns = append(index.patterns, claim)
		}
		for _, entry := range claim.Queue.Lists {
			index.byList[entry.Name] = append(index.byList[entry.Name], claim)
		}
	}
	return index
}

// Server is a Queue that serves a list.
type Server struct {
	// Queue is "namespace/name", and Entry is the list as that Queue declares it.
	Queue, Entry string
	since        int64
	shared       bool
}

// ServersOf returns the Queues that serve a list, earliest first.
func (c Claims) ServersOf(list string) (servers []Server) {
	for _, claim := range slices.Concat(c.byList[list], c.patterns) {
		if entry, served := claim.Queue.EntryFor(list); served {
			servers = append(servers, Server{claim.Queue.Name, entry.Name, claim.Since[entry.Name], slices.Contains(claim.Shared, entry.Name)})
		}
	}
	slices.SortFunc(servers, func(a, b Server) int { return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.Queue, b.Queue)) })
	return slices.Compact(servers)
}

// Overlap is a list, or a pattern, that a second Queue serves without saying that this is meant.
type Overlap struct {
	// List may come from Redis.
	List         string
	First, Later Server
}

// Overlaps returns, by Queue, those in which it has a part. Two patterns overlap if one covers the other,
// or in each of the existing lists that fits both.
func (c Claims) Overlaps(existing ...string) map[string][]Overlap {
	found, covered := map[string][]Overlap{}, map[[2]Server]bool{}
	undeclared := slices.DeleteFunc(slices.Clone(existing), func(list string) bool { return c.byList[list] != nil })
	for _, list := range append(slices.Sorted(maps.Keys(c.byList)), undeclared...) {
		servers := c.ServersOf(list)
		for i, later := range servers {
			if pair := [2]Server{servers[0], later}; i > 0 && !later.shared && !covered[pair] {
				covered[pair] = list == servers[0].Entry || list == later.Entry
				overlap := Overlap{List: list, First: servers[0], Later: later}
				found[later.Queue], found[overlap.First.Queue] = append(found[later.Queue], overlap), append(found[overlap.First.Queue], overlap)
			}
		}
	}
	return found
}

// Withholds reports whether the operator keeps a Queue from the list, as it does the later one across namespaces.
func (o Overlap) Withholds(queue string) bool {
	first, _, _ := strings.Cut(o.First.Queue, "/")
	return queue == o.Later.Queue && !strings.HasPrefix(queue, first+"/")
}

// Taken describes the Overlap to the later Queue, once the list is withheld from it.
func (o Overlap) Taken() *Finding {
	return findingf(ListTaken, "The Queue %s already serves the list %q, so this one takes nothing from it. "+
		"Use another list or redis.prefix, or set shared: true on the list if sharing is meant.", o.First.Queue, o.Later.Entry)
}

// Warning describes the Overlap to one of its Queues. It names the list as that Queue declares it.
func (o Overlap) Warning(queue string) *Finding {
	own, other := o.Later, o.First
	if queue == o.First.Queue {
		own, other = other, own
	}
	return findingf(SharedList, "The Queue %s also names the list %q. Where both take from it, neither's pause, limits or retry policy holds for all of its jobs. "+
		"If that is meant, set shared: true on the list in %s.", other.Queue, own.Entry, o.Later.Queue)
}
