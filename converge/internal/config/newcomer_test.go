package config_test

import (
	"testing"

	"github.com/hpt-agent/hpt-agent/converge/internal/config"
)

func TestFirstMistakesSayWhatToWrite(t *testing.T) {
	content := func(value string) repo { return tomlSite("[[file]]\ndest = '/a'\ncontent = " + value + "\n") }
	const quoted = `site.toml:3: error...'${{ hiera("key") }}'`
	tell(t, []story{
		{name: "double in double", repo: content(`"${{ hiera("a") }}"`), diags: lines(quoted)},
		{name: "double in a list", repo: content(`["${{ hiera("a") }}"]`), diags: lines(quoted)},
		{name: "single in single", repo: content(`'${{ hiera('a') }}'`), diags: lines(quoted)},
		{name: "single in double", repo: content(`"${{ hiera('a') }}"`), diags: lines(quoted)},
		{name: "escaped in single", repo: content(`'${{ hiera(\"a\") }}'`), diags: lines(quoted)},
		{name: "loop in an expression", repo: content(`'${{ for x in y }}'`), diags: lines("site.toml:3: error...[for x in LIST")},
		{name: "nested interpolation", repo: content(`'${{ ${var.a} }}'`), diags: lines("site.toml:3: error...'${{ var.port }}'")},
		{name: "loop around TOML", repo: tomlSite("%{ for x in y }\n[[file]]\n"), diags: lines("site.toml:1: error...for_each")},
		{name: "loop around HCL", repo: hclSite("%{ for x in y }\n"), diags: lines("site.hcl:1: error...for_each")},
		{name: "unquoted in HCL", repo: hclSite(resource("file", "a", "dest = ${var.a}")), diags: lines("site.hcl:2: error...NAME = var.port")},
		{name: "file of a step", repo: content(`'${{ file("` + t.TempDir() + `/made") }}'`), diags: lines("site.toml:3: error...before any step runs...src =")},
	})
}

func TestTemplateSyntaxInTOMLWarnsAndStaysText(t *testing.T) {
	for text, want := range map[string][]string{
		"a\n%{ for p in ports ~}\n%{ endfor }": {"site.toml:6: warning...templatefile()"},
		"%{ if a }b%{ endif }":                 {"site.toml:5: warning...templatefile()"},
		"${facts.os.family}":                   {"site.toml:5: warning...${{ facts.NAME }}"},
		`${hiera("a")}`:                        {"site.toml:5: warning...${{ hiera(...) }}"},
		"listen ${port}":                       {"site.toml:5: warning...${{ local.port }}"},
		"port=${port}":                         {"site.toml:5: warning...${{ local.port }}"},
		"${HOME} ${name} ${var} ${count:-1}":   nil,
		"port=80; echo ${port}":                nil,
		"#!/bin/sh\necho ${port}":              nil,
		"%{http_code} %{facts.os} %{Referer}i": nil,
	} {
		t.Run(text, func(t *testing.T) {
			compiled, diags := config.Compile(t.Context(), tomlSite("[locals]\nport = 80\n[[file]]\ndest = '/a'\ncontent = '''"+text+"'''\n").options())
			expectMessages(t, diags, want...)
			if got := impl[*fileStep](t, compiled, 0).Content.Value; got != text {
				t.Errorf("the content is %q", got)
			}
		})
	}
	compiled, diags := config.Compile(t.Context(), tomlSite(`locals.port = 80
[[file]]
dest = '/a'
content = '${{ "$" }}{var.a} ${{ "$" }}{port} ${{ "%" }}{ if a } ${{ "${local.port}" }}'
[[exec]]
cmd = 'echo ${port}'
`).options())
	expectMessages(t, diags)
	if got := impl[*fileStep](t, compiled, 0).Content.Value; got != "${var.a} ${port} %{ if a } 80" {
		t.Errorf("the content is %q", got)
	}
}

func TestConfigsReadTrusted(t *testing.T) {
	site := repo{"own.tmpl": "${trusted}", "site.toml": `[[file]]
dest = '/a'
content = '${{ trusted.certname }} ${{ trusted.hostname }} ${{ trusted.domain }} ${{ templatefile("own.tmpl", {trusted = "own"}) }}'
`}
	for host, want := range map[string]string{"": "web1 web1  own", "DB1.Example.com": "db1.example.com db1 example.com own"} {
		options := site.options()
		options.Scope.Host = host
		compiled := mustCompile(t, options)
		if got := impl[*fileStep](t, compiled, 0).Content.Value; got != want {
			t.Errorf("for the host %q the content is %q, want %q", host, got, want)
		}
		if readsFacts := len(compiled.Inputs.Facts) > 0; readsFacts != (host == "") {
			t.Errorf("for the host %q the facts among the inputs are %v", host, compiled.Inputs.Facts)
		}
	}
}
