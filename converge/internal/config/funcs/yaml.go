package funcs

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/hpt-agent/hpt-agent/internal/doubt"
)

// yamlSource stands for a file's name, which yamldecode is not told.
const yamlSource = "<yamldecode>"

// withYAMLDoubts gives the result of yamldecode the doubts that Hiera data would have.
// The values stay Terraform's, whose YAML differs from Puppet's.
func withYAMLDoubts(decoded cty.Value, text string) (cty.Value, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return cty.NilVal, err
	}
	if len(document.Content) == 0 {
		return doubt.Mark(decoded, &doubt.Doubt{Kind: doubt.Null, File: yamlSource, Line: 1}), nil
	}
	plain, marks := decoded.Unmark()
	return markYAML(plain, document.Content[0]).WithMarks(marks), nil
}

// markYAML marks v, which was read from node.
func markYAML(v cty.Value, node *yaml.Node) cty.Value {
	if node.Alias != nil {
		node = node.Alias
	}
	d := &doubt.Doubt{File: yamlSource, Line: node.Line, Written: node.Value}
	switch t := v.Type(); {
	case v.IsNull():
		d.Kind = doubt.Null
	case t.IsObjectType():
		return markYAMLMapping(v, node)
	case t.IsTupleType() && v.LengthInt() == len(node.Content):
		items := v.AsValueSlice()
		for i := range items {
			items[i] = markYAML(items[i], node.Content[i])
		}
		return cty.TupleVal(items)
	case t == cty.Bool && !strings.EqualFold(node.Value, strconv.FormatBool(v.True())):
		d.Kind, d.Text, d.Puppet = doubt.Bool, strconv.FormatBool(v.True()), strconv.FormatBool(v.True())
	case t == cty.Number && node.Value != v.AsBigFloat().Text('f', -1):
		d.Kind, d.Text = doubt.Number, v.AsBigFloat().Text('f', -1)
		if d.Puppet = d.Text; node.Value == d.Text+".0" {
			d.Puppet = node.Value
		}
	default:
		return v
	}
	return doubt.Mark(v, d)
}

func markYAMLMapping(v cty.Value, node *yaml.Node) cty.Value {
	entries, written := v.AsValueMap(), map[string]yamlEntry{}
	for _, entry := range yamlEntries(node) {
		name := entry.key.Value
		if !v.Type().HasAttribute(name) {
			continue
		}
		entries[name] = markYAML(v.GetAttr(name), entry.value)
		if first, twice := written[name]; twice && !first.merged && !first.sameScalar(entry) {
			entries[name] = doubt.Mark(entries[name], &doubt.Doubt{
				Kind: doubt.Misread, File: yamlSource, Line: entry.key.Line, Advice: "Join the two, or remove one.",
				Cause: fmt.Sprintf("the key %q is written twice, so its value on line %d is lost", name, first.key.Line),
			})
		} else {
			written[name] = entry
		}
	}
	return cty.ObjectVal(entries)
}

type yamlEntry struct {
	key, value *yaml.Node
	// merged says that it came through <<, and is there to be overridden.
	merged bool
}

func (e yamlEntry) sameScalar(other yamlEntry) bool {
	return e.value.Kind == yaml.ScalarNode && other.value.Kind == yaml.ScalarNode && e.value.Value == other.value.Value
}

// yamlEntries returns those of a mapping in written order, with each << replaced by what it merges.
func yamlEntries(node *yaml.Node) (entries []yamlEntry) {
	if node.Alias != nil {
		node = node.Alias
	}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Tag != "!!merge" {
			entries = append(entries, yamlEntry{key: key, value: value})
			continue
		}
		// One entry for each key, or merges of merges would double at every level.
		last := map[string]yamlEntry{}
		for _, entry := range yamlEntries(value) {
			last[entry.key.Value] = yamlEntry{entry.key, entry.value, true}
		}
		entries = slices.AppendSeq(entries, maps.Values(last))
	}
	return entries
}
