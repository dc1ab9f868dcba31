// Package lane sorts jobs for fairness and limit rules. A lane is the jobs of one list that have the same
// fairness key and need the same permits, so that only the first of them has to be looked at.
//
// Keys are data of any length, so everything here names them by digests of a fixed length.
package lane

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
)

// The lengths of the parts of a ticket, which lanes/lua/index.lua repeats. A share is a list's id and a
// key's digest, and a permit is a rule's id and a key's digest.
const (
	idLength     = 8
	digestLength = 12
	shareLength  = idLength + digestLength
	permitLength = idLength + digestLength
	jobLength    = 16
	// firstPermit follows the share, the job, and one letter that says if the job is in its lane's chain.
	firstPermit = shareLength + jobLength + 1
)

// Lane is a ticket without its job.
type Lane string

// Limited reports whether a rule applies to the lane's jobs.
func (l Lane) Limited() bool { return len(l) > firstPermit-jobLength }

// Unchained returns the lane for a job that has come back, and so goes before those in the chain.
func (l Lane) Unchained() Lane {
	return l[:shareLength] + "u" + l[shareLength+1:]
}

// Ticket says which job is first in a lane, and what it needs to start. The job keeps it while it is in flight.
type Ticket string

// TicketOf returns the ticket with which a tag starts. It is empty for a job that was taken straight from a list.
func TicketOf(tag string) Ticket {
	first, _, _ := strings.Cut(tag, " ")
	if len(first) < firstPermit {
		return ""
	}
	return Ticket(first)
}

// Job is the job's id among the held jobs. Ids rise in the order in which jobs were sorted.
func (t Ticket) Job() string {
	if t == "" {
		return ""
	}
	return string(t[shareLength : shareLength+jobLength])
}

// Share names the job's list and fairness key.
func (t Ticket) Share() string { return string(t[:shareLength]) }

// Has reports whether the job holds the permit.
func (t Ticket) Has(permit string) bool {
	for at := firstPermit; at+permitLength <= len(t); at += permitLength {
		if string(t[at:at+permitLength]) == permit {
			return true
		}
	}
	return false
}

// appendDigest adds 72 bits of a digest, as text without spaces.
func appendDigest(to []byte, text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.AppendEncode(to, sum[:digestLength/4*3])
}

// Digest is the part of a share or a permit that stands for a key.
func Digest(key string) string { return string(appendDigest(nil, key)) }

// ListID is the part of a share that stands for a list.
func ListID(list string) string { return "l" + Digest(list)[:idLength-1] }
