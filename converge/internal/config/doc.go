// Package config compiles TOML, HCL and JSON files into ordered, validated
// steps. It changes nothing on the host, runs no command, and knows kinds only
// through their declarations.
package config
