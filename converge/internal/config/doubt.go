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
	case s.field.Type == schema.Number, s.field.Type == schema.Bool:
		value, refusal = doubt.Settle(value, doubt.AsNumber)
	case s.field.Type == schema.Perms && isNoMode(s.field, value):
		value = doubt.Strip(value) // the conversion explains why
	default:
		value, refusal = doubt.Settle(value, doubt.AsText)
	}
	return value, eval.Refuse(refusal, s.Pos)
}

func isNoMode(field *schema.Field, value cty.Value) bool {
	if !doubt.On(value) {
		return false
	}
	_, mismatch := field.Convert(doubt.Strip(value), schema.Written{})
	return mismatch != nil
}

// checkMisread refuses a value that is used whole, and in which null is in order.
func checkMisread(value cty.Value, usedAt syntax.Pos) (cty.Value, hcl.Diagnostics) {
	value, refusal := doubt.Settle(value, doubt.Compared)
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
