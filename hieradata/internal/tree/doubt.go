package tree

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Misread returns a doubt about the value at p: a mark that makes lookup warn, and
// a compile that uses the value fail.
func (p Place) Misread(cause, advice string) *doubt.Doubt {
	return p.locate(doubt.Doubt{Kind: doubt.Misread, Cause: cause, Advice: advice})
}

func (p Place) locate(d doubt.Doubt) *doubt.Doubt {
	if d.Line = p.Line; p.File != nil {
		d.File = p.File.Name
	}
	return &d
}

// WithDoubt returns v with the doubt d, unless d is nil or v has one.
func (v *Value) WithDoubt(d *doubt.Doubt) *Value {
	if d == nil || v.Doubt != nil {
		return v
	}
	doubted := *v
	doubted.Doubt = d
	return &doubted
}

// FirstDoubt returns the Doubt of v or of anything in it, or nil.
func (v *Value) FirstDoubt() *doubt.Doubt {
	found := v.Doubt
	for i := 0; found == nil && i < len(v.Items); i++ {
		found = v.Items[i].FirstDoubt()
	}
	return found
}

// Add is Set for an entry as it is written in a file. If the key is already there
// with another value, the new one wins, as in Puppet, but has a doubt.
func (v *Value) Add(key, item *Value) {
	if i := v.Find(key.Kind, key.Text); i >= 0 {
		item = item.WithDoubt(v.Items[i].Doubt).WithDoubt(repeated(v.Keys[i], v.Items[i], key, item))
	}
	v.Set(key, item)
}

// repeated returns the doubt about a key that is written twice, or nil if
// nothing is lost by that.
func repeated(firstKey, first, key, second *Value) *doubt.Doubt {
	if first.Identity() == second.Identity() && first.Written == second.Written {
		return nil
	}
	name := fmt.Sprintf("the key %q", key.Text)
	if key.Secret {
		name = "a key"
	}
	return key.Misread(fmt.Sprintf("%s is written twice, so its value on line %d is lost", name, firstKey.Line), "Join the two, or remove one.")
}

// doubtAsText returns a doubt if v would print otherwise than it is written.
func (v *Value) doubtAsText() *doubt.Doubt {
	if v.Written == "" || v.Kind == Null {
		return nil
	}
	explained := v.spellingDoubt("").Explain(v.Secret)
	return v.Misread(explained.Cause, explained.Advice)
}

// spellingDoubt returns the doubt about a number or boolean that cty prints as text.
func (v *Value) spellingDoubt(text string) *doubt.Doubt {
	kind := doubt.Number
	if v.Kind == Bool {
		kind = doubt.Bool
	}
	return v.locate(doubt.Doubt{Kind: kind, Written: cmp.Or(v.Written, v.Text), Puppet: v.Text, Text: text})
}

// SetWritten records how the scalar v is written, while v is being built.
func (v *Value) SetWritten(written string) *Value {
	if written != v.Text && (v.Kind == Int || v.Kind == Float || v.Kind == Null) || v.Kind == Bool && !strings.EqualFold(written, v.Text) {
		v.Written = written
	}
	return v
}
