package hieradata

import (
	"github.com/hpt-agent/hpt-agent/hieradata/internal/crypt"
)

// A KeySource is where a key that decrypts may be: in the environment variable if
// that is set, and otherwise in the file.
type KeySource struct{ File, Variable string }

// Digest changes whenever the key does, or comes or goes. It is "" if that cannot be told.
func (s KeySource) Digest() string { return crypt.PEM(s).Digest() }

func (o Options) tellOfKey(source crypt.PEM) {
	if o.OnKey != nil {
		o.OnKey(KeySource(source))
	}
}
