package doubt

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"
)

// Upgrading returns v for a host that the first release has converged, which wrote the
// number 8.0 as 8. Such a number is then refused as text, since its new text would
// change files and repeat commands with no commit.
func Upgrading(v cty.Value) cty.Value {
	if !In(v) {
		return v
	}
	v, doubts := Split(v)
	for i, d := range doubts {
		if !d.upgrading && (d.Kind == Number || d.Kind == JSON) {
			doubts[i] = new(*d)
			doubts[i].upgrading, doubts[i].Decoded = true, Upgrading(d.Decoded)
		}
	}
	return Mark(rebuild(v, func(_, element cty.Value) cty.Value { return Upgrading(element) }), doubts...)
}

// explainUpgrade has the way out in the cause, which is all that a daemon's check shows.
func (d *Doubt) explainUpgrade(isSecret bool) *Error {
	e := d.Explain(isSecret)
	if !isSecret {
		e.Cause = fmt.Sprintf("%s gave the text %q before this host's upgrade, and now gives %[1]q; write %[2]s to keep it, or %[1]q in quotes", d.Written, d.Text)
		e.Advice = "The new text changes the files that hold it, and a command that holds it runs again."
	}
	return e
}
