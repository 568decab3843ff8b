package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/hpt-agent/hpt-agent/converge/internal/config/schema"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/suggest"
	"github.com/hpt-agent/hpt-agent/converge/internal/config/syntax"
	"github.com/hpt-agent/hpt-agent/converge/internal/exports"
	"github.com/hpt-agent/hpt-agent/internal/content"
)

// A Test is one test block: a made-up host, and what must hold of its steps.
type Test struct {
	Name string
	Line int
	// Facts is an object. FactsFile, if set, is a saved host that stands in its place.
	Facts     cty.Value
	FactsFile string
	Scope     map[string]cty.Value
	Host      string
	Vars, Env map[string]string
	// Exports are those of the other hosts, by name.
	Exports map[string]exports.Values
	// Error, if set, is a part of the error with which the compile must fail.
	Error string
	// Converge is false for a test that no container can run.
	Converge bool

	ref    content.Ref
	text   []byte
	assert *syntax.Attribute
}

// ReadTests reads a test file of the repository. It gives no tests if the file has an error.
func ReadTests(ctx context.Context, options Options, name string) ([]*Test, Diagnostics) {
	l := newStandaloneLoader(ctx, &options)
	tests := l.readTests(content.Ref{Origin: content.Repo, Path: name})
	if l.diags.HasErrors() {
		tests = nil
	}
	return tests, l.diags.Diagnostics(l.cached.sources)
}

func (l *loader) readTests(ref content.Ref) (tests []*Test) {
	const form = `Write test "NAME" { ... } in HCL, or [[test]] in TOML. Keep saved hosts and other files in a folder below tests.`
	text, ext, diags := l.readConfig(ref, syntax.Pos{})
	if l.diags.Report(diags); diags != nil {
		return nil
	}
	l.cached.sources.Add(ref.Path, text)
	file, diags := syntax.Parse(ref.Path, ext, text)
	if l.diags.Report(diags); file == nil {
		l.cached.sources.MarkUnparsed(ref.Path)
		return nil
	}
	for _, attribute := range file.Attributes {
		l.diags.Report(attribute.Error(attribute.Name+" stands outside a test", form))
	}
	for _, block := range file.Blocks {
		test := &Test{Name: fmt.Sprintf("line %d", block.Line), Line: block.Line, Facts: cty.EmptyObjectVal, Converge: true, ref: ref, text: text}
		switch {
		case block.Type == "test" && len(block.Labels) == 1:
			test.Name = block.Labels[0]
		case block.Type != "resource" || !slices.Equal(block.Labels, []string{"test"}):
			l.diags.Report(block.Error("this block is no test", form))
			continue
		}
		l.fillTest(test, block)
		tests = append(tests, test)
	}
	if len(tests) == 0 && !l.diags.HasErrors() {
		l.diags.Report(syntax.Pos{File: ref.Path}.Error("the file holds no test", form))
	}
	return tests
}

func (l *loader) fillTest(test *Test, block *syntax.Block) {
	for _, nested := range block.Blocks {
		l.diags.Report(nested.Error(fmt.Sprintf("unknown block %q in a test", nested.Type), "A test has only attributes, as in facts = { ... } and assert = [ ... ]."))
	}
	for _, attribute := range block.Attributes {
		if attribute.Name == "assert" {
			test.assert = attribute
			continue
		}
		r := l.exprs.evaluate(attribute, frame{from: test.ref})
		if l.diags.Report(r.diags); !r.failed() {
			l.diags.Report(test.set(attribute, r.value))
		}
	}
	if test.Error != "" && test.assert != nil {
		l.diags.Report(test.assert.Error("a test with error has no steps to assert on", "Make two tests of it."))
	}
}

func (t *Test) set(attribute *syntax.Attribute, value cty.Value) hcl.Diagnostics {
	plain, _ := value.UnmarkDeep()
	if !plain.IsWhollyKnown() || plain.IsNull() {
		return attribute.Error(attribute.Name+" has no value", "A test reads no secrets. Write the value out.")
	}
	isText, isTable := plain.Type() == cty.String && plain.AsString() != "", plain.Type().IsObjectType() || plain.Type().IsMapType()
	top, _ := value.Unmark()
	ok, want := isText, "a text that is not empty"
	switch attribute.Name {
	case "name":
		t.Name = textIf(ok, plain)
	case "host":
		t.Host = textIf(ok, plain)
	case "error":
		t.Error = textIf(ok, plain)
	case "converge":
		ok, want = plain.Type() == cty.Bool, "true or false"
		t.Converge = ok && plain.True()
	case "facts":
		ok, want = isText || isTable, "a map, or the path of a saved host"
		if t.FactsFile = textIf(isText, plain); isTable {
			t.Facts = cty.ObjectVal(top.AsValueMap())
		}
	case "scope":
		if ok, want = isTable, "a map"; ok {
			t.Scope = top.AsValueMap()
		}
	case "vars":
		t.Vars, ok = textMap(plain)
		want = "a map of texts"
	case "env":
		t.Env, ok = textMap(plain)
		want = "a map of texts"
	case "exports":
		return t.setExports(attribute, value)
	default:
		names := []string{"name", "host", "facts", "scope", "vars", "env", "exports", "assert", "error", "converge"}
		return attribute.Error(fmt.Sprintf("unknown attribute %q in a test", attribute.Name), suggest.Among(attribute.Name, names))
	}
	if !ok {
		return attribute.Error(attribute.Name+" must be "+want, "")
	}
	return nil
}

func textIf(isText bool, value cty.Value) string {
	if !isText {
		return ""
	}
	return schema.Text(value)
}

func textMap(value cty.Value) (map[string]string, bool) {
	value, err := convert.Convert(value, cty.Map(cty.String))
	if err != nil {
		return nil, false
	}
	texts := map[string]string{}
	for name, text := range value.AsValueMap() {
		if text.IsNull() {
			return nil, false
		}
		texts[name] = schema.Text(text)
	}
	return texts, true
}
