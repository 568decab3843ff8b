package input_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpt-agent/hpt-agent/internal/input"
	"github.com/hpt-agent/hpt-agent/internal/testing/fuzztest"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a\r\nb\r\n", "\xef\xbb\xbfa\rb", "a\n\xe9", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := input.Read("f", bytes.NewReader(data))
		fuzztest.Placed(t, err, "f", data)
		words := func(text []byte) []byte { return bytes.Join(bytes.Fields(text), []byte(" ")) }
		if err == nil && (!utf8.Valid(text) || !bytes.Equal(words(text), words(bytes.TrimPrefix(data, []byte("\ufeff"))))) {
			t.Fatalf("read as %q", text)
		}
	})
}

// nested repeats the middle parts, since mutation alone seldom nests deep.
func nested(before, opening, inside, closing string, times int) []byte {
	return []byte(before + strings.Repeat(opening, times) + inside + strings.Repeat(closing, times))
}

func depthOf(value any) (depth int) {
	switch value := reflect.ValueOf(value); value.Kind() {
	case reflect.Map, reflect.Slice:
		for _, item := range value.Seq2() {
			depth = max(depth, depthOf(item.Interface()))
		}
		return depth + 1
	default:
		return 0
	}
}

func FuzzJSONDepth(f *testing.F) {
	f.Add("", "[", `"\"["`, "]", uint8(100))
	f.Add(" ", `{"\\":`, "1", "}", uint8(101))
	f.Fuzz(func(t *testing.T, before, opening, inside, closing string, times uint8) {
		text := nested(before, opening, inside, closing, int(times))
		err := input.CheckJSON("f", text)
		fuzztest.Placed(t, err, "f", text)
		var value any
		if json.Unmarshal(text, &value) == nil && err == nil && depthOf(value) > input.MaxDepth {
			t.Fatalf("passed a depth of %d", depthOf(value))
		}
	})
}

func FuzzTOMLDepth(f *testing.F) {
	f.Add("a = ", "['''['''', ", `"\\" # ]`+"\n", "]", uint8(250))
	f.Add("[[a.'b']]\n", `"c".`, "d = 1.5", "", uint8(250))
	f.Add("a = ", `{b.c = """\""""", d = `, "[]", "}", uint8(20))
	f.Fuzz(func(t *testing.T, before, opening, inside, closing string, times uint8) {
		text := nested(before, opening, inside, closing, int(times))
		err := input.CheckTOML("f", text)
		fuzztest.Placed(t, err, "f", text)
		// Each level of a header may be a list of tables, which is two.
		var value map[string]any
		if err == nil && toml.Unmarshal(text, &value) == nil && depthOf(value) > 2*input.MaxDepth+2 {
			t.Fatalf("passed a depth of %d", depthOf(value))
		}
	})
}

type treeDepth struct{ now, most int }

func (d *treeDepth) Enter(hclsyntax.Node) hcl.Diagnostics {
	d.now++
	d.most = max(d.most, d.now)
	return nil
}

func (d *treeDepth) Exit(hclsyntax.Node) hcl.Diagnostics {
	d.now--
	return nil
}

// What the scanner passes, HCL's own parser must not nest without bound.
func FuzzHCLDepth(f *testing.F) {
	for _, seed := range [][4]string{
		{"a = ", "(", "1", ")"}, {"a = ", "b ? c : ", "d", ""}, {"a = ", `"${`, "1", `}"`}, {"a = <<E\n", "%{if a}", "E\n", ""},
		{"", "b {\n", "", "}\n"}, {"a = {for k in b : k => ", "!\n", "c}", ""}, {"a = b", "/*(*/.*", "# [\n", ""}, {"a = [", "1,", "]", ""},
	} {
		f.Add(seed[0], seed[1], seed[2], seed[3])
	}
	f.Fuzz(func(t *testing.T, before, opening, inside, closing string) {
		const times, longest = 2 * input.MaxOperators, 24
		if len(opening)+len(closing) > longest {
			return
		}
		text := nested(before, opening, inside, closing, times)
		err := input.CheckHCL("f", text)
		if fuzztest.Placed(t, err, "f", text); err != nil || !utf8.Valid(text) {
			return
		}
		file, diags := hclsyntax.ParseConfig(text, "f", hcl.InitialPos)
		var depth treeDepth
		if body, ok := file.Body.(*hclsyntax.Body); ok && !diags.HasErrors() {
			_ = hclsyntax.Walk(body, &depth)
		}
		if depth.most >= times {
			t.Fatalf("passed a depth of %d", depth.most)
		}
	})
}

func FuzzTemplateBreaks(f *testing.F) {
	f.Add("a\n${b}\n%{ if true }\nc\n%{ endif }\n$${d}\n")
	f.Add("a \n${~ \"b\" ~}\n \n c\n${<<E\nx\nE\n}\n\ufeffd")
	render := func(text []byte) (string, bool) {
		expr, diags := hclsyntax.ParseTemplate(text, "f", hcl.InitialPos)
		if diags.HasErrors() {
			return "", false
		}
		whole := hclsyntax.TemplateExpr{Parts: []hclsyntax.Expression{expr}}
		value, diags := whole.Value(&hcl.EvalContext{Variables: map[string]cty.Value{"b": cty.StringVal("B")}})
		if diags.HasErrors() || !value.IsKnown() {
			return "", false
		}
		return value.AsString(), true
	}
	f.Fuzz(func(t *testing.T, template string) {
		text := []byte(template)
		// Without the evaluator's guards, numbers could grow without bound.
		if !utf8.Valid(text) || strings.ContainsAny(template, "0123456789") || input.CheckTemplate("f", text) != nil {
			return
		}
		want, valid := render(text)
		got, from := "", 0
		for _, end := range input.TemplateBreaks(text, 1) {
			piece, ok := render(text[from:end])
			if valid && !ok {
				t.Fatalf("%q is no template by itself", text[from:end])
			}
			got, from = got+piece, end
		}
		if valid && cty.NormalizeString(got) != want {
			t.Fatalf("in pieces it gives %q, and whole %q", got, want)
		}
	})
}
