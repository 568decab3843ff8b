package schema

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
)

// toBlock converts each attribute of a nested block by the block's own schema.
func (f *Field) toBlock(value cty.Value) (cty.Value, *Mismatch) {
	// HCL's JSON syntax may write any block as a list of one.
	if IsList(value) && value.LengthInt() == 1 && !value.ContainsMarked() && value.IsWhollyKnown() {
		value = value.AsValueSlice()[0]
	}
	if value.IsNull() || !IsMap(value) {
		return expected("a block", value, "It takes "+fmt.Sprint(f.Block.Names())+".")
	}
	converted := map[string]cty.Value{}
	for key, attribute := range value.Elements() {
		field := f.Block.Field(key.AsString())
		if field == nil {
			return cty.NilVal, &Mismatch{Cause: fmt.Sprintf("unknown attribute %q", key.AsString()), Advice: suggest.Among(key.AsString(), f.Block.Names())}
		}
		attribute, mismatch := field.Convert(attribute, Written{})
		if mismatch != nil {
			return cty.NilVal, &Mismatch{Cause: field.Name + ": " + mismatch.Cause, Advice: mismatch.Advice}
		}
		if !attribute.IsNull() {
			converted[field.Name] = attribute
		}
	}
	return cty.ObjectVal(converted), nil
}
