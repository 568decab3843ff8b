package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/desired"
	"github.com/hpt-agent/hpt-agent/hieradata"
)

// A datum is a Hiera value, or a part of one, that went into another value. Only a compile
// that explains keeps them.
type datum struct {
	key   string
	found *hieradata.Result
	// path leads from the key's value to this one, which has no marks.
	path  []string
	value cty.Value
	// origins is set by the first call of explain.
	origins []desired.DataOrigin
}

// datum returns what a lookup that has succeeded found, or nil if it took its default.
func (h *hierarchy) datum(key string, merge cty.Value) *datum {
	id := key + "\x00" + merge.GoString()
	if d := h.data[id]; d != nil {
		return d
	}
	found, diags := h.find(key, merge)
	if diags != nil || !found.Found {
		return nil
	}
	if h.data == nil {
		h.data = map[string]*datum{}
	}
	value, _ := found.Value.UnmarkDeep()
	h.data[id] = &datum{key: key, found: &found, value: value}
	return h.data[id]
}

// part follows a path as far as it leads.
func (d *datum) part(path ...string) *datum {
	for _, name := range path {
		value := d.value
		switch index, err := strconv.Atoi(name); {
		case !value.IsKnown() || value.IsNull():
			return d
		case value.Type().IsObjectType() && value.Type().HasAttribute(name):
			value = value.GetAttr(name)
		case value.Type().IsTupleType() && err == nil && index >= 0 && index < value.LengthInt():
			value = value.Index(cty.NumberIntVal(int64(index)))
		default:
			return d
		}
		d = &datum{key: d.key, found: d.found, path: append(slices.Clip(d.path), name), value: value}
	}
	return d
}

// findWhole returns the one of data that value is, unchanged, or nil.
func findWhole(data []*datum, value cty.Value) *datum {
	for _, d := range data {
		if plain, _ := value.UnmarkDeep(); plain.RawEquals(d.value) {
			return d
		}
	}
	return nil
}

// explain returns the datum's first line in each file. A merged value has several.
func (d *datum) explain() []desired.DataOrigin {
	if d.origins != nil {
		return d.origins
	}
	files := map[string]bool{"": true}
	var visit func(*datum)
	visit = func(part *datum) {
		if at := part.found.Origin(part.path...); !files[at.File] {
			files[at.File] = true
			d.origins = append(d.origins, desired.DataOrigin{Key: strings.Join(append([]string{d.key}, part.path...), "."), Origin: posOf(at).String()})
		}
		for _, name := range partNames(part.value) {
			if inner := part.part(name); inner != part {
				visit(inner)
			}
		}
	}
	visit(d)
	return d.origins
}

func partNames(value cty.Value) (names []string) {
	if !value.IsKnown() || value.IsNull() || !value.CanIterateElements() {
		return nil
	}
	for key := range value.Elements() {
		if schema.IsMap(value) {
			names = append(names, key.AsString())
		} else {
			names = append(names, strconv.Itoa(len(names)))
		}
	}
	return names
}

// traceInstances tells each instance of a for_each where it came from: its own entry if the
// collection is a Hiera value as it was written, and else all that went into the collection.
func traceInstances(instances []*instance, collection result) {
	whole := findWhole(collection.data, collection.value)
	for i, each := range instances {
		switch {
		case whole == nil:
			each.data = collection.data
		case schema.IsMap(whole.value):
			each.entry = whole.part(each.key.Text)
		default:
			each.entry = whole.part(strconv.Itoa(i))
		}
	}
}

// dataAt returns what is behind each.key or each.value, given the keys after "each".
func (i *instance) dataAt(path []string) []*datum {
	switch {
	case i.entry == nil:
		return i.data
	case len(path) > 0 && path[0] == "value":
		return []*datum{i.entry.part(path[1:]...)}
	case len(path) > 0 && schema.IsMap(i.entry.value):
		// The key owes nothing to the files that add to its value.
		return []*datum{{key: i.entry.key, found: i.entry.found, path: i.entry.path, value: cty.DynamicVal}}
	}
	return []*datum{i.entry}
}
