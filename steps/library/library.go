// Package library holds the kinds that ship inside the program as kind blocks. A config
// loads NAME.toml by importing hpt://NAME.
package library

import "embed"

// Files holds each NAME.toml.
//
//go:embed *.toml
var Files embed.FS
