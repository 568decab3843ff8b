package runenv

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// WithSet returns vars with the texts of --set over them. A dot in a key leads into a table.
func WithSet(vars map[string]cty.Value, set map[string]string) map[string]cty.Value {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		vars = withText(vars, key, set[key])
	}
	return vars
}

func withText(vars map[string]cty.Value, key, text string) map[string]cty.Value {
	changed := map[string]cty.Value{}
	maps.Copy(changed, vars)
	name, rest, nested := strings.Cut(key, ".")
	if !nested {
		changed[name] = cty.StringVal(text)
		return changed
	}
	var inner map[string]cty.Value
	if table, ok := vars[name]; ok && !table.IsNull() && table.Type().IsObjectType() {
		table, _ = table.Unmark()
		inner = table.AsValueMap()
	}
	changed[name] = cty.ObjectVal(withText(inner, rest, text))
	return changed
}
