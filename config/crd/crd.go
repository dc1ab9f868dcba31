// Package crd embeds the generated CustomResourceDefinitions, so that the CLI
// checks files against the same schema as the API server.
package crd

import "embed"

// Files holds one CustomResourceDefinition in each of bases/*.yaml.
//
//go:embed bases/*.yaml
var Files embed.FS
