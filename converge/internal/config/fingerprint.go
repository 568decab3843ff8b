package config

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// judged returns value as a kind may judge it. A fingerprint is not the key or
// the hash that it stands for, so it is unknown there.
func (c *compiler) judged(value cty.Value) cty.Value {
	if !c.Fingerprints || !secret.In(value) {
		return value
	}
	plain, marks := value.UnmarkDeep()
	plain, _ = cty.Transform(plain, func(_ cty.Path, v cty.Value) (cty.Value, error) { // it returns no error
		if v.Type() == cty.String {
			return cty.UnknownVal(cty.String), nil
		}
		return v, nil
	})
	return plain.WithMarks(marks)
}
