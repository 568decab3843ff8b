package converge

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
	"github.com/hpt-agent/hpt-agent/internal/content"
	"github.com/hpt-agent/hpt-agent/internal/step"
	"github.com/hpt-agent/hpt-agent/internal/testing/golden"
	"github.com/hpt-agent/hpt-agent/steps"
	"github.com/hpt-agent/hpt-agent/steps/library"
)

func TestStepReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Steps\n\n<!-- Generated from the kinds' declarations. -->\n\n" +
		"An attribute that is left out is left alone on something that exists.\n\n## Every step\n")
	writeAttributes(t, &page, config.DescribeCommon())
	for _, kind := range steps.Kinds() {
		more := "steps/" + kind.Name
		if kind.Resource {
			more = cmp.Or(map[string]string{"sysbox_network": "networks", "sysbox_firewall": "firewalls"}[kind.Name], "nodes")
		}
		if kind.Define != nil {
			more = "kinds"
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s [More](../%s.md).\n", kind.Name, kind.Doc, more)
		writeAttributes(t, &page, config.Describe(kind))
		if kind.Data != nil {
			fmt.Fprintf(&page, "\n### data %q\n", kind.Name)
			writeAttributes(t, &page, config.DescribeData(kind))
		}
		for _, substrate := range kind.Substrates {
			fmt.Fprintf(&page, "\n### substrate %q\n", substrate.Type)
			writeAttributes(t, &page, config.DescribeSubstrate(substrate))
		}
	}
	page.WriteString("\n## export\n\nNo step, but a value for other hosts. [More](../exports.md).\n")
	writeAttributes(t, &page, config.DescribeExport())
	golden.Check(t, "../docs/reference/steps.md", page.String())
}

func TestLibraryReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# The library\n\n<!-- Generated from the kind blocks in steps/library. -->\n\n" +
		"These [kinds](../kinds.md) take the attributes of [every step](steps.md#every-step) too.\n")
	files, err := fs.Glob(library.Files, "*.toml")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		name := "hpt://" + strings.TrimSuffix(file, ".toml")
		repo := fstest.MapFS{"site.toml": {Data: fmt.Appendf(nil, "imports = [%q]", name)}}
		compiled, diagnostics := config.Compile(t.Context(), config.Options{Kinds: steps.Kinds(), Content: &content.Store{Repo: repo}})
		if len(diagnostics) > 0 {
			t.Fatalf("%s does not compile: %v", name, diagnostics)
		}
		fmt.Fprintf(&page, "\n## %s\n", name)
		for _, definition := range compiled.Definitions {
			writeDefinition(t, &page, definition)
		}
	}
	golden.Check(t, "../docs/reference/library.md", page.String())
}

func writeDefinition(t *testing.T, page *strings.Builder, definition *step.Definition) {
	if definition.Description == "" {
		t.Errorf("%s has no description", definition.Name)
	}
	removal := "A rollback leaves one that was created."
	switch {
	case definition.HoldsData:
		removal = "Only `absent` removes one."
	case definition.Reversible:
		removal = "A rollback removes one that was created."
	}
	fmt.Fprintf(page, "\n### %s\n\n%s Its id is `%s`. %s\n", definition.Name, definition.Description, strings.Join(definition.ID, "`, `"), removal)
	writeAttributes(t, page, config.DescribeDefined(definition))
}

func writeAttributes(t *testing.T, page *strings.Builder, attributes []config.AttributeDoc) {
	code := func(names ...string) string { return "`" + strings.Join(names, "`, `") + "`" }
	page.WriteString("\n| Attribute | Type | Meaning |\n| --- | --- | --- |\n")
	for _, a := range attributes {
		if a.Doc == "" {
			t.Errorf("%s has no doc tag", a.Name)
		}
		meaning := []string{a.Doc}
		note := func(applies bool, text string) {
			if applies {
				meaning = append(meaning, text+".")
			}
		}
		note(a.Required && a.Alternatives == nil, "Required")
		note(a.Required && a.Alternatives != nil, "Required, or else one of "+code(a.Alternatives...))
		note(!a.Required && a.Alternatives != nil, "Excludes "+code(a.Alternatives...))
		note(a.Enum != nil, "One of "+code(a.Enum...))
		note(a.Default != "", "Default "+code(a.Default))
		note(a.Aliases != nil, "Also spelled "+code(a.Aliases...))
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", a.Name, a.Type, strings.Join(meaning, " "))
	}
}
