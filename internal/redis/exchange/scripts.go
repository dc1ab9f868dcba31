package exchange

import "embed"

//go:embed lua
var scripts embed.FS
