package config

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/eval"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// settle refuses doubtful data that s must not take. Only a value of the type
// Any keeps doubts, for whatever reads its parts.
func (s setting) settle(value cty.Value) (cty.Value, hcl.Diagnostics) {
	var refusal *doubt.Error
	switch {
	case s.field.Nullable, s.field.Type == schema.Block:
	case s.field.Type == schema.Any:
		value, refusal = doubt.Open(value)
	case s.field.Type == schema.Number && doubt.CheckDecimal(value) != nil:
		refusal = doubt.CheckDecimal(value)
	case s.field.Type == schema.Number, s.field.Type == schema.Bool:
		value, refusal = doubt.Settle(value, doubt.AsNumber)
	case s.field.Type == schema.Perms:
		value, refusal = settlePerms(s.field, value)
	default:
		value, refusal = doubt.Settle(value, doubt.AsText)
	}
	return value, eval.Refuse(refusal, s.Pos)
}

// settlePerms reports a number that is no mode at its line in the data, with the
// advice for modes: to write 0644 as 420 would not help.
func settlePerms(field *schema.Field, value cty.Value) (cty.Value, *doubt.Error) {
	settled, refusal := doubt.Settle(value, doubt.AsText)
	if refusal != nil && value.Type() == cty.Number {
		if _, mismatch := field.Convert(doubt.Strip(value), schema.Written{}); mismatch != nil {
			refusal.Cause, refusal.Advice = "invalid "+field.Name+": "+mismatch.Cause, mismatch.Advice
		}
	}
	return settled, refusal
}

// checkMisread refuses a value that is used whole, and in which null is in order.
func checkMisread(value cty.Value, usedAt syntax.Pos) (cty.Value, hcl.Diagnostics) {
	value, refusal := doubt.Settle(value, doubt.Whole)
	return value, eval.Refuse(refusal, usedAt)
}

// allowUnset lets the nulls in an override unset what they stand for. Nothing at
// all after the colon is also what deleting a last item leaves, so it unsets only
// an attribute that has no items.
func (s setting) allowUnset() {
	hasItems := s.field.Type == schema.List || s.field.Type == schema.Map || s.field.Type == schema.Block || s.field.Type == schema.Any
	s.Value = doubt.Drop(s.Value, func(d *doubt.Doubt) bool {
		return d.Kind == doubt.Null && d.Written != doubt.Aliased && (d.Written != "" || !hasItems)
	})
}
