package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/diag"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
	"github.com/hpt-agent/hpt-agent/internal/secret"
)

// read evaluates a setting and converts it to its field's type. The value is
// null if the setting is, and owner names its block in messages.
func (x *interpreter) read(s setting, in frame, owner func() string) result {
	in.script, in.addresses = s.field.Script, namesSteps(s.field)
	var r result
	if s.field.Type == schema.Block {
		r = x.readBlocks(s, in, owner())
	} else {
		r = x.evaluate(s.Attribute, in)
	}
	if r.failed() {
		return r
	}
	isLiteral := s.Expr == nil && !in.data
	if s.field.Type == schema.Perms {
		r.value = doubt.Drop(r.value, func(d *doubt.Doubt) bool { return isLiteral || isDecimalMode(d) })
	}
	if s.field.Secret && r.value.Type() == cty.Number {
		r.value = secret.Mark(r.value) // so that a refusal does not quote its digits
	}
	var refused hcl.Diagnostics
	if r.value, refused = s.settle(r.value); refused != nil {
		return failure(refused)
	}
	if in.addresses {
		r.value = addressesIn(r.value)
	}
	var mismatch *schema.Mismatch
	r.value, mismatch = s.field.Convert(r.value, schema.Written{Literal: isLiteral, Spelling: s.Spelling})
	switch {
	case mismatch != nil:
		return failure(s.invalid(owner(), mismatch.Cause, mismatch.Advice))
	case s.field.Public && secret.In(r.value):
		return failure(s.invalid(owner(), "it cannot be a secret, because others can see it", secretAdvice))
	case s.field.Secret && !r.value.IsNull() && !isReference(s.field, r.value):
		r.value = secret.Mark(r.value)
	}
	x.options.Secrets.AddValue(r.value)
	return r
}

// isDecimalMode reports whether a number is HCL's 0644, which has the digits of its mode.
func isDecimalMode(d *doubt.Doubt) bool { return d.Kind == doubt.Number && d.Written == "0"+d.Text }

const secretAdvice = "Hand a secret over in env or in a file, or wrap it in nonsensitive() if it may be shown."

func (s setting) invalid(owner, cause, advice string) hcl.Diagnostics {
	return diag.About(s.field.Name, s.Error(fmt.Sprintf("invalid %s in %s: %s", s.field.Name, owner, cause), advice))
}

// fill stores the settings of a block that is no step in the struct target.
// It reports whether they were all known.
func (x *interpreter) fill(b *body, in frame, target any, skip ...string) (r result, known bool) {
	known = true
	for _, s := range b.settings {
		if slices.Contains(skip, s.field.Name) {
			continue
		}
		got := x.read(s, in, b.title)
		if r.include(got); !got.failed() && (!got.value.IsNull() || doubt.On(got.value)) {
			s.field.Set(target, got.value)
			known = known && got.value.IsWhollyKnown()
		}
	}
	return r, known
}
