package config_test

import (
	"strings"
	"testing"
)

func TestTemplates(t *testing.T) {
	r := repo{
		"site.toml":    "[locals]\nl='L'\n[[file]]\nfor_each=['k']\ndest='/a'\ntemplate='t/outer.tmpl'\nvars={user='al', ports=[1,2]}",
		"t/outer.tmpl": "\ufeff${user} ${vars.user} ${local.l} ${each.key} ${facts.os.family} $${HOME}\r\n%{ for p in ports }${templatefile(\"inner.tmpl\", {p = p})}%{ endfor }",
		"t/inner.tmpl": `${p}${file("sep")}`,
		"t/sep":        ";",
	}
	const want = "al al L k Debian ${HOME}\n1;2;"
	if got := impl[*fileStep](t, mustCompile(t, r.options()), 0).Template.Rendered; got.Value != want || got.Secret {
		t.Errorf("rendered %+v, want %q", got, want)
	}
	using := func(template, vars string) repo {
		return repo{"t": template, "site.toml": "[[file]]\ndest='/a'\ntemplate='t'\nvars=" + vars}
	}
	tell(t, []story{
		{name: "reserved", repo: using("", "{facts=1}"), diags: lines(`site.toml:4:..."facts" already has a meaning`)},
		{name: "syntax", repo: using("a\n\n${", "{}"), diags: lines("t:3: error")},
		{name: "no string", repo: using("${[1]}", "{}"), diags: lines("t:1: error: the template gives a list")},
		{name: "templatefile cites the template", repo: repo{"t": "\n${hiera(\"none\")}", "site.hcl": `locals { a = templatefile("t", {}) }`}, diags: lines(`t:2:..."none"`)},
		{name: "fileset", repo: repo{"d/a.txt": "", "d/e/b.txt": "", "d/c": "", "site.hcl": `output "o" { value = [fileset("d", "**/*.txt"), fileexists("d/c"), fileexists("d/z")] }`},
			steps: lines(`output o=[["a.txt","e/b.txt"],true,false]`)},
	})
}

func TestLongTemplates(t *testing.T) {
	const piece = "a $x\n${~ 1 ~}\nb\n%{ if true ~}\nc\nd\n%{ endif }${\n2\n}\n"
	site := func(text string) repo { return repo{"t": text, "site.toml": "[[file]]\ndest='/a'\ntemplate='t'"} }
	render := func(text string) string {
		return impl[*fileStep](t, mustCompile(t, site(text).options()), 0).Template.Rendered.Value
	}
	if render(strings.Repeat(piece, 2000)) != strings.Repeat(render(piece), 2000) {
		t.Error("a long template renders otherwise than its pieces")
	}
	tell(t, []story{{name: "lines", repo: site(strings.Repeat(piece, 2000) + "${x}"), diags: lines("t:18001: error")}})
}
