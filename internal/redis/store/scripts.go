package store

import "embed"

//go:embed lua
var scripts embed.FS
