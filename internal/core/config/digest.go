package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Digest names plain data by its JSON. Revisions and versions that earlier releases stored are made of it, so it must not change.
func Digest(value any) string {
	text, _ := json.Marshal(value) // Plain data cannot fail to encode.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// Revision names a local worker's configuration, in few enough characters for a table.
func Revision(value any) string { return Digest(value)[:10] }
