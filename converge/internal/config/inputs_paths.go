package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
)

// readPaths are the paths into the facts, or the scope, that a compile has followed.
// They are held by their keys joined.
type readPaths map[string]readPath

type readPath struct {
	keys []string
	// literal counts the first keys that the config writes out.
	literal int
}

func joinKeys(keys []string) string { return strings.Join(keys, "\x00") }

func (p readPaths) add(keys []string, literal int) {
	joined := joinKeys(keys)
	p[joined] = readPath{keys, max(literal, p[joined].literal)}
}

// values returns what root has at each path. A hash that was read whole may have reached
// an expression by way of a local or a function, so its members that have picked names
// are added.
func (p readPaths) values(root cty.Value, picked map[string]bool) (values []desired.Value) {
	found := map[string]desired.Value{}
	var add func(keys []string, value cty.Value)
	add = func(keys []string, value cty.Value) {
		read := desired.Value{Path: keys}
		if value.Type() != cty.NilType {
			text, _ := asJSON(value) // facts and the scope come from formats that JSON can hold
			read.JSON = schema.Text(text)
		}
		found[joinKeys(keys)] = read
		if plain, _ := value.Unmark(); !plain.IsNull() && plain.Type().IsObjectType() {
			for name, member := range plain.AsValueMap() {
				if picked[name] {
					add(append(slices.Clip(keys), name), member)
				}
			}
		}
	}
	for _, path := range p {
		if !p.isLoopedOver(path) {
			add(path.keys, valueAt(root, path.keys))
		}
	}
	for _, joined := range slices.Sorted(maps.Keys(found)) {
		values = append(values, found[joined])
	}
	return values
}

// isLoopedOver reports whether a path has a computed key into a hash that is also read
// whole, as in a loop over that hash's keys.
func (p readPaths) isLoopedOver(path readPath) bool {
	_, whole := p[joinKeys(path.keys[:path.literal])]
	return whole && path.literal < len(path.keys)
}

// valueAt returns cty.NilVal if path leads nowhere.
func valueAt(value cty.Value, path []string) cty.Value {
	for _, key := range path {
		if value.Type() == cty.NilType {
			break
		}
		var diags hcl.Diagnostics
		if value, diags = hcl.Index(value, cty.StringVal(key), nil); diags.HasErrors() {
			return cty.NilVal
		}
	}
	return value
}
