package scripted

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpt-agent/hpt-agent/internal/step"
)

// everyType has an attribute for each type, which is named after it.
func everyType() *step.Definition {
	d := &step.Definition{Name: "thing", ID: []string{step.StringType}}
	for _, name := range []string{step.StringType, step.NumberType, step.BoolType, step.ListType, step.SetType, step.MapType} {
		d.Attributes = append(d.Attributes, step.Attribute{Name: name, Type: name})
	}
	return d
}

func TestWhatGetPrints(t *testing.T) {
	all := values{"string": `"a=b"`, "number": "1.5", "bool": "true", "list": `["1","x"]`, "map": `{"a":"1","b":"<"}`}
	for output, want := range map[string]values{
		"":            nil,
		" \n":         nil,
		"null\n":      nil,
		"{}":          {},
		"other=yes\n": {},
		"string=a=b\nnumber=1.50\nbool=true\nlist=1\nlist=x\nmap={\"b\": \"<\", \"a\": 1}":                   all,
		"\ufeffstring=a=b\r\nnumber=15e-1\r\n\r\nbool=true\r\nlist=1\r\nlist=x\r\nmap={\"a\":1,\"b\":\"<\"}": all,
		`{"string": "a=b", "number": "1.5", "bool": "true", "list": [1, "x"], "map": {"b": "<", "a": 1}}`:    all,
		"string= a \nnumber=\nlist=\n":                      {"string": `" a "`, "number": unset, "list": unset},
		`{"string": 1.10, "bool": null}`:                    {"string": `"1.10"`, "bool": unset},
		`{"number": 18446744073709551617, "other": [[{}]]}`: {"number": "18446744073709551617"},
	} {
		got, err := parseOne(everyType(), output, nil)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", output, err, diff)
		}
	}
}

func TestRubbishIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, output := range []string{
		"hunter2", "string=a\nWarning: hunter2", `{"string": "hunter2"`, `{} hunter2`, `["hunter2"]`, "string=a\nstring=hunter2",
		"number=hunter2", "number=1e999999999", "number=Inf", "number=NaN", "bool=hunter2", "map=hunter2", `{"list": "hunter2"}`, `{"list": [null]}`,
		`{"string": {}}`, "string=hunter2\xff", "string=hunter2\x00", "<html lang=hunter2>",
	} {
		if got, err := parseOne(everyType(), output, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, %v", output, got, err)
		}
	}
}

func TestValueRunsOverLinesWhereThatIsExpected(t *testing.T) {
	multiline := map[string]string{"string": "a\nnumber=1\r\n"}
	for output, want := range map[string]values{
		"string=a\nnumber=1\r\n\nnumber=2\n": {"string": `"a\nnumber=1\r\n"`, "number": "2"},
		"string=b\n\nx=y\nnumber=2\n":        {"string": `"b\n\nx=y"`, "number": "2"},
	} {
		got, err := parseOne(everyType(), output, multiline)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", output, err, diff)
		}
	}
}

func TestWhatListPrints(t *testing.T) {
	for output, want := range map[string]int{
		"": 0, "[]": 0, "null": 0, `[{"string": "a"}, {"string": "b"}]`: 2, "{\"string\": \"a\"}\r\n{\n\"string\": \"b\"}\n": 2,
		`{"string": "a"}{"string": "a"}`: 1,
	} {
		if got, err := parseAll(everyType(), output); err != nil || len(got) != want {
			t.Errorf("%q gave %v, %v", output, got, err)
		}
	}
	for _, output := range []string{"string=a", "{}", "[null]", "[1]", `{"string": "a"} done`, `{"string": "a", "number": 1}{"string": "a", "number": 2}`, `{"string": "a"`} {
		if got, err := parseAll(everyType(), output); err == nil {
			t.Errorf("%q gave %v", output, got)
		}
	}
}
