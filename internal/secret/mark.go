// Package secret owns what makes a value secret: the mark that follows it
// through expressions, the redaction of messages, and keyed digests. It does
// not know where secrets come from or where messages go.
package secret

import "github.com/zclconf/go-cty/cty"

// Placeholder is shown wherever a secret would have been.
const Placeholder = "(sensitive)"

type mark struct{}

// Mark returns v as a secret. Whatever is computed from it is a secret too.
func Mark(v cty.Value) cty.Value {
	return v.Mark(mark{})
}

// In reports whether v is a secret or holds one at any depth.
func In(v cty.Value) bool {
	return v.HasMarkDeep(mark{})
}

// On reports whether v as a whole is a secret.
func On(v cty.Value) bool {
	return v.HasMark(mark{})
}
