package setting

import (
	"os"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestYAMLEdits(t *testing.T) {
	testEdits(t, "app.yml", []editCase{
		{"replaced", "---\n# top\nä:\n    é:   'x'   # why\n\nc: [1,2]\n", "", "ä.é", `"y"`, "---\n# top\nä:\n    é:   'y'   # why\n\nc: [1,2]\n"},
		{"added", "a:\r\n    b: 1\r\n\r\n# about c\r\nc: 2", "", "a.d.e", `["no"]`, "a:\r\n    b: 1\r\n    d:\r\n        e:\r\n            - \"no\"\r\n\r\n# about c\r\nc: 2"},
		{"only comments", "# a: 1\n", "", "a.b", "1", "# a: 1\na:\n  b: 1\n"},
		{"only a start", "---\n", "", "a", "1", "---\na: 1\n"},
		{"below a block scalar", "a: |\n  x\n  # in it\n\n# not\n", "", "b", "1", "a: |\n  x\n  # in it\nb: 1\n\n# not\n"},
		{"a block scalar replaced", "a: >-\n  x\n  y\nb: 1\n", "", "a", `"z"`, "a: z\nb: 1\n"},
		{"a long plain one replaced", "a: x\n  y # c\nb: 1\n", "", "a", "1", "a: 1 # c\nb: 1\n"},
		{"a list keeps its indentation", "a: # c\n- 1\n- 2\nb: 1\n", "", "a", `[{"x":1,"z":2}]`, "a: # c\n- x: 1\n  z: 2\nb: 1\n"},
		{"a list in brackets", "a: [ 1, 2 ] # c\n", "", "a", `["x,y"]`, "a: [\"x,y\"] # c\n"},
		{"a map becomes text", "a:\n  b: 1\nc: 2\n", "", "a", `"x"`, "a: x\nc: 2\n"},
		{"no value", "a: # c\nb: 1\n", "", "a", "2", "a: 2 # c\nb: 1\n"},
		{"a parent with no value", "a: # c\nb: 1\n", "", "a.x", "2", "a: # c\n  x: 2\nb: 1\n"},
		{"in braces", "a: {x: 1}\n", "", "a.z", "2", "a: {x: 1, z: 2}\n"},
		{"in empty braces", "a: {}\n", "", "a.z", "2", "a: {z: 2}\n"},
		{"in an item", "l:\n  - p: 1\n  - p: 2\n", "", "l.0.q", "3", "l:\n  - p: 1\n    q: 3\n  - p: 2\n"},
		{"an item", "l:\n  - 1\n  - -2\n", "", "l.1", "3", "l:\n  - 1\n  - 3\n"},
		{"a name with dots", "cluster.name: a\n", "", "cluster.name", `"b"`, "cluster.name: b\n"},
		{"a merged key is overridden", "d: &d\n  x: 1\np:\n  <<: *d\n", "", "p.x", "2", "d: &d\n  x: 1\np:\n  <<: *d\n  x: 2\n"},
		{"an anchor stays", "a: &v 1\nb: *v\n", "", "a", "2", "a: &v 2\nb: *v\n"},
		{"an alias is replaced", "a: &v 1\nb: *v\n", "", "b", "2", "a: &v 1\nb: 2\n"},
		{"tags elsewhere", "a: !include x\nb: !!str 1\n", "", "b", "2", "a: !include x\nb: 2\n"},
		{"a plain no is not the text", "a: no\n", "", "a", `"no"`, "a: \"no\"\n"},
		{"removed", "a:\n  - 1\n# about b\nb: 1\n", "", "a", "", "# about b\nb: 1\n"},
		{"only one removed", "a:\n  b: 1\n", "", "a.b", "", "a: {}\n"},
		{"first of an item removed", "- a: 1\n  b: 2\n", "", "0.a", "", "- b: 2\n"},
	})
}

func TestYAMLRefusals(t *testing.T) {
	testRefusals(t, "app.yaml", []editCase{
		{"tabs", "a:\n\tb: 1\n", "", "a.b", "2", "line 2"},
		{"twice", "a: 1\na: 1\n", "", "a", "1", "twice"},
		{"two documents", "a: 1\n---\na: 2\n", "", "a", "1", "second document"},
		{"through an alias", "d: &d\n  x: 1\np: *d\n", "", "p.x", "2", "line 3: p repeats"},
		{"a merged key removed", "d: &d\n  x: 1\np:\n  <<: *d\n", "", "p.x", "", "merged in"},
		{"a used anchor removed", "a: &v 1\nb: *v\n", "", "a", "", "cannot be changed on its own"},
		{"an alias of itself", "a: &a [*a]\n", "", "b", "1", "contains itself"},
	})
}

func TestYAMLHoldsEachValueAsText(t *testing.T) {
	for _, text := range awkward {
		f := newFixture(t, "app.yml", "a: x\nb: 'x'\nc: {d: x}\n")
		for _, key := range []string{"a", "b", "c.d", "e"} {
			f.run(f.text(key, text))
		}
		data, _ := os.ReadFile(f.dest)
		var got map[string]any
		if err := yaml.Unmarshal(data, &got); err != nil || got["a"] != text || got["b"] != text || got["c"].(map[string]any)["d"] != text || got["e"] != text {
			t.Errorf("%q became\n%s: %v", text, data, err)
		}
	}
}
