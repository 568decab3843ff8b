package step

import (
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/content"
)

// Text is a string attribute for a kind that must know whether it is a secret.
type Text struct {
	Value  string
	Secret bool
}

// Perms are Unix permission bits, with setuid, setgid and sticky: 0 to 0o7777.
type Perms uint32

// String returns four octal digits.
func (p Perms) String() string { return fmt.Sprintf("%04o", uint32(p)) }

// Short returns the digits as chmod's users write them: 644, or 2775.
func (p Perms) Short() string { return fmt.Sprintf("%03o", uint32(p)) }

// A Template is a reference to a template file. The front end renders it, with
// the step's vars attribute, so a kind sees only the result.
type Template struct {
	Ref      content.Ref
	Rendered Text
}

// TextOrRef is an attribute, such as a key, that holds either the text itself
// or a reference to it. A value with white space in it is the text.
type TextOrRef struct {
	Text string
	Ref  *content.Ref
}
