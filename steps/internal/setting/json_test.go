package setting

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestJSONEdits(t *testing.T) {
	testEdits(t, "app.json", []editCase{
		{"replaced", "{\n\t\"a\" : {\"b\":1.50},\n\t\"c\": 1e3\n}", "", "a.b", `"<x>"`, "{\n\t\"a\" : {\"b\":\"<x>\"},\n\t\"c\": 1e3\n}"},
		{"added with parents", "\ufeff{\r\n    \"a\": 1\r\n}\r\n", "", "b.c", "[1]", "\ufeff{\r\n    \"a\": 1,\r\n    \"b\": {\r\n        \"c\": [\r\n            1\r\n        ]\r\n    }\r\n}\r\n"},
		{"minified", `{"a":1}`, "", "b", `{"c":true}`, `{"a":1,"b":{"c":true}}`},
		{"empty object", "{}\n", "", "a", "1", "{\n  \"a\": 1\n}\n"},
		{"empty file", "", "", "a", "1", "{\n  \"a\": 1\n}\n"},
		{"comments", "{\n  \"a\": 1 // why\n}\n", "", "b", "2", "{\n  \"a\": 1, // why\n  \"b\": 2\n}\n"},
		{"last comma", "{ // c\n  \"a\": 1,\n}\n", "", "b", "2", "{ // c\n  \"a\": 1,\n  \"b\": 2,\n}\n"},
		{"a name with dots", `{"editor.size": 1}`, "", "editor.size", "2", `{"editor.size": 2}`},
		{"a new name with dots", `{"l": {"x": 1}}`, "", `l."a.b"`, "2", `{"l": {"x": 1, "a.b": 2}}`},
		{"an item", `{"l": [{"p": 1}, {"p": 2}]}`, "", "l.1.p", "3", `{"l": [{"p": 1}, {"p": 3}]}`},
		{"null parent", `{"a": null}`, "", "a.b", "1", `{"a": {"b": 1}}`},
		{"a number is no string", `{"a": "1"}`, "", "a", "1", `{"a": 1}`},
		{"large numbers differ", `{"a": 9007199254740993}`, "", "a", "9007199254740992", `{"a": 9007199254740992}`},
		{"right in another spelling", `{"a": {"y": 1.0, "x": "\u0041"}}`, "", "a", `{"x":"A","y":1}`, `{"a": {"y": 1.0, "x": "\u0041"}}`},
		{"last removed", "{\n  \"a\": 1,\n  \"b\": [\n    2\n  ]\n}\n", "", "b", "", "{\n  \"a\": 1\n}\n"},
		{"first removed", "{\n  \"a\": 1,\n  \"b\": 2\n}\n", "", "a", "", "{\n  \"b\": 2\n}\n"},
		{"removed from a line", `{"a": 1, "b": 2}`, "", "b", "", `{"a": 1}`},
		{"only one removed", "{\"a\": {\n  \"b\": 1\n}}", "", "a.b", "", `{"a": {}}`},
	})
}

func TestJSONRefusals(t *testing.T) {
	testRefusals(t, "app.json", []editCase{
		{"cut short", "{\n\"a\": 1", "", "a", "2", "line 3"},
		{"last comma", "{\n\"a\": 1,\n}", "", "a", "2", "line 3: no comma"},
		{"twice", "{\"a\": 1,\n\"a\": 1}", "", "a", "1", "twice, on lines 1 and 2"},
		{"parent twice", `{"a": {}, "a": {"b": 1}}`, "", "a.b", "1", "twice"},
		{"in both spellings", `{"a": {"b": 1}, "a.b": 1}`, "", "a.b", "1", "twice"},
		{"no map", `{"a": 1}`, "", "a.b", "1", "a is no map"},
		{"past a list", `{"a": [1]}`, "", "a.1", "1", "a is no map"},
		{"item removed", `{"a": [1, 2]}`, "", "a.0", "", "set the whole list"},
		{"deep", strings.Repeat("[", 1000), "", "a", "1", "nesting"},
		{"empty part", "{}", "", "a..b", "1", "empty"},
	})
}

func TestJSONHoldsEachValueAsText(t *testing.T) {
	f := newFixture(t, "app.json", "{}")
	for _, text := range awkward {
		f.run(f.text("a", text))
		data, _ := os.ReadFile(f.dest)
		var got map[string]string
		if err := json.Unmarshal(data, &got); err != nil || got["a"] != text {
			t.Errorf("%q became %s: %v", text, data, err)
		}
	}
}
