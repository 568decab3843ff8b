package tree

import (
	"cmp"
	"fmt"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// Misread returns a doubt about what is written at p.
func (p Place) Misread(cause, advice string) *doubt.Doubt {
	return p.locate(doubt.Doubt{Kind: doubt.Misread, Cause: cause, Advice: advice})
}

func (p Place) locate(d doubt.Doubt) *doubt.Doubt {
	if d.Line = p.Line; p.File != nil {
		d.File = p.File.Name
	}
	return &d
}

// Doubted returns v with the doubt d, unless d is nil or v has one.
func (v *Value) Doubted(d *doubt.Doubt) *Value {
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
		item = item.Doubted(v.Items[i].Doubt).Doubted(repeated(v.Keys[i], v.Items[i], key, item))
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

// respelled returns the doubt about a number that is about to become Ruby's text
// for it, or nil if that is the text that was written.
func (v *Value) respelled() *doubt.Doubt {
	if v.Written == "" || v.Kind != Int && v.Kind != Float {
		return nil
	}
	worded := v.numberDoubt("").Explain(v.Secret)
	return v.Misread(worded.Cause, worded.Advice)
}

func (v *Value) numberDoubt(text string) *doubt.Doubt {
	return v.locate(doubt.Doubt{Kind: doubt.Number, Written: cmp.Or(v.Written, v.Text), Puppet: v.Text, Text: text})
}

// Spelled records how the number or null v is written, while v is being built.
func (v *Value) Spelled(written string) *Value {
	if written != v.Text && (v.Kind == Int || v.Kind == Float || v.Kind == Null) {
		v.Written = written
	}
	return v
}
